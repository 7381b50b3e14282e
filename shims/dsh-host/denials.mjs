/** @import { Block, Context, ShellResult, ToolExecution } from '../common/dsh.d.ts' */
/** @import { Bounds } from './confine.mjs' */

// How a read of a hidden path may fail.
const HIDDEN = ['permission denied', 'no such file']

/**
 * Reports each output in which the daemon may find a refusal, and adds what it answers to the result.
 * DSH's own `sandbox.denied` misses a command whose errors go to its standard output, and offers a wider sandbox.
 * @param {Context} agentCtx
 * @param {Bounds} bounds
 * @param {(output: string, exitCode: number, signal?: AbortSignal) => Promise<string>} report
 */
export function watchDenials(agentCtx, { refusal, noEscalation }, report) {
  /**
   * DSH would put such a call to the user, and say that they had rejected it.
   * @param {ToolExecution} exec
   * @param {() => unknown} next
   */
  async function refuseEscalation({ arguments: args, signal }, next) {
    const { sandbox_permissions: mode, file_path: path } = Object(args)
    if (!mode || mode === 'workspace-write') return next()
    if (path) await report(`${path}: permission denied`, 0, signal)
    return { kind: 'deny', reason: noEscalation }
  }
  agentCtx.on('tools/pre-execute', refuseEscalation)

  /**
   * @param {ToolExecution} exec
   * @param {{ content: Block[], value?: Partial<ShellResult> }} result
   * @param {() => Promise<{ kind: string, content?: Block[] }>} next
   */
  async function watch({ name, signal }, { content, value }, next) {
    const streams = name === 'job_output' ? content : [value?.stderr, value?.stdout]
    const output = streams.map((stream) => stream?.text ?? '').join('\n')
    const signs = refusal ? [refusal.toLowerCase(), ...HIDDEN] : []
    const suspect = value?.exitCode || signs.some((sign) => output.toLowerCase().includes(sign))
    const line = suspect && (await report(output, value?.exitCode ?? 0, signal))
    const decision = await next()
    if (!line || decision.kind !== 'accept' || 'value' in decision) return decision
    return { ...decision, content: [...(decision.content ?? content), { type: 'text', text: `\n${line}` }] }
  }
  agentCtx.on('tools/post-execute', watch)
}
