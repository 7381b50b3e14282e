// Keeps through a compaction what a summary must not reword: the daemon's text, and the project's instructions.
import { randomUUID } from 'node:crypto'
import { wrap } from '../common/wrap.mjs'

/** @import { Agent, Block, Context, Message, Session } from '../common/dsh.d.ts' */
/** @import { Reporter } from './events.mjs' */

/**
 * @typedef {object} Engine
 * @property {(start: number, end: number, agent: Agent, signal?: AbortSignal) => Promise<unknown>} compactRegion
 * @property {(input: unknown, agent: Agent, signal?: AbortSignal) => Promise<{ summary: Block[] }>} summarize
 */

/** @param {Session} session @param {number[]} seqs @returns {Message[]} */
const messagesAt = (session, seqs) =>
  seqs
    .map((seq) => session.eventAt?.(seq) ?? session.events?.[seq])
    .flatMap((event) => (event?.type === 'user/message' ? [event.data] : []))

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => Reporter | undefined} reporterOf
 */
export function keepThroughSummaries(ctx, reporterOf) {
  /** @type {Engine | undefined} */
  const engine = ctx.get('compaction')
  if (!engine?.compactRegion || !engine.summarize) return
  /** @type {Map<string, string>} */
  const kept = new Map()

  // As part of the summary the text is saved with it, and counts when DSH asks whether that is any shorter.
  wrap(engine, 'summarize', (summarize) => async (input, agent, signal) => {
    const result = await summarize(input, agent, signal)
    const text = kept.get(agent.id)
    return text ? { ...result, summary: [...result.summary, { type: 'text', text }] } : result
  })

  wrap(engine, 'compactRegion', (compact) => async (start, end, agent, signal) => {
    const { session } = agent
    const report = reporterOf(agent.id)
    if (!report) return compact(start, end, agent, signal)
    const { nodes } = session.surface
    const leaving = messagesAt(session, nodes.slice(nodes.indexOf(start), nodes.indexOf(end) + 1))
    const ids = messagesAt(session, nodes.slice(nodes.indexOf(end) + 1)).map(({ id }) => id)
    kept.set(agent.id, await report.ask({ kind: 'compact', ids }, signal))
    try {
      const result = await compact(start, end, agent, signal)
      // DSH would put back only the root's instructions, and not for a request that it sends again after an overflow.
      for (const message of leaving.filter(({ source }) => source.kind === 'agent-instructions')) {
        session.append('user/message', { ...message, id: randomUUID() }, { surfaceOp: 'append' })
      }
      report.emit({ kind: 'compacted' })
      return result
    } catch (error) {
      report.emit({ kind: 'compacted', text: String(error) })
      throw error
    } finally {
      kept.delete(agent.id)
    }
  })
}
