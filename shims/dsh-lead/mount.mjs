// Auto-team in a DSH process. troupe makes every decision: internal/autoteam/protocol.go has the events and acts.
import { requireMethods } from '../common/generations.mjs'
import { onAgentStart } from './generations.mjs'
import { guardTools } from './guard.mjs'
import { closingText, message, receiptsOf, SOURCE } from './messages.mjs'
import { relayReports, stripReporter } from './reporter.mjs'
import { leadSession } from './session.mjs'

/** @import { Session, SessionEvent } from '../common/dsh.d.ts' */
/** @import { Act, Agent, Context, Link, Setup } from './lead.d.ts' */
/** @import { Lead } from './session.mjs' */

export const NEEDS = {
  agents: ['list'],
  goals: ['get', 'create', 'edit', 'pause', 'resume', 'disarm'],
  sandboxPolicy: ['resolve'],
  sessions: ['flush'],
  subagents: ['listDescendants', 'startActivation|startContinuable', 'sendMessage|followup'],
  systemPrompt: ['section'],
  tools: ['register', 'restrict', 'schemas|getAll'],
}

/**
 * @param {Context} ctx One that has injected NEEDS.
 * @param {Setup} setup
 * @param {Link} link
 * @returns {(act: Act) => Promise<object>} What carries out troupe's acts.
 */
export function mount(ctx, setup, link) {
  requireMethods(ctx, NEEDS)
  /** @type {Map<string, Lead>} */
  const leads = new Map()
  /** The Lead of each live sub-agent or teammate. @type {Map<string, Lead | undefined>} */
  const children = new Map()
  /** @param {string | undefined} id */
  const leadOf = (id = '') => leads.get(id) ?? children.get(id)

  /** @param {Lead} lead @param {Error} error */
  function fallBack(lead, error) {
    lead.detach()
    link.warn(`auto-team has left a session as plain DSH: ${error.message}`)
  }

  /** @param {Agent} agent */
  async function open(agent) {
    const lead = leadSession(ctx, link, agent)
    leads.set(agent.id, lead)
    try {
      lead.apply(setup.unscored)
      await lead.ask({ kind: 'open' })
    } catch (error) {
      fallBack(lead, /** @type {Error} */ (error))
    }
  }

  /** @param {Agent} agent */
  function attach(agent) {
    const { origin, parentSession } = agent.session.header
    if (origin !== 'subagent') return open(agent)
    children.set(agent.id, leadOf(parentSession))
    if (leadOf(parentSession)?.policy().reporter === agent.id) stripReporter(agent)
  }
  onAgentStart(ctx, attach)
  for (const agent of ctx.agents.list()) void attach(agent)

  /** @param {Lead} lead */
  function drop(lead) {
    leads.delete(lead.agent.id)
    lead.detach()
    link.leave(lead.agent)
  }
  ctx.on('agent/disposed', (/** @type {{ agent: Agent }} */ { agent }) => {
    children.delete(agent.id)
    const lead = leads.get(agent.id)
    if (lead?.agent === agent) drop(lead)
  })
  ctx.effect(() => () => leads.forEach(drop))

  guardTools(ctx, (agent) => leadOf(agent?.id), fallBack)
  relayReports(ctx, leads)
  followTurns(ctx, leads, fallBack)
  ctx.inject(['commands'], (scope) => void offerReset(scope, setup, leads))

  return async (act) => {
    const lead = leads.get(act.session)
    if (!lead) throw new Error(`session ${act.session} is not open`)
    return lead.act(act)
  }
}

/**
 * @param {Context} ctx
 * @param {Map<string, Lead>} leads
 * @param {(lead: Lead, error: Error) => void} fallBack
 */
function followTurns(ctx, leads, fallBack) {
  /** @type {WeakMap<Lead, string>} */
  const endings = new WeakMap()
  /** @param {string} id */
  const monitored = (id) => (leads.get(id)?.policy().monitored ? leads.get(id) : undefined)

  ctx.on('session/event', (/** @type {Session} */ session, /** @type {SessionEvent} */ event) => {
    const lead = monitored(session.id)
    if (!lead) return
    const receipts = receiptsOf(event)
    const source = event.type === 'user/message' ? event.data.source.kind : SOURCE
    if (event.type === 'turn/end') endings.set(lead, event.data.reason.kind)
    if (event.type === 'assistant/message') {
      const text = closingText(event.data.message.content)
      if (text) lead.emit({ kind: 'said', text })
    }
    if (source === 'user' || source === 'goal') lead.emit({ kind: 'entered', source })
    if (!receipts.length) return
    // DSH stores the event once its listeners have returned.
    const stored = Promise.resolve().then(() => ctx.sessions.flush(session))
    lead.emit({ kind: 'entered', source, receipts }, stored)
  })
  ctx.on('agent/turn-stopping', (/** @type {{ agent: Agent, signal: AbortSignal }} */ { agent, signal }) => {
    const lead = monitored(agent.id)
    // A throw ends the turn with an error that the user sees, and disarms the goal.
    return lead?.hold(signal).catch((error) => (error.code ? Promise.reject(error) : fallBack(lead, error)))
  })
  ctx.on('agent/status', (/** @type {{ agent: Agent, status: string }} */ { agent, status }) => {
    const lead = monitored(agent.id)
    if (!lead || status !== 'idle') return
    // A turn that is cancelled before the model answers logs no end.
    lead.emit({ kind: 'idle', reason: endings.get(lead) ?? 'aborted' })
    endings.delete(lead)
  })
  ctx.on('goal/changed', (/** @type {{ agent: Agent }} */ { agent }) => leads.get(agent.id)?.emit({ kind: 'goal' }))
}

/**
 * @param {Context} ctx
 * @param {Setup} setup
 * @param {Map<string, Lead>} leads
 */
const offerReset = (ctx, setup, leads) =>
  ctx.commands.register({
    ...setup.reset,
    input: { hint: '[message]' },
    /** @param {{ agent: Agent, rawInput: string }} invocation */
    async handler({ agent, rawInput }) {
      const { text } = (await leads.get(agent.id)?.ask({ kind: 'reset' })) ?? { text: 'A sub-agent has no score.' }
      if (text) return { kind: 'error', text }
      if (rawInput.trim()) agent.steer(message(rawInput.trim(), { kind: 'user' }))
      return { kind: 'success' }
    },
  })
