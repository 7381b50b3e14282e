// Puts every model request, retries and compaction included, to the daemon first, and reports how it went.
import { randomUUID } from 'node:crypto'
import { completed, noted, watchFetch } from './http.mjs'
import { watchMessages } from './wire.mjs'

/** @import { Agent, Context, Failure, Route } from '../common/dsh.d.ts' */
/** @import { Reporter } from './events.mjs' */

/** @typedef {Pick<Reporter, 'ask' | 'emit'>} Report */
/** @typedef {Route & { sessionId: string, purpose?: string, signal?: AbortSignal }} Call */
/** @typedef {{ usage?: object, failure?: Failure, reason?: string, wire?: import('./http.mjs').Wire }} Ending */

const ABANDONED = { code: 'ABORTED', message: 'the request was abandoned' }

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => Report | undefined} reporterOf
 * @returns The method with which the daemon pings a provider.
 */
export function meterRequests(ctx, reporterOf) {
  watchFetch()
  const watched = watchMessages(ctx)
  /** @type {Map<string, Ending>} The requests that are the daemon's own. */
  const pings = new Map()

  /**
   * Passes on a response, and fills in `ending` however that ends.
   * @param {string} sessionId
   * @param {() => AsyncIterable<any>} next
   * @param {Ending} ending
   * @param {() => void} [answering] Called at the first content.
   * @param {string} [host] The only one that the request may go to.
   */
  async function* observe(sessionId, next, ending, answering, host) {
    /** @type {import('./wire.mjs').Seen} */
    const seen = {}
    /** @type {import('./http.mjs').Exchange} */
    const exchange = { wire: { sent: 0, received: 0 }, host }
    ending.wire = exchange.wire
    watched.set(sessionId, seen)
    try {
      for await (const chunk of noted(exchange, next)) {
        const content = chunk.text ?? chunk.argumentsDelta
        if (typeof content === 'string' && content) {
          if (!exchange.wire.received) answering?.()
          exchange.wire.received += Buffer.byteLength(content)
        }
        if (chunk.type === 'usage') {
          const { inputTokens, cacheWriteTokens = 0, cacheReadTokens, outputTokens } = chunk.usage
          ending.usage = { input: inputTokens + cacheWriteTokens, cached: cacheReadTokens, output: outputTokens }
          if (cacheWriteTokens) exchange.wire.cacheWrites = cacheWriteTokens
        }
        if (chunk.type === 'finish') ending.reason = chunk.reason.kind
        if (chunk.type === 'finish' && chunk.reason.failure) {
          ending.failure = completed(chunk.reason.failure, exchange)
          if (seen.error) ending.failure = { ...ending.failure, message: seen.error }
          else if (seen.stopReason === 'refusal') ending.failure = { code: 'REFUSAL', message: 'stop reason: refusal' }
          yield { ...chunk, reason: { ...chunk.reason, failure: ending.failure } }
        } else yield chunk
      }
    } finally {
      watched.delete(sessionId)
      ending.usage ??= seen.usage
      if (!ending.reason) ending.failure = ABANDONED
    }
  }

  /**
   * @param {Call} call
   * @param {() => AsyncIterable<any>} next
   * @returns {AsyncIterable<any>}
   */
  async function* meter(call, next) {
    const { sessionId, provider, model, reasoningEffort, purpose, signal } = call
    const ping = pings.get(sessionId)
    if (ping) return yield* observe(sessionId, next, ping)
    const report = reporterOf(sessionId)
    if (!report) throw new Error('troupe does not run this session')
    const route = { provider, model, reasoningEffort }
    const admitted = await report.ask({ kind: 'admit', model: route }, signal).catch((error) => {
      if (signal?.aborted) report.emit({ kind: 'usage', model: route, failure: ABANDONED })
      throw error
    })
    /** @type {Ending} */
    const ending = {}
    const answering = admitted?.watch ? () => report.emit({ kind: 'answering' }) : undefined
    const chunks = observe(sessionId, next, ending, answering, admitted?.host)
    if (!purpose) {
      report.emit({ kind: 'request', model: route })
      try {
        return yield* chunks
      } finally {
        report.emit({ kind: 'usage', model: route, ...ending })
      }
    }

    // DSH never asks for a summary again, so that is held back until it is whole or the daemon gives up.
    const held = []
    let verdict
    try {
      for await (const chunk of chunks) held.push(chunk)
    } finally {
      const event = { kind: 'usage', model: route, ...ending, reason: undefined }
      if (ending.failure && ending.reason === 'error') verdict = await report.ask(event, signal)
      else report.emit(event)
    }
    yield* verdict === 'retry' ? ctx.llm.stream(call) : held
  }
  ctx.on('llm/stream', meter)

  /**
   * @param {{ agent: Agent, failure: Failure, signal: AbortSignal }} failed
   * @param {() => Promise<unknown>} next
   */
  async function recover(failed, next) {
    const { agent, failure, signal } = failed
    const verdict = await reporterOf(agent.id)?.ask({ kind: 'failed', failure }, signal)
    if (verdict === 'retry') return { kind: 'retry' }
    if (verdict === 'compact') failed.failure = { ...failure, code: 'CONTEXT_WINDOW_EXCEEDED' }
    return verdict === 'give-up' ? undefined : next()
  }
  ctx.on('agent/request-error', recover, { prepend: true })

  /** @param {{ model: Route, text: string, maxTokens: number, timeoutMs: number }} ping */
  return async ({ model, text, maxTokens, timeoutMs }) => {
    const sessionId = `session-${randomUUID()}`
    const messages = [{ id: randomUUID(), role: 'user', source: { kind: 'user' }, content: [{ type: 'text', text }] }]
    const call = { ...model, sessionId, messages, maxTokens, signal: AbortSignal.timeout(timeoutMs) }
    /** @type {Ending} */
    const ending = {}
    pings.set(sessionId, ending)
    try {
      for await (const _ of ctx.llm.stream(call));
    } finally {
      pings.delete(sessionId)
    }
    return ending
  }
}
