// Translates what DSH reports about a session into the daemon's events, in order.

/** @import { Agent, Block, Context, Failure, Session, SessionEvent } from '../common/dsh.d.ts' */
/** @import { Peer } from '../common/rpc.mjs' */

/** @typedef {ReturnType<typeof reporter>} Reporter */

/**
 * @param {Context} ctx
 * @param {Peer} peer
 * @param {Session} session
 */
export function reporter(ctx, peer, session) {
  let queue = Promise.resolve()
  /** @type {{ kind: string, error?: Failure } | undefined} */
  let ending

  /** @param {object} event */
  const send = (event) => peer.notify('event', { session: session.id, ...event })
  /** @param {object} event */
  const emit = (event) => {
    queue = queue.then(() => send(event))
  }
  /** @param {object} event Sent only once what it reports is on disk. */
  const emitDurable = (event) => {
    queue = queue
      .then(() => ctx.sessions.flush(session))
      .then(
        () => send(event),
        (error) => send({ kind: 'idle', reason: 'error', failure: { code: 'UNSAVED', message: String(error) } }),
      )
  }

  return {
    emit,
    drained: () => queue,

    /**
     * Sends an event that the daemon answers, after those before it.
     * @param {object} event
     * @param {AbortSignal} [signal]
     */
    async ask(event, signal) {
      await queue
      return peer.call('event', { session: session.id, ...event }, signal)
    },

    /** @param {SessionEvent} event */
    event({ type, data }) {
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
      emitDurable({ kind: 'idle', reason: ending?.kind, failure: ending?.error })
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

/** @param {Block[]} blocks @returns {string} */
const textOf = (blocks) =>
  blocks.map((block) => (block.type === 'text' ? block.text : textOf(block.content ?? []))).join('')
