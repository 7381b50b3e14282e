// DSH has no setting for what one session may write, sees in its environment or runs its commands under.
// These wrappers apply the bounds that the daemon gives for each, and proof.mjs shows that they do.
import { sep } from 'node:path'
import { wrap } from '../common/wrap.mjs'

/** @import { Context } from '../common/dsh.d.ts' */
/** @import { Replacement } from './secrets.mjs' */

/**
 * @typedef {object} Bounds
 * @property {boolean} sandbox
 * @property {string[]} writable
 * @property {string[]} prefix Arguments that go before a command's.
 * @property {string[]} readOnlyPrefix
 * @property {Record<string, string>} [readOnlyEnv]
 * @property {string} refusal How a command words a refused write.
 * @property {Record<string, string>} env
 * @property {number} defaultTimeoutMs
 * @property {number} maxTimeoutMs
 * @property {string} denial What a refused write is told.
 * @property {string} [noEscalation] What a call is told that asks for a wider sandbox.
 * @property {(complaint: string) => void} [onDenied]
 * @property {Replacement[]} [masks]
 * @property {string} [spillDir] Where the session can read its long outputs.
 * @property {Replacement[]} [moved] The names that they have there.
 */

/** @typedef {ReturnType<typeof confine>} Confinement */

/** @param {Context} ctx */
export function confine(ctx) {
  /** @type {Map<string | undefined, Bounds>} */
  const bounds = new Map()
  /** @param {string | undefined} id */
  const boundsOf = (id) => {
    const found = bounds.get(id)
    if (!found) throw new Error('troupe does not run this session')
    return found
  }

  // Under any other mode DSH would go round the wrappers below, whatever the user's DSH settings say.
  wrap(ctx.sandboxPolicy, 'resolve', (resolve) => (request) => ({ ...resolve(request), mode: 'workspace-write' }))

  wrap(ctx.shell, 'resolve', (resolve) => (request) => {
    const { env, readOnlyEnv, defaultTimeoutMs, maxTimeoutMs } = boundsOf(request.sandboxPolicy?.sessionId)
    const spec = resolve(request)
    return {
      ...spec,
      env: { ...spec.env, ...env, ...(request.sandboxPolicy?.mode === 'read-only' && readOnlyEnv) },
      timeoutMs: Math.min(request.timeoutMs ?? defaultTimeoutMs, maxTimeoutMs),
    }
  })

  // The prefix hands the command to troupe, which confines it. DSH's own runner is never called.
  wrap(ctx.sandbox, 'confine', () => (argv, policy) => {
    const { sandbox, prefix, readOnlyPrefix } = boundsOf(policy.sessionId)
    const readOnly = policy.mode === 'read-only' // only a Lead's commands
    const confined = sandbox || readOnly
    return {
      argv: [...(readOnly ? readOnlyPrefix : prefix), ...argv],
      enforcement: confined ? 'full' : 'none',
      denialSignatures: [], // denials.mjs tells the model
      runnerFailureRules: [],
    }
  })

  // Under a systemd user session, newer DSH starts its whole executable again to put each command in a scope.
  // That would hold only troupe's client.
  const subprocess = ctx.get('subprocess')
  if (subprocess?.selectContainmentMode) subprocess.selectContainmentMode = () => 'fallback'

  wrap(ctx.fs, 'checkedTarget', () => async (target, policy) => {
    const { sandbox, writable, denial, onDenied } = boundsOf(policy?.sessionId)
    const fresh = await ctx.fs.resolve(target.displayPath)
    if (sandbox && !writable.some((dir) => (fresh.targetKey + sep).startsWith(dir + sep))) {
      onDenied?.(`${fresh.targetKey}: permission denied`)
      throw new Error(`cannot write "${target.displayPath}": ${denial}`)
    }
    return fresh
  })

  ctx.on('approval/request', () => 'rejected')

  return { bounds }
}
