import { delivery } from './delivery.mjs'
import { link } from './link.mjs'
import { directorMode } from './mode.mjs'
import { holdPrintMode } from './print.mjs'
import { registerTools } from './tools.mjs'
import { view } from './view.mjs'

/** @import { Api, Context, Setup, Tui } from './omp.d.ts' */

/**
 * All state is in here, since each sub-agent activates the same module again.
 * @param {Api} pi
 * @param {Setup} setup
 * @param {Tui} tui
 */
export function activate(pi, setup, tui) {
  const screen = view(pi, tui)
  const troupe = link(pi, setup.binary, (ctx, board) => {
    screen.show(ctx, board)
    if (board?.unread) mail.offer()
  })
  const mail = delivery(pi, troupe)
  const mode = directorMode(pi, setup, troupe)
  registerTools(pi, setup, troupe, screen)

  /** @param {unknown} _ @param {Context} ctx */
  const enter = async (_, ctx) => {
    troupe.enter(ctx)
    await mode.recall(ctx)
  }
  for (const event of ['session_start', 'session_switch', 'session_branch', 'session_tree']) pi.on(event, enter)
  pi.on('session_start', () => troupe.prints() && holdPrintMode(pi, setup, troupe, mail))
  pi.on('session_shutdown', () => Promise.all([troupe.quit(), mode.widen()]))
}
