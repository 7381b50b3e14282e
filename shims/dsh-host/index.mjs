// Turns a DSH process into a host for troupe's workers. The daemon, on fd 3, makes every decision.
import { Socket } from 'node:net'
import { setFlagsFromString } from 'node:v8'
import { lacking, requireMethods } from '../common/generations.mjs'
import { connect } from '../common/rpc.mjs'
import { withServices } from '../common/services.mjs'
import { confine } from './confine.mjs'
import { modelMethods } from './models.mjs'
import { proveConfinement, proveMetering } from './proof.mjs'
import { inspectRows } from './rows.mjs'
import { sessionMethods } from './sessions.mjs'
import { shortenSearches } from './storage.mjs'
import { trialMethods } from './trial.mjs'

/** @import { Context, ToolSchema } from '../common/dsh.d.ts' */

const PROTOCOL = 1

export const name = 'troupe-host'

const NEEDS = {
  agentDefaultModel: ['currentSelection'],
  agents: ['create', 'resume'],
  fs: ['resolve', 'checkedTarget', 'writeText', 'editText'],
  llm: ['listProviders', 'listModels', 'resolveModelInfo', 'stream'],
  sandbox: ['confine'],
  sandboxPolicy: ['resolve'],
  sessionPersistence: ['stat|list'],
  sessions: ['flush'],
  shell: ['resolve', 'execute|run'],
  tools: ['schemas|getAll', 'register', 'restrict'],
}

/** @param {Context} root */
export function apply(root) {
  const socket = new Socket({ fd: 3 })
  const exit = root.get('appExit')
  /** @type {Record<string, (params: any) => unknown>} */
  const methods = { ping: () => null, hello, inspect: () => inspectRows(root), mountLead }
  const peer = connect(socket, socket, methods, () => exit(0))

  /** @param {import('../dsh-lead/lead.d.ts').Setup} setup */
  async function mountLead(setup) {
    const { hostLead } = await import('./lead.mjs')
    methods.act ??= await hostLead(/** @type {any} */ (root), peer, setup)
  }

  /**
   * The services are not injected from the start, since then a missing one would leave the daemon unanswered.
   * @param {{ restore: Record<string, string | null>, eager: boolean, v8: string }} greeting
   */
  async function hello({ restore, eager, v8 }) {
    setFlagsFromString(v8)
    for (const [name, value] of Object.entries(restore)) {
      if (value === null) delete process.env[name]
      else process.env[name] = value
    }
    await root.get('loader').await()
    const ctx = await withServices(root, Object.keys(NEEDS), 'troupe')
    requireMethods(root, NEEDS)
    // A service that DSH reloads comes back without its wrapper. The runs go on in a new host.
    ctx.effect(() => () => {
      socket.destroy()
      exit(0)
    })

    const confinement = confine(ctx)
    const registry = root.get('tools')
    /** @type {string[]} */
    const tools = (registry.schemas?.() ?? registry.getAll()).map((/** @type {ToolSchema} */ tool) => tool.name)
    if (tools.includes('run_code')) throw lacking('native tool mode')
    await proveMetering(ctx)
    await proveConfinement(ctx, confinement)
    const known = await shortenSearches(ctx)
    Object.assign(methods, modelMethods(ctx), trialMethods(ctx, peer))
    Object.assign(methods, sessionMethods(ctx, peer, confinement, known, eager))
    return { protocol: PROTOCOL, tools }
  }
}
