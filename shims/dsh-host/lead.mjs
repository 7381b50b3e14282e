// Mounts auto-team in a host that the daemon has started for one Lead at a time.
import { withServices } from '../common/services.mjs'
import { mount, NEEDS } from '../dsh-lead/mount.mjs'

/** @import { Peer } from '../common/rpc.mjs' */
/** @import { Context, Setup } from '../dsh-lead/lead.d.ts' */

/**
 * @param {Context} root
 * @param {Peer} peer
 * @param {Setup} setup
 * @returns {Promise<ReturnType<typeof mount>>}
 */
export async function hostLead(root, peer, setup) {
  const ctx = await withServices(root, Object.keys(NEEDS), 'auto-team')
  return mount(ctx, setup, {
    send: ({ id: session }, event, signal) => peer.call('lead', { ...event, session }, signal),
    leave() {},
    warn: (text) => peer.notify('lead', { kind: 'broken', text }),
  })
}
