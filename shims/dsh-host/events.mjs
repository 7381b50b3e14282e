// Translates what DSH reports about a session into the daemon's events, in order.

/** @import { Agent, Block, Context, Failure, Session, SessionEvent } from '../common/dsh.d.ts' */
/** @import { Peer } from '../common/rpc.mjs' */

/** @typedef {ReturnType<typeof reporter>} Reporter */

/**
 * @param {Peer} peer
 * @param {Session} session
 * @param {(session: Session) => Promise<unknown>} flush
 * @param {boolean} eager Lasts until the first request ends. Up to then a crash loses only what the daemon sends again.
 */
export function reporter(peer, session, flush, eager) {
  let queue = Promise.resolve()
  /** @type {{ kind: string, error?: Failure, reason?: { reason?: unknown } } | undefined} */
  let ending

  /** @param {object} event */
  const send = (event) => peer.notify('event', { session: session.id, ...event })
  /** @param {Record<string, unknown>} event */
  const emit = (event) => {
    eager &&= event.kind === 'request'
    queue = queue.then(() => send(event))
  }
  /** @param {object} event Sent only once what it reports is on disk. */
  const emitDurable = (event) => {
    queue = queue
      .then(() => flush(session))
      .then(
        () => send(event),
        (error) => send({ kind: 'idle', reason: 'error', failure: { code: 'UNSAVED', message: String(error) } }),
      )
  }

  return {
    emit,
    isEager: () => eager,
    drained() {
      eager = false
      return queue
    },

    /**
     * Sends an event that the daemon answers, after those before it.
     * @param {object} event
     * @param {AbortSignal} [signal]
     */
    async ask(event, signal) {
      if (!eager) await queue
      return peer.call('event', { session: session.id, ...event }, signal)
    },

    /** @param {SessionEvent} event */
    event({ type, data, surfaceOp }) {
      if (type === 'tool/result' && typeof surfaceOp === 'object') return // a shorter copy of an old one, to save context
      if (type === 'user/message' && data.source.kind === 'user') emitDurable({ kind: 'read', id: data.id })
      else if (type === 'assistant/message') emit({ kind: 'text', text: textOf(data.message.content) })
      else if (type === 'tool/call') emit({ kind: 'call', tool: data.name, text: data.arguments })
      else if (type === 'tool/result') emit({ kind: 'result', text: textOf(data.message.content) })
      else if (type === 'llm/retry') emit({ kind: 'retry', failure: data.failure })
      else if (type === 'turn/end') ending = data.reason
    },

    /** @param {unknown} error Not every failure reaches a `turn/end`. */
    failed(error) {
      ending = { kind: 'error', error: { code: 'UNKNOWN', message: String(error) } }
    },

    idle() {
      eager = false
      const text = typeof ending?.reason?.reason === 'string' ? ending.reason.reason : undefined
      emitDurable({ kind: 'idle', reason: ending?.kind, failure: ending?.error, text })
      ending = undefined
    },
  }
}

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => Reporter | undefined} reporterOf
 */
export function listen(ctx, reporterOf) {
  ctx.on('session/event', (/** @type {Session} */ session, /** @type {SessionEvent} */ event) => {
    reporterOf(session.id)?.event(event)
  })
  ctx.on('agent/error', (/** @type {{ agent: Agent, error: unknown }} */ { agent, error }) => {
    reporterOf(agent.id)?.failed(error)
  })
  ctx.on('agent/status', (/** @type {{ agent: Agent, status: string }} */ { agent, status }) => {
    if (status === 'idle') reporterOf(agent.id)?.idle()
  })
}

/**
 * Keeps DSH from syncing an eager session's log, as it would twice before the first request.
 * @param {Context} ctx
 * @param {(sessionId: string) => Reporter | undefined} reporterOf
 * @returns {(session: Session) => Promise<unknown>} The flush that always does.
 */
export function skipEarlyFlushes({ sessions }, reporterOf) {
  const flush = sessions.flush.bind(sessions)
  sessions.flush = (session) => (reporterOf(session.id)?.isEager() ? Promise.resolve() : flush(session))
  return flush
}

/** @param {Block[]} blocks @returns {string} */
const textOf = (blocks) =>
  blocks.map((block) => (block.type === 'text' ? block.text : textOf(block.content ?? []))).join('')
