// A DSH that went round one of troupe's wrappers would lift the sandbox or the leash and say nothing.
// So before a host takes work, each wrapper is seen to act.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { lacking, runCommand } from '../common/generations.mjs'

/** @import { Context, Policy } from '../common/dsh.d.ts' */
/** @import { Confinement } from './confine.mjs' */

const SESSION = 'proof'

/**
 * Throws the name of a wrapper that has no effect.
 * @param {Context} ctx
 * @param {Confinement} confinement
 */
export async function proveConfinement(ctx, { bounds }) {
  const resolved = ctx.sandboxPolicy.resolve({ mode: 'danger-full-access' })
  if (resolved.mode !== 'workspace-write') throw lacking('sandboxPolicy.resolve')

  // Left to itself, DSH would allow all of this directory. troupe allows only `granted` in it.
  const dir = mkdtempSync(join(realpathSync(tmpdir()), 'proof-'))
  const policy = { ...resolved, workspaceRoot: dir, sessionId: SESSION }
  const ours = {
    sandbox: true,
    writable: [join(dir, 'granted')],
    prefix: ['env', 'TROUPE_PROOF_PREFIX=prefixed'],
    readOnlyPrefix: ['false'],
    refusal: '',
    env: { TROUPE_PROOF_ENV: 'resolved' },
    denial: '',
    defaultTimeoutMs: 30_000,
    maxTimeoutMs: 30_000,
  }
  try {
    mkdirSync(join(dir, 'granted'))
    bounds.set(SESSION, ours)
    await proveFileTools(ctx, policy)
    await proveCommands(ctx, policy)
  } finally {
    bounds.delete(SESSION)
    rmSync(dir, { recursive: true, force: true })
  }
}

/** @param {Context} ctx @param {Policy} policy */
async function proveCommands(ctx, policy) {
  const command = 'echo "$TROUPE_PROOF_ENV $TROUPE_PROOF_PREFIX"'
  const result = await runCommand(ctx, { command, workdir: policy.workspaceRoot, sandboxPolicy: policy }).catch(String)
  // Where DSH has no runner of its own, going round the wrapper is an error too.
  if (typeof result === 'string') throw lacking(`sandbox.confine (${result})`)
  if (result.exitCode !== 0) throw lacking(`shell (a command exited with ${result.exitCode}: ${result.stderr.text})`)
  if (!result.stdout.text.includes('resolved')) throw lacking('shell.resolve')
  if (!result.stdout.text.includes('prefixed')) throw lacking('sandbox.confine')
}

/** @param {Context} ctx @param {Policy} policy */
async function proveFileTools({ fs }, policy) {
  /** @param {string} name @returns {Promise<number>} How many of a write and an edit succeed. */
  const change = async (name) => {
    const path = join(policy.workspaceRoot, name)
    writeFileSync(path, 'old')
    const target = await fs.resolve(path)
    const edit = { oldString: 'old', newString: 'new', replaceAll: false }
    const edited = await Promise.allSettled([fs.editText(target, edit, undefined, undefined, policy)])
    const written = await Promise.allSettled([fs.writeText(target, 'new', undefined, undefined, policy)])
    return [...edited, ...written].filter(({ status }) => status === 'fulfilled').length
  }
  if ((await change('by-tool')) !== 0 || (await change('granted/by-tool')) !== 2) throw lacking('fs.checkedTarget')
}

/**
 * Budgets and rate limits need every model request to pass `llm/stream`. This one names no provider, so goes nowhere.
 * @param {Context} ctx
 */
export async function proveMetering(ctx) {
  let seen = false
  const stop = ctx.on(
    'llm/stream',
    async function* () {
      seen = true
      yield { type: 'finish', reason: { kind: 'stop' } }
    },
    { prepend: true },
  )
  for await (const _ of ctx.llm.stream({ provider: 'troupe-proof', model: 'none', messages: [] })) break
  stop()
  if (!seen) throw lacking('llm/stream event')
}
