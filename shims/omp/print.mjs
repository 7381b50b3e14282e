/** @import { Message } from '../common/bridge.mjs' */
/** @import { Delivery } from './delivery.mjs' */
/** @import { Link } from './link.mjs' */
/** @import { Api, Setup } from './omp.d.ts' */

// oh-my-pi cuts a handler off after 30 s but runs handlers in turn, so a chain of them waits for hours at no cost.
const WAIT_MS = 20_000
const LINKS = 720

/**
 * `omp -p` exits when its turn ends. This holds that end while workers are live, and goes on with their outcomes.
 * @param {Api} pi
 * @param {Setup} setup
 * @param {Link} troupe
 * @param {Delivery} mail
 */
export function holdPrintMode(pi, setup, troupe, mail) {
  /** @type {Message | undefined} */
  let continuing
  let holding = false

  pi.on('session_stop', async () => {
    holding = troupe.directs()
    if (holding) await mail.settle()
  })
  for (let i = 0; i < LINKS; i++) {
    pi.on('session_stop', async ({ signal }) => {
      if (!holding) return
      holding = false
      const next = await troupe.request('next', { waitMs: WAIT_MS }, signal)
      holding = !next.text && next.live > 0
      if (!next.text) return
      continuing = next
      return { decision: 'block', reason: next.text }
    })
  }
  pi.on('session_stop', () => (holding ? { decision: 'block', reason: setup.texts.stillRunning } : undefined))

  pi.on('message_end', ({ message }) => {
    if (message.customType !== 'session-stop-continuation' || !continuing) return
    mail.arrived(continuing.receipts ?? [])
    continuing = undefined
  })
}
