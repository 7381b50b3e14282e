// DSH's session store looks into every stored session before a host's first, and into every directory that ever had
// one before each. Every worktree is such a directory. A store without these private methods is left as it is.
import { existsSync, readdirSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'

/** @import { Context } from '../common/dsh.d.ts' */

/**
 * @typedef {object} Store
 * @property {(id: string, signal?: AbortSignal) => Promise<unknown>} findLog
 * @property {(header: { id: string, cwd: string }) => { path: string }} locate
 * @property {(signal?: AbortSignal) => Promise<string[]>} listProjectDirs
 * @property {(project: string, signal?: AbortSignal) => Promise<string[]>} listSessionDirs
 * @property {() => Promise<void>} ensureRootEncoding
 */

/** @typedef {Map<string, import('./sessions.mjs').Opening>} Known The open sessions, by id. */

const METHODS = ['findLog', 'locate', 'listProjectDirs', 'listSessionDirs', 'ensureRootEncoding']
const SAMPLE = 3

/**
 * Makes opening a session cost the same however many are stored. It must finish before any is opened.
 * @param {Context} ctx
 * @returns {Promise<Known>} For the caller to fill.
 */
export async function shortenSearches(ctx) {
  const known = new Map()
  const store = /** @type {Store} */ (/** @type {unknown} */ (ctx.sessionPersistence))
  if (!METHODS.every((name) => name in store)) return known
  const findLog = store.findLog.bind(store)
  const listProjectDirs = store.listProjectDirs.bind(store)
  const listSessionDirs = store.listSessionDirs.bind(store)

  // DSH never mixes compressed and plain logs, so a few tell as much as all. It keeps the verdict for the sessions.
  store.listProjectDirs = async () => (await listProjectDirs()).slice(0, SAMPLE)
  store.listSessionDirs = async (project) => (await listSessionDirs(project)).slice(0, SAMPLE)
  await store.ensureRootEncoding().catch(() => {})
  store.listSessionDirs = listSessionDirs

  /** Set only until findLog first waits, so that no other caller sees it. @type {string[] | undefined} */
  let only
  store.listProjectDirs = async (signal) => only ?? listProjectDirs(signal)
  store.findLog = async (id, signal) => {
    const session = known.get(id)
    const own = dirname(store.locate({ id, cwd: session?.dir ?? '/' }).path)
    const projects = session ? [dirname(own)] : entriesOf(dirname(dirname(own)))
    only = projects.filter((project) => existsSync(join(project, basename(own))))
    const search = findLog(id, signal)
    only = undefined
    return (await search) ?? (session && !session.resume ? undefined : findLog(id, signal))
  }
  return known
}

/** @param {string} dir */
const entriesOf = (dir) => (existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [])
