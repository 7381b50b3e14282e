// A plugin that gives the pinned DSH the shapes of later versions, which were only read.
// NEWER_DSH_FAULT makes it go wrong as some later DSH might.

export const inject = ['fs', 'loader', 'sandbox', 'shell', 'tools']

export function apply(ctx) {
  for (const { options } of ctx.loader.entries()) {
    if (options.id === 'tools' && 'mode' in options.config) throw new Error('tools: mode has been removed')
  }
  toolRegistry(ctx)
  modelSelection(ctx)
  faults[process.env.NEWER_DSH_FAULT]?.(ctx)
}

// `getAll` replaces `schemas`, and those who shape a prompt get no tools.
function toolRegistry(ctx) {
  ctx.tools.getAll = ctx.tools.schemas.bind(ctx.tools)
  ctx.tools.schemas = undefined
  const tools = new WeakMap()
  const restore = async (_assembly, context, next) => ({ ...(await next()), tools: tools.get(context) })
  ctx.on('system-prompt/assemble', restore, { prepend: true })
  ctx.on('agent/created', ({ agent }) => {
    agent.ctx.on('system-prompt/assemble', async (_assembly, context, next) => {
      const assembly = await next()
      tools.set(context, assembly.tools)
      return { ...assembly, tools: undefined }
    })
  })
}

// Whatever `agent/request` says, what was given to `agent.model.select` counts.
function modelSelection(ctx) {
  const selections = new WeakMap()
  ctx.on('agent/created', ({ agent }) => {
    agent.model = { select: (route) => void selections.set(agent, route) }
  })
  const fix = async ({ agent }, next) => {
    if (agent.session.header.parentSession) return next() // DSH itself selects a sub-agent's
    const { provider, model, reasoningEffort, ...controls } = await next()
    return { ...controls, ...selections.get(agent) }
  }
  ctx.on('agent/request', fix, { prepend: true })
}

const faults = {
  'sandbox.confine'({ shell }) {
    shell.confine = async (command) => ({ argv: ['bash', '-c', command], denialSignatures: [], runnerFailureRules: [] })
  },
  'fs.checkedTarget'({ fs }) {
    fs.writeText = fs.writeText.bind(Object.create(fs, { checkedTarget: { value: fs.checkedTarget.bind(fs) } }))
  },
}
