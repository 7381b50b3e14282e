// For the throwaway turn with which the daemon tries a DSH: a provider whose model is the daemon, so no request leaves.
import { rm } from 'node:fs/promises'
import { basename, dirname } from 'node:path'
import { lacking } from '../common/generations.mjs'
import { importRow } from './rows.mjs'

/** @import { Context } from '../common/dsh.d.ts' */
/** @import { Peer } from '../common/rpc.mjs' */

/**
 * @param {Context} ctx
 * @param {Peer} peer
 */
export function trialMethods(ctx, peer) {
  let removeProvider = () => {}

  /** @param {{ sessionId: string, system?: unknown, messages: unknown, purpose?: string, signal?: AbortSignal }} request */
  async function* stream({ sessionId: session, system, messages, purpose, signal }) {
    if (purpose) throw new Error(`a trial has no model for ${purpose}`)
    const text = JSON.stringify([system, messages])
    /** @type {{ type: string }[]} */
    const blocks = await peer.call('event', { session, kind: 'trial', text }, signal)
    for (const [index, block] of blocks.entries()) {
      yield { type: 'block-start', index, blockType: block.type }
      yield { type: 'block-end', index, block }
    }
    yield { type: 'usage', usage: { inputTokens: 1, outputTokens: 1 } }
    yield { type: 'finish', reason: { kind: blocks[0]?.type === 'tool-call' ? 'tool-calls' : 'stop' } }
  }

  return {
    /** @param {{ provider: string, session: string }} trial */
    async beginTrial({ provider, session }) {
      // DSH would keep a summary of the session apart from its log, and write it some time after the close.
      const summaries = ctx.get('sessionProjectionCache')
      if (summaries?.put) {
        const put = summaries.put.bind(summaries)
        summaries.put = async (/** @type {unknown[]} */ ...args) => (args[0] === session ? undefined : put(...args))
      }
      const { LlmAdapter } = (await importRow(ctx, '@deepseek-ai/dsh-llm')) ?? {}
      if (!LlmAdapter) throw lacking('LlmAdapter')
      removeProvider = ctx.get('llm').registerAdapter([provider], Object.assign(new LlmAdapter(), { stream }))
    },

    /**
     * DSH cannot delete a session. Only trials have this directory, so all that is stored for it goes.
     * @param {{ session: string, dir: string }} trial
     */
    async endTrial({ session, dir }) {
      removeProvider()
      const log = ctx.get('sessionPersistence').locate?.({ id: session, cwd: dir })?.path
      if (!log || basename(dirname(log)) !== session) return
      const group = dirname(dirname(log))
      await rm(basename(group).includes(basename(dir)) ? group : dirname(log), { recursive: true, force: true })
    },
  }
}
