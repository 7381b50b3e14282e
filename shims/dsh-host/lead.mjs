// Mounts auto-team in a host that the daemon has started for one Lead at a time.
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
  const missing = Object.keys(NEEDS).find((service) => !root.get(service))
  if (missing) throw new Error(`auto-team needs DSH's ${missing} service, which did not start`)
  /** @type {Context} */
  const ctx = await new Promise((resolve) => root.inject(Object.keys(NEEDS), (scope) => void resolve(scope)))
  return mount(ctx, setup, {
    send: ({ id: session }, event, signal) => peer.call('lead', { ...event, session }, signal),
    leave() {},
    warn: (text) => peer.notify('lead', { kind: 'broken', text }),
  })
}
