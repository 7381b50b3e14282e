// Auto-team in a DSH process. troupe makes every decision: internal/team/protocol.go has the events and acts.
import { requireMethods } from '../common/generations.mjs'
import { onAgentStart } from './generations.mjs'
import { guardTools } from './guard.mjs'
import { message, receiptsOf, SOURCE } from './messages.mjs'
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
  subagents: ['listChildren', 'startActivation|startContinuable', 'sendMessage|followup'],
  systemPrompt: ['section'],
  tools: ['register', 'schemas'],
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
  const leadOver = (id = '') => leads.get(id) ?? children.get(id)

  /** @param {Lead} lead @param {Error} error */
  function giveUp(lead, error) {
    lead.undress()
    link.warn(`auto-team has left a session as plain DSH: ${error.message}`)
  }

  /** @param {Agent} agent */
  async function open(agent) {
    const lead = leadSession(ctx, link, agent)
    leads.set(agent.id, lead)
    try {
      lead.wear(setup.unscored)
      await lead.ask({ kind: 'open' })
    } catch (error) {
      giveUp(lead, /** @type {Error} */ (error))
    }
  }

  /** @param {Agent} agent */
  function adopt(agent) {
    const { origin, parentSession } = agent.session.header
    if (origin !== 'subagent') return open(agent)
    children.set(agent.id, leadOver(parentSession))
    if (leadOver(parentSession)?.stance().reporter === agent.id) stripReporter(agent)
  }
  onAgentStart(ctx, adopt)
  for (const agent of ctx.agents.list()) void adopt(agent)

  /** @param {Lead} lead */
  function drop(lead) {
    leads.delete(lead.agent.id)
    lead.undress()
    link.leave(lead.agent)
  }
  ctx.on('agent/disposed', (/** @type {{ agent: Agent }} */ { agent }) => {
    children.delete(agent.id)
    const lead = leads.get(agent.id)
    if (lead?.agent === agent) drop(lead)
  })
  ctx.effect(() => () => leads.forEach(drop))

  guardTools(ctx, (agent) => leadOver(agent?.id), giveUp)
  relayReports(ctx, leads)
  followTurns(ctx, leads, giveUp)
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
 * @param {(lead: Lead, error: Error) => void} giveUp
 */
function followTurns(ctx, leads, giveUp) {
  /** @type {WeakMap<Lead, string>} */
  const endings = new WeakMap()
  /** @param {string} id */
  const watched = (id) => (leads.get(id)?.stance().watched ? leads.get(id) : undefined)

  ctx.on('session/event', (/** @type {Session} */ session, /** @type {SessionEvent} */ event) => {
    const lead = watched(session.id)
    if (!lead) return
    const receipts = receiptsOf(event)
    const source = event.type === 'user/message' ? event.data.source.kind : SOURCE
    if (event.type === 'turn/end') endings.set(lead, event.data.reason.kind)
    if (source === 'user' || source === 'goal') lead.tell({ kind: 'entered', source })
    if (!receipts.length) return
    // DSH stores the event once its listeners have returned.
    const stored = Promise.resolve().then(() => ctx.sessions.flush(session))
    lead.tell({ kind: 'entered', source, receipts }, stored)
  })
  ctx.on('agent/turn-stopping', (/** @type {{ agent: Agent, signal: AbortSignal }} */ { agent, signal }) => {
    const lead = watched(agent.id)
    // A throw ends the turn with an error that the user sees, and disarms the goal.
    return lead?.hold(signal).catch((error) => (error.code ? Promise.reject(error) : giveUp(lead, error)))
  })
  ctx.on('agent/status', (/** @type {{ agent: Agent, status: string }} */ { agent, status }) => {
    const lead = watched(agent.id)
    if (!lead || status !== 'idle') return
    // A turn that is cancelled before the model answers logs no end.
    lead.tell({ kind: 'idle', reason: endings.get(lead) ?? 'aborted' })
    endings.delete(lead)
  })
  ctx.on('goal/changed', (/** @type {{ agent: Agent }} */ { agent }) => leads.get(agent.id)?.tell({ kind: 'goal' }))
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
