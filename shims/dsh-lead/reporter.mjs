import { presentNatively } from './generations.mjs'
import { notice } from './messages.mjs'

/** @import { Assembly, Block, Message } from '../common/dsh.d.ts' */
/** @import { Agent, Context } from './lead.d.ts' */
/** @import { Lead } from './session.mjs' */

/** Takes its tools from the reporter, and all that the prompt says of them. @param {Agent} agent */
export function stripReporter(agent) {
  /** @param {unknown} _assembly @param {unknown} _context @param {() => Promise<Assembly>} next */
  const strip = async (_assembly, _context, next) => {
    const assembly = await next()
    const sections = assembly.sections.filter(({ name }) => !name.startsWith('tool:'))
    return { ...assembly, sections, ...(assembly.tools && { tools: [] }) }
  }
  // DSH would tell a sub-agent that has send_message to answer with it. The listener hides what no filter reaches.
  agent.ctx.tools.restrict({ allow: [] })
  presentNatively(agent)
  agent.ctx.on('system-prompt/assemble', strip)
}

/**
 * Lets troupe reword or drop DSH's notice that the reporter has finished, as it enters the Lead's step.
 * @param {Context} ctx
 * @param {Map<string, Lead>} leads
 */
export function relayReports(ctx, leads) {
  /** @typedef {{ id: string, stopReason: string, lastAssistantMessage?: Block[] }} Ending */
  /** @type {WeakMap<Lead, Ending>} */
  const endings = new WeakMap()
  ctx.on('subagent/end', (/** @type {Ending} */ ending) => {
    for (const lead of leads.values()) if (lead.policy().reporter === ending.id) endings.set(lead, ending)
  })

  /** @param {Lead} lead @param {Message} message @returns {Promise<Message[]>} */
  async function reword(lead, message) {
    const ending = endings.get(lead)
    if (message.source.kind !== 'subagent-settled' || message.source.senderSessionId !== lead.policy().reporter)
      return [message]
    const text = (ending?.lastAssistantMessage ?? [])
      .flatMap((block) => (block.type === 'text' ? [block.text] : []))
      .join('')
    return lead.ask({ kind: 'report', text, reason: ending?.stopReason }).then(
      (relay) => (relay.text ? [notice(relay.text)] : []),
      () => [message],
    )
  }

  /** @param {{ agent: Agent }} step @param {() => Promise<{ messages?: Message[] }>} next */
  async function relay({ agent }, next) {
    const decision = await next()
    const lead = leads.get(agent.id)
    if (!lead?.policy().reporter || !decision.messages) return decision
    return { ...decision, messages: (await Promise.all(decision.messages.map((one) => reword(lead, one)))).flat() }
  }
  ctx.on('agent/pre-step', relay)
}
