/** @import { Message } from '../common/bridge.mjs' */
/** @import { Link } from './link.mjs' */
/** @import { Api, Item } from './omp.d.ts' */
/** @typedef {ReturnType<typeof delivery>} Delivery */

export const MESSAGE = 'troupe'

const RETRY_MS = 50
// oh-my-pi can drop a message without a word. It counts as lost once the session has been quiet this long.
const LOST_MS = 1000

/** @param {Item} item */
const receiptsOf = (item) => (item.message ?? item).details?.troupeReceipts ?? []

/**
 * Puts outcomes into the session when it is idle or between two steps, never while the model is
 * writing: it might be writing a dsh_wait for the same one.
 * @param {Api} pi
 * @param {Link} troupe
 */
export function delivery(pi, troupe) {
  // A message is in the branch only a tick after its message_end.
  /** @type {Set<string>} */
  const arriving = new Set()
  /** @type {{ director: string, quietSince?: number } | undefined} */
  let sent
  let offering = false
  let wanted = false

  // A message sent at these times reaches the model, yet leaves no record.
  const rebuilding = () => {
    const agent = troupe.agent()
    return agent.isCompacting || agent.isGeneratingHandoff || agent.isSessionTransitioning
  }

  const quiet = () => {
    const agent = troupe.agent()
    const pending = agent.hasAdmittedSubmission || agent.hasPostPromptWork || agent.queuedMessageCount
    const idle = troupe.context().isIdle() && !pending && !rebuilding()
    if (sent?.director !== troupe.director()) return idle
    sent.quietSince = idle ? (sent.quietSince ?? Date.now()) : undefined
    return sent.quietSince !== undefined && Date.now() - sent.quietSince >= LOST_MS
  }

  const settle = () => {
    sent = undefined
    const stored = troupe.context().sessionManager.getBranch().flatMap(receiptsOf)
    return troupe.request('settle', { receipts: [...stored, ...arriving] })
  }

  /** @param {string} director */
  const push = async (director) => {
    if (director !== troupe.director() || rebuilding()) return
    /** @type {Message} */
    const { text, receipts } = await troupe.request('take')
    if (!text || director !== troupe.director() || rebuilding()) return
    sent = { director }
    const message = { customType: MESSAGE, content: text, display: true, details: { troupeReceipts: receipts } }
    // After Esc, the terminal shows what goes through sendMessage twice.
    const agent = troupe.agent()
    if (agent.sendCustomMessage) agent.sendCustomMessage(message, { deliverAs: 'aside' }).catch(() => {})
    else pi.sendMessage(message, { deliverAs: 'aside' })
  }

  // While anything is unread, boards keep coming and each makes an offer, so one that fails is not the last.
  const offer = () => {
    wanted = troupe.directs() && !troupe.isSubAgent() && !troupe.prints()
    if (!wanted || offering) return
    if (!quiet()) {
      if (troupe.context().isIdle()) offerSoon()
      return
    }
    const director = troupe.director()
    offering = true
    wanted = false
    settle()
      .then(() => (quiet() ? push(director) : undefined))
      .catch(() => {})
      .finally(() => {
        offering = false
        if (wanted) offer()
      })
  }

  let timed = false
  const offerSoon = () => {
    if (timed) return
    timed = true
    troupe.context().setTimeout(() => {
      timed = false
      offer()
    }, RETRY_MS)
  }

  /** @param {string[]} receipts */
  const arrived = (receipts) => {
    const director = troupe.director()
    for (const receipt of receipts) arriving.add(receipt)
    troupe.context().setTimeout(async () => {
      if (director === troupe.director()) await troupe.request('confirm', { receipts }).catch(() => {})
      for (const receipt of receipts) arriving.delete(receipt)
    }, 0)
  }

  pi.on('message_end', ({ message }) => {
    if (message.customType === MESSAGE) sent = undefined
    if (receiptsOf(message).length > 0) arrived(receiptsOf(message))
  })
  pi.on('tool_result', async () => {
    if (troupe.board()?.unread && !troupe.isSubAgent()) await push(troupe.director()).catch(() => {})
  })
  pi.on('agent_end', offerSoon)
  pi.on('session_compact', offerSoon)

  return { offer, settle, arrived }
}
