// Auto-team in the user's own DSH, where it reaches troupe through `troupe bridge`.
import { bridge } from '../common/bridge.mjs'
import { apply as patchMigrations } from '../common/migration.mjs'
import { toolsOf } from './generations.mjs'
import { mount, NEEDS } from './mount.mjs'
import { guardResumes } from './resume.mjs'

/** @import { Act, Agent, Context, Setup } from './lead.d.ts' */

const ROUND_MS = 5000

/**
 * @param {Context} root
 * @param {Setup & { binary: string, config: string, message: string }} setup
 */
export async function activate(root, setup) {
  const warned = new Set()
  /** DSH's logger prints nowhere unless the user has added an exporter. @param {string} text */
  const warn = (text) => {
    if (!warned.has(text)) console.error(text)
    warned.add(text)
  }

  // A service named in the plugin's own `inject` would keep DSH from booting without it.
  root.inject(Object.keys(NEEDS), (ctx) => {
    /** @param {Agent} agent */
    const directorOf = ({ id, session }) => ({ director: `dsh:${id}`, dir: session.header.cwd, config: setup.config })
    const listeners = {
      board() {},
      notice: (/** @type {{ text: string }} */ { text }) => warn(text),
      act: (/** @type {Act} */ order) => act(order),
    }
    const troupe = bridge(setup.binary, listeners)
    ctx.effect(() => () => troupe.close())
    /** @type {ReturnType<typeof mount>} */
    let act
    try {
      act = mount(ctx, setup, {
        warn,
        send: (agent, event, signal) => troupe.request('lead', directorOf(agent), { event }, signal),
        leave: (agent) => troupe.leave(directorOf(agent)),
      })
    } catch (error) {
      return warn(`auto-team is off: ${/** @type {Error} */ (error).message}`)
    }
    guardResumes(ctx, troupe)
    ctx.inject(['headlessStartup'], keepAliveBetweenRounds)
    ctx.on('auto-team/mounted', () => true)
    if (setup.message) console.error(setup.message)
  })

  const warnOfMissing = () => {
    const missing = Object.keys(NEEDS).filter((service) => !root.get(service))
    if (missing.length) warn(`auto-team is off until DSH has these services: ${missing.join(', ')}`)
  }
  // Awaited, this would wait for itself.
  root
    .get('loader')
    ?.await()
    .then(warnOfMissing, () => {})

  await patchMigrations(root).catch((error) =>
    warn(`auto-team's sessions from an older DSH may not open: ${error.message}`),
  )
}

/** `dsh --profile headless` exits when the Lead is first idle, so a task spans the gap before a goal's round. @param {Context} ctx */
function keepAliveBetweenRounds(ctx) {
  ctx.on('agent/status', (/** @type {{ agent: Agent, status: string }} */ { agent, status }) => {
    const armed = () => ctx.goals.get(agent)?.activation === 'armed'
    if (
      status !== 'idle' ||
      agent.status !== 'idle' ||
      !toolsOf(agent).some(({ name }) => name === 'dsh_spawn') ||
      !armed()
    )
      return
    const gap = () =>
      new Promise((resolve) => {
        const offs = ['agent/inbox/inserted', 'goal/changed'].map((event) => agent.ctx.on(event, done))
        const timer = setTimeout(done, ROUND_MS)
        function done() {
          for (const off of offs) off()
          clearTimeout(timer)
          resolve(undefined)
        }
      })
    // An agent that is closing throws at once.
    new Promise((resolve) => resolve(agent.runMaintenance(gap))).catch(() => {})
  })
}
