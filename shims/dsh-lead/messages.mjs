/** @import { Block, Message, SessionEvent } from '../common/dsh.d.ts' */

// Newer DSH wants a plugin to name a source of its own. The kind `user` would grant the user's authority over goals.
export const SOURCE = 'auto-team'

const SUMMARY_LENGTH = 120

/** @param {string} text @returns {Block[]} */
export const blocks = (text) => [{ type: 'text', text }]

/** @param {string} text @param {Message['source']} source @returns {Message} */
export const message = (text, source) => ({ id: crypto.randomUUID(), role: 'user', source, content: blocks(text) })

/** A message of troupe's, whose summary DSH shows as a row. @param {string} text @param {string[]} [receipts] */
export function notice(text, receipts = []) {
  const summary = [...(text.split('\n', 1)[0] ?? '')].slice(0, SUMMARY_LENGTH).join('')
  return message(text, { kind: SOURCE, form: 'notice', summary, troupeReceipts: receipts })
}

/** The text of a model's message, unless that calls a tool. @param {Block[]} content */
export const closingText = (content) =>
  content.some(({ type }) => type === 'tool-call')
    ? ''
    : content.flatMap(({ type, text }) => (type === 'text' ? [text] : [])).join('\n')

/** @param {SessionEvent} event @returns {string[]} The outcomes that an event put in the context. */
export function receiptsOf({ type, data }) {
  const holder = type === 'user/message' ? data.source : type === 'tool/result' && data.meta
  return holder?.troupeReceipts ?? []
}
