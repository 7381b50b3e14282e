// Gives the pinned DSH the sub-agent calls of 0.2.1, and a teammate's tool as `agentTeams` adds it to each session.
export const inject = ['subagents', 'tools']

export function apply(ctx) {
  const { subagents } = ctx
  subagents.startActivation = async ({ delivery, ...spec }) => {
    console.error(`activation for the ${delivery}`)
    return { ...(await subagents.startContinuable(spec)), result: Promise.reject(new Error('for the caller to handle')) }
  }
  subagents.sendMessage = (sender, target, content, { signal }) => {
    console.error('message to a member')
    return subagents.followup(sender, target, content, { signal, source: { kind: 'agent-message' } })
  }
  ctx.on('agent/created', ({ agent }) => {
    agent.ctx.tools.register({
      name: 'spawn_teammate',
      description: 'Start a teammate.',
      parameters: { type: 'object', properties: {} },
      output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
      execute: async () => 'a teammate has started',
    })
  })
}
