// Turns a DSH process into a host for troupe's workers. The daemon, on fd 3, makes every decision.
import { Socket } from 'node:net'
import { connect } from '../common/rpc.mjs'
import { confine } from './confine.mjs'
import { modelMethods } from './models.mjs'
import { sessionMethods } from './sessions.mjs'

/** @import { Context } from '../common/dsh.d.ts' */

const PROTOCOL = 1

export const name = 'troupe-host'
export const inject = [
  'agentDefaultModel',
  'agents',
  'fs',
  'llm',
  'sandbox',
  'sandboxPolicy',
  'sessionPersistence',
  'sessions',
  'shell',
  'tools',
]

/** @param {Context} ctx */
export function apply(ctx) {
  const socket = new Socket({ fd: 3 })
  /** @type {Record<string, (params: any) => unknown>} */
  const methods = { ping: () => null }
  const peer = connect(socket, socket, methods, () => ctx.get('appExit')(0))
  const confinement = confine(ctx)

  Object.assign(methods, modelMethods(ctx), sessionMethods(ctx, peer, confinement), {
    async hello() {
      await ctx.get('loader').await()
      return {
        protocol: PROTOCOL,
        tools: ctx.tools.schemas().map((tool) => tool.name),
        sandboxError: await confinement.probe(),
      }
    },
  })
}
