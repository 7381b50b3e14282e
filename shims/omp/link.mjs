import { bridge } from '../common/bridge.mjs'

/** @import { Board } from '../common/bridge.mjs' */
/** @import { AgentSession, Api, Context } from './omp.d.ts' */
/** @typedef {ReturnType<typeof link>} Link */

// A session with this entry has directed workers. One without starts no process until it does.
const DIRECTS = 'troupe-director'

/**
 * Ties oh-my-pi's current session to its director in troupe.
 * @param {Api} pi
 * @param {string} binary
 * @param {(ctx: Context, board: Board | undefined) => void} onBoard
 */
export function link(pi, binary, onBoard) {
  /** @type {Context} */
  let ctx
  /** @type {Board | undefined} */
  let board
  let caller = { director: '', dir: '' }
  let directs = false
  let subAgent = false

  const peer = bridge(binary, {
    board(notice) {
      if (notice.director !== caller.director) return
      board = notice.board
      onBoard(ctx, board)
    },
    notice: ({ text }) => (ctx.hasUI ? ctx.ui.notify(text, 'info') : console.error(text)),
  })

  /** @param {string} method @param {object} [params] @param {AbortSignal} [signal] */
  const request = (method, params, signal) => {
    if (!directs) pi.appendEntry(DIRECTS, {})
    directs = true
    caller = { ...caller, dir: ctx.sessionManager.getCwd() }
    return peer.request(method, caller, params, signal)
  }

  /** For requests that a later one makes up for. @param {string} method @param {object} [params] */
  const tell = (method, params) => void request(method, params).catch(() => {})

  const prints = () => !subAgent && !ctx.hasUI && ctx.mode !== 'rpc'

  return {
    request,
    tell,
    prints,
    context: () => ctx,
    board: () => board,
    director: () => caller.director,
    directs: () => directs,
    isSubAgent: () => subAgent,

    /** @returns {AgentSession} */
    agent() {
      const session = pi.pi.AgentRegistry?.global().get(pi.pi.MAIN_AGENT_ID)?.session
      return session?.sessionId === ctx.sessionManager.getSessionId() ? session : {}
    },

    /** @param {Context} next */
    enter(next) {
      ctx = next
      const director = `omp:${ctx.sessionManager.getSessionId()}`
      if (director === caller.director) return
      if (directs) peer.request('park', caller).catch(() => {})
      const entries = ctx.sessionManager.getEntries()
      caller = { director, dir: ctx.sessionManager.getCwd() }
      subAgent = entries.some(({ type }) => type === 'session_init')
      directs = entries.some(({ customType }) => customType === DIRECTS)
      if (board) onBoard(ctx, undefined)
      board = undefined
      if (directs) tell('open')
    },

    async quit() {
      if (board?.live && prints()) {
        console.error(
          `troupe: stopping ${board.live} live worker(s); \`troupe list\` names them, and they can be resumed`,
        )
      }
      const quitting = directs && request('quit').catch(() => {})
      // The bridge finishes the quit even if oh-my-pi does not wait that long.
      peer.close()
      await quitting
    },
  }
}
