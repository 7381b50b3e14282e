/** @import { Context, ShellResult } from '../common/dsh.d.ts' */

/**
 * Reports the output of each command that fails, in which the daemon looks for a refused write.
 * DSH's own `sandbox.denied` misses a command whose errors go to its standard output.
 * @param {Context} agentCtx
 * @param {(output: string, exitCode: number) => void} report
 */
export function watchDenials(agentCtx, report) {
  /** @param {unknown} _exec @param {{ value?: Partial<ShellResult> }} result @param {() => unknown} next */
  const watch = (_exec, { value }, next) => {
    if (value?.exitCode) report(`${value.stderr?.text}\n${value.stdout?.text}`, value.exitCode)
    return next()
  }
  agentCtx.on('tools/post-execute', watch)
}
