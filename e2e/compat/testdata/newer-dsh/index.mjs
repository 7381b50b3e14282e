// A bundle that gives the pinned DSH the shapes of later versions, as docs/compatibility.md lists them.
// NEWER_DSH_BYPASS names a method that it then goes round, as some later DSH might.

export const inject = ['fs', 'loader', 'sandbox', 'sessionPersistence', 'shell']

// The pinned DSH still needs what newer ones have dropped, so only troupe's plugin sees it gone.
const calledByTroupe = () =>
  /\/plugin\/(common|dsh-\w+)\//.test(
    new Error().stack.split('\n').find((line) => line.includes('file:') && !/newer-dsh|\/cordis\//.test(line)),
  )

function drop(owner, name, get) {
  Object.defineProperty(owner, name, {
    configurable: true,
    get() {
      return calledByTroupe() ? undefined : get.call(this)
    },
  })
}

export function apply(ctx) {
  for (const { options } of ctx.loader.entries()) {
    if (options.id === 'tools' && 'mode' in options.config) throw new Error('tools: mode has been removed')
  }
  commands(ctx)
  storage(ctx.sessionPersistence)
  prompt(ctx)
  ctx.on('agent/created', ({ agent }) => {
    history(agent.session)
    modelSelection(agent)
  })
  modelIsFixed(ctx)
  if (process.env.NEWER_DSH_BYPASS === 'fs.checkedTarget') {
    const unwrapped = Object.create(ctx.fs, { checkedTarget: { value: ctx.fs.checkedTarget.bind(ctx.fs) } })
    ctx.fs.writeText = ctx.fs.writeText.bind(unwrapped)
  }
}

// `execute` replaces `run`, `confine` is asynchronous, and bubblewrap gives each command its own process ids.
function commands({ sandbox, shell }) {
  const confineNow = sandbox.confine.bind(sandbox)
  sandbox.confine = async (argv, policy) => {
    const confined = confineNow(argv, policy)
    return confined.argv[0] === 'bwrap' ? { ...confined, argv: confined.argv.toSpliced(1, 0, '--unshare-pid') } : confined
  }
  const run = shell.run
  shell.execute = async (spec) => {
    const confiner = process.env.NEWER_DSH_BYPASS === 'sandbox.confine' ? { confine: confineNow } : sandbox
    const confined = await confiner.confine(['bash', '-c', spec.command], spec.sandboxPolicy)
    const result = run.call(Object.create(shell, { confine: { value: () => confined } }), spec)
    return { result: () => result }
  }
  drop(shell, 'run', () => async (spec) => (await shell.execute(spec)).result())
}

function storage(store) {
  const list = store.list.bind(store)
  const inspect = store.inspect
  store.stat = async (id) => (await list()).map((header) => ({ header })).find(({ header }) => header.id === id)
  drop(store, 'list', () => list)
  drop(store, 'inspect', () => inspect)
}

function history(session) {
  const { get } = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(session), 'events')
  session.eventAt = (seq) => get.call(session)[seq]
  drop(session, 'events', get)
}

const selections = new WeakMap()

function modelSelection(agent) {
  agent.model = { select: (route) => void selections.set(agent, route) }
}

// Whatever `agent/request` says, the selection counts.
function modelIsFixed(ctx) {
  const fix = async ({ agent }, next) => {
    const { provider, model, reasoningEffort, ...controls } = await next()
    return { ...controls, ...selections.get(agent) }
  }
  ctx.on('agent/request', fix, { prepend: true })
}

// Listeners get no tools, and the persona has another name.
function prompt(ctx) {
  let tools
  ctx.on('system-prompt/assemble', async (_assembly, _context, next) => ({ ...(await next()), tools }), { prepend: true })
  ctx.on('agent/created', ({ agent }) => {
    agent.ctx.on('system-prompt/assemble', async (_assembly, _context, next) => {
      const assembly = await next()
      tools = assembly.tools
      const rename = (part) => ({ ...part, name: part.name.replace(/^deployment:persona$/, '$&-prefix') })
      return { ...assembly, tools: undefined, sections: assembly.sections.map(rename) }
    })
  })
}
