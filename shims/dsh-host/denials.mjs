/** @import { Context, ShellResult } from '../common/dsh.d.ts' */

/** How the sandbox runners' refusals read: EROFS from bubblewrap, EACCES from Landlock, EPERM from Seatbelt. */
const refusal = /read-only file system|permission denied|operation not permitted/i

/**
 * Reports the lines in which a failed command complains of a refusal. The kernel tells only the command, and
 * DSH's own `sandbox.denied` misses a command whose errors go to its standard output.
 * @param {Context} agentCtx
 * @param {(lines: string) => void} report
 */
export function watchDenials(agentCtx, report) {
  /** @param {unknown} _exec @param {{ value?: Partial<ShellResult> }} result @param {() => unknown} next */
  const watch = (_exec, { value }, next) => {
    const notExecutable = 126
    if (value?.exitCode && value.exitCode !== notExecutable) {
      const lines = `${value.stderr?.text}\n${value.stdout?.text}`.split('\n').filter((line) => refusal.test(line))
      if (lines.length) report(lines.join('\n'))
    }
    return next()
  }
  agentCtx.on('tools/post-execute', watch)
}
