// Keeps the user's DSH out of the sessions that troupe's own hosts write.

/** @import { Bridge } from '../common/bridge.mjs' */
/** @import { Context } from './lead.d.ts' */

/**
 * Resuming a session already writes to it, so refusing its next turn would be too late.
 * @param {Context} ctx
 * @param {Bridge} troupe
 */
export function guardResumes(ctx, troupe) {
  /** With troupe out of reach, no host of its own is running either. @param {string} session */
  async function owner(session) {
    // The session's own director needs its directory, which is not known yet.
    const caller = { director: `dsh:${crypto.randomUUID()}`, dir: '/' }
    const refusal = await troupe.request('owner', caller, { session }).catch(() => '')
    troupe.leave(caller)
    return refusal
  }

  const { agents } = ctx
  const { resume } = agents
  // Not `wrap`, which binds: `this` tells DSH whose agent it is, and one of this plugin's would be disposed with it.
  agents.resume = async function (options) {
    const refusal = await owner(options.resumeSessionId)
    if (refusal) throw new Error(refusal)
    return resume.call(this, options)
  }
}
