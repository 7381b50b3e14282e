/** @import { Block, Context } from '../common/dsh.d.ts' */

/**
 * Keeps texts out of what tools return, and so out of the model's context and the session's log.
 * @param {Context} agentCtx
 * @param {Record<string, string>} replacements
 */
export function hideInResults(agentCtx, replacements) {
  /** @param {Block} block */
  const hide = (block) => {
    let text = block.text
    for (const [secret, mask] of Object.entries(replacements)) text = text?.replaceAll(secret, mask)
    return text === block.text ? block : { ...block, text }
  }
  /**
   * @param {unknown} _exec
   * @param {{ content: Block[] }} result
   * @param {() => Promise<{ kind: string, content?: Block[] }>} next
   */
  async function filter(_exec, result, next) {
    const decision = await next()
    if (decision.kind !== 'accept' || 'value' in decision) return decision
    const before = decision.content ?? result.content
    const content = before.map(hide)
    return content.every((block, i) => block === before[i]) ? decision : { ...decision, content }
  }
  agentCtx.on('tools/post-execute', filter)
}
