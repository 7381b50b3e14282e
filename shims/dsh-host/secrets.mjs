import { readFile, writeFile } from 'node:fs/promises'

/** @import { Block, Context, ShellResult } from '../common/dsh.d.ts' */

/**
 * Keeps texts out of what tools return, and so out of the model's context and the session's log.
 * @param {Context} agentCtx
 * @param {Record<string, string>} replacements
 */
export function hideInResults(agentCtx, replacements) {
  /** @param {string} text */
  const masked = (text) =>
    Object.entries(replacements).reduce((so, [secret, mask]) => so.replaceAll(secret, mask), text)
  /** @param {Block} block */
  const hide = (block) => {
    const text = block.text && masked(block.text)
    return text === block.text ? block : { ...block, text }
  }
  /** @param {string | undefined} path Where DSH has kept the whole of a long output, which need not be text. */
  const hideInFile = async (path) => {
    const whole = path && (await readFile(path, 'latin1'))
    if (path && whole && masked(whole) !== whole) await writeFile(path, masked(whole), 'latin1')
  }
  /**
   * @param {unknown} _exec
   * @param {{ content: Block[], value?: Partial<ShellResult> }} result
   * @param {() => Promise<{ kind: string, content?: Block[] }>} next
   */
  async function filter(_exec, result, next) {
    await Promise.all([result.value?.stdout?.spillPath, result.value?.stderr?.spillPath].map(hideInFile))
    const decision = await next()
    if (decision.kind !== 'accept' || 'value' in decision) return decision
    const before = decision.content ?? result.content
    const content = before.map(hide)
    return content.every((block, i) => block === before[i]) ? decision : { ...decision, content }
  }
  agentCtx.on('tools/post-execute', filter)
}
