// Puts every model request, retries and compaction included, to the daemon first, and reports how it went.
import { watchMessages } from './wire.mjs'

/** @import { Agent, Context, Failure, Route } from '../common/dsh.d.ts' */
/** @import { Reporter } from './events.mjs' */

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => Pick<Reporter, 'ask' | 'emit'> | undefined} reporterOf
 */
export function meterRequests(ctx, reporterOf) {
  const watched = watchMessages(ctx)

  /**
   * @param {Route & { sessionId: string, purpose?: string, signal?: AbortSignal }} call
   * @param {() => AsyncIterable<any>} next
   */
  async function* meter({ sessionId, provider, model, reasoningEffort, purpose, signal }, next) {
    const report = reporterOf(sessionId)
    if (!report) throw new Error('troupe does not run this session')
    const route = { provider, model, reasoningEffort }
    await report.ask({ kind: 'admit', model: route }, signal)
    if (!purpose) report.emit({ kind: 'request', model: route })
    let usage
    let failure
    let reason
    /** @type {import('./wire.mjs').Seen} */
    const seen = {}
    watched.set(sessionId, seen)
    try {
      for await (const chunk of next()) {
        if (chunk.type === 'usage') {
          const { inputTokens, cacheWriteTokens = 0, cacheReadTokens, outputTokens } = chunk.usage
          usage = { input: inputTokens + cacheWriteTokens, cached: cacheReadTokens, output: outputTokens }
        }
        failure = chunk.type === 'finish' ? chunk.reason.failure : failure
        if (chunk.type === 'finish' && !purpose) reason = chunk.reason.kind
        if (failure && (seen.stopReason === 'refusal' || seen.error)) {
          failure = seen.error
            ? { ...failure, message: seen.error }
            : { code: 'REFUSAL', message: 'stop reason: refusal' }
          yield { ...chunk, reason: { ...chunk.reason, failure } }
        } else yield chunk
      }
    } finally {
      watched.delete(sessionId)
      report.emit({ kind: 'usage', model: route, usage: usage ?? seen.usage, failure, reason })
    }
  }
  ctx.on('llm/stream', meter)

  /**
   * @param {{ agent: Agent, failure: Failure, signal: AbortSignal }} failed
   * @param {() => Promise<unknown>} next
   */
  async function recover({ agent, failure, signal }, next) {
    const verdict = await reporterOf(agent.id)?.ask({ kind: 'failed', failure }, signal)
    if (verdict === 'retry') return { kind: 'retry' }
    return verdict === 'give-up' ? undefined : next()
  }
  ctx.on('agent/request-error', recover, { prepend: true })
}
