// DSH has no setting for what one session may write, sees in its environment or runs its commands under.
// These wrappers apply the bounds that the daemon gives for each, and proof.mjs shows that they do.
import { basename, sep } from 'node:path'
import { whenReady } from '../common/generations.mjs'
import { wrap } from '../common/wrap.mjs'

/** @import { Context } from '../common/dsh.d.ts' */

/**
 * @typedef {object} Bounds
 * @property {boolean} sandbox
 * @property {string[]} writable
 * @property {string[]} prefix Arguments that go before the sandbox runner's.
 * @property {Record<string, string>} env
 * @property {number} defaultTimeoutMs
 * @property {number} maxTimeoutMs
 * @property {string} denial What a refused write is told.
 * @property {(complaint: string) => void} [onDenied]
 * @property {Record<string, string>} [masks] Replacements for texts in what tools return.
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
    const { env, defaultTimeoutMs, maxTimeoutMs } = boundsOf(request.sandboxPolicy?.sessionId)
    const spec = resolve(request)
    return {
      ...spec,
      env: { ...spec.env, ...env },
      timeoutMs: Math.min(request.timeoutMs ?? defaultTimeoutMs, maxTimeoutMs),
    }
  })

  wrap(ctx.sandbox, 'confine', (confineArgv) => (argv, policy, signal) => {
    const { sandbox, writable, prefix } = boundsOf(policy.sessionId)
    const readOnly = policy.mode === 'read-only' // only a Lead's commands
    if (!sandbox && !readOnly) {
      return { argv: [...prefix, ...argv], enforcement: 'none', denialSignatures: [], runnerFailureRules: [] }
    }
    return whenReady(confineArgv(argv, { ...policy, mode: 'read-only' }, signal), (confined) => {
      const runner = confined.argv.slice(0, -argv.length - 1)
      return { ...confined, argv: [...prefix, ...grant(runner, readOnly ? [] : writable), '--', ...argv] }
    })
  })

  wrap(ctx.fs, 'checkedTarget', () => async (target, policy) => {
    const { sandbox, writable, denial, onDenied } = boundsOf(policy?.sessionId)
    const fresh = await ctx.fs.resolve(target.displayPath)
    if (sandbox && !writable.some((dir) => fresh.targetKey.startsWith(dir + sep))) {
      onDenied?.(`${fresh.targetKey}: permission denied`)
      throw new Error(`cannot write "${target.displayPath}": ${denial}`)
    }
    return fresh
  })

  ctx.on('approval/request', () => 'rejected')

  return { bounds }
}

/**
 * Adds writable directories to a read-only runner's arguments.
 * @param {string[]} runner
 * @param {string[]} dirs
 */
function grant(runner, dirs) {
  const [program = '', ...args] = runner
  switch (basename(program)) {
    case 'landlock-run':
      return [...runner, ...dirs.flatMap((dir) => ['--rw', dir])]
    case 'sandbox-exec': {
      // /dev/fd reaches only what is already open. `>/dev/stderr` and `>(…)` need it.
      const allowed = [...dirs, '/dev/fd'].map(
        (dir) => ` (allow file-write* (subpath "${dir.replace(/["\\]/g, '\\$&')}"))`,
      )
      return [program, ...args.slice(0, -1), args.at(-1) + allowed.join('')]
    }
    default: // bubblewrap, or a runner of the user's own, to which DSH gives the same arguments
      return [...runner, ...dirs.flatMap((dir) => ['--bind', dir, dir])]
  }
}
