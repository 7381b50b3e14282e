// Newer DSH locks a session for the process that has it open.
import { setTimeout } from 'node:timers/promises'

/** @import { Context } from '../common/dsh.d.ts' */

const RETRY_DELAYS_MS = [20, 80, 200, 400]

/** @param {Error} error */
export const isBusy = (error) => error.name === 'SessionAlreadyOwnedError'

/**
 * Outlasts a lock that is held only for a moment, as by probeLock in any host.
 * @template T
 * @param {() => Promise<T>} attempt
 */
export async function retryWhileBusy(attempt) {
  for (const delay of RETRY_DELAYS_MS) {
    try {
      return await attempt()
    } catch (error) {
      if (!isBusy(/** @type {Error} */ (error))) throw error
      await setTimeout(delay)
    }
  }
  return attempt()
}

/**
 * Throws if a stored session is locked. The public way, to open it for writing, would read its whole log.
 * @param {Context} ctx
 * @param {string} id
 * @param {string} cwd
 */
export async function probeLock({ sessionPersistence: store }, id, cwd) {
  await (await store.acquireLease?.(id, cwd))?.release()
}
