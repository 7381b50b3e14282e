import { readFile, writeFile } from 'node:fs/promises'
import { wrap } from '../common/wrap.mjs'

/** @import { Block, Context, Session, ShellResult } from '../common/dsh.d.ts' */

/** @typedef {(text: string) => string} Masker */

/** @typedef {[text: string, standIn: string]} Replacement */

/** @param {Replacement[]} [replacements] In order. @returns {Masker} */
export function masker(replacements = []) {
  return (text) => replacements.reduce((so, [old, standIn]) => so.replaceAll(old, () => standIn), text)
}

// The fields of an event that quote the outside. Others must stay: a local server's key may be its provider's name.
const QUOTING = new Set(['text', 'summary', 'meta', 'error', 'failure'])
// The model's own words stay too, since a provider signs them.
const QUOTING_IN_REPLIES = new Set(['failure'])

/**
 * Masks all that enters a session's log, from which its model's context is made: tool results with their `meta`,
 * notices, instruction files and providers' errors.
 * @param {Session} session
 * @param {Masker} masked
 */
export function hideInLog(session, masked) {
  /** @param {unknown} value @param {Set<string>} fields @param {boolean} quoted @returns {unknown} */
  function hide(value, fields, quoted) {
    if (typeof value === 'string') return quoted ? masked(value) : value
    if (typeof value !== 'object' || value === null) return value
    if (Array.isArray(value)) return value.map((item) => hide(item, fields, quoted))
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, hide(item, fields, quoted || fields.has(name))]),
    )
  }
  wrap(session, 'append', (append) => (type, data, ...options) => {
    return append(type, hide(data, type.startsWith('assistant/') ? QUOTING_IN_REPLIES : QUOTING, false), ...options)
  })
}

/**
 * Masks what tools return before DSH shortens it, which could cut a secret in two.
 * @param {Context} agentCtx
 * @param {Masker} masked
 */
export function hideInResults(agentCtx, masked) {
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
