// Newer DSH migrates an older one's session as it opens it. This plugin mends three ways in which that fails.
import { syncBuiltinESMExports } from 'node:module'
import { fileURLToPath } from 'node:url'
import threads from 'node:worker_threads'

/**
 * @typedef {{ id: string, source: { kind: string } }} Message
 * @typedef {{ type: string, data: any }} Event
 * @typedef {{ emitEvent(event: Event): void }} Output
 * @typedef {{ transformEvent(event: Event, output: Output): void }} Stage
 * @typedef {{ get(service: 'loader'): { import(name: string): Promise<any> } }} Context
 */

export const name = 'troupe-migration'

/** The source of auto-team's messages in the sessions that are to be migrated. */
const SOURCE = 'auto-team'

/** @param {Context} root */
export async function apply(root) {
  startThreadsByPath()
  /**
   * The prototype of the stage that migrates from a version, or nothing in a DSH that lacks it.
   * @param {number} version
   * @returns {Promise<Stage | undefined>}
   */
  async function stageFrom(version) {
    const loading = root.get('loader').import(`@deepseek-ai/dsh-session-format-v${version}-to-v${version + 1}`)
    const migration = (await loading.catch(() => undefined))?.[`sessionFormatV${version}ToV${version + 1}`]
    const sourceHeader = { version, id: name, createdAt: 0, isSeeded: false, delegationDepth: 0 }
    return migration && Object.getPrototypeOf(migration.createStage({ sourceHeader, sourceInheritedEventCount: 0 }))
  }
  const [first, third] = await Promise.all([stageFrom(0), stageFrom(2)])
  if (first) passSubagents(first)
  if (third) passOurMessages(third)
}

/** DSH checks the result in a thread, which it names by URL. Its single executable finds the files inside it only by path. */
function startThreadsByPath() {
  threads.Worker = class extends threads.Worker {
    /**
     * @param {string | URL} entry
     * @param {threads.WorkerOptions} [options]
     */
    constructor(entry, options) {
      super(entry instanceof URL && entry.protocol === 'file:' ? fileURLToPath(entry) : entry, options)
    }
  }
  syncBuiltinESMExports()
}

/**
 * The first stage refuses the session of a sub-agent, such as the reporter, for its descriptor's version 2.
 * Version 3 only adds an optional field.
 * @param {Stage} prototype
 */
function passSubagents(prototype) {
  const transform = prototype.transformEvent
  prototype.transformEvent = function (event, output) {
    const older = event.type === 'subagent/descriptor' && event.data.version === 2
    transform.call(this, older ? { ...event, data: { ...event.data, version: 3 } } : event, output)
  }
}

/**
 * The third stage renumbers events, and refuses a source that it does not know, since that might hold an event's number.
 * Ours hold none. They pass as any plugin's, and get their own source back, with its receipts.
 * @param {Stage} prototype
 */
function passOurMessages(prototype) {
  const transform = prototype.transformEvent
  prototype.transformEvent = function (event, output) {
    /** @type {Map<string, Message['source']>} */
    const sources = new Map()
    const admitted = mapMessages(event, (message) => {
      if (message.source?.kind !== SOURCE) return message
      sources.set(message.id, message.source)
      return { ...message, source: { kind: 'plugin', plugin: SOURCE } }
    })
    if (sources.size === 0) return transform.call(this, event, output)
    /** @param {Message} message */
    const restore = (message) => ({ ...message, source: sources.get(message.id) ?? message.source })
    transform.call(this, admitted, { emitEvent: (migrated) => output.emitEvent(mapMessages(migrated, restore)) })
  }
}

/**
 * @param {Event} event
 * @param {(message: Message) => Message} change
 * @returns {Event}
 */
function mapMessages(event, change) {
  const { type, data } = event
  if (type === 'user/message') return { ...event, data: change(data) }
  if (type === 'agent/inbox/spliced') return { ...event, data: { ...data, inserted: data.inserted.map(change) } }
  return event
}
