// Newer DSH prefers a stored key to an exported one. Its own headless profile has no store, so there the exported key is
// the one that goes to an exported base URL. A host has the store, and must not send its key in that one's place.
import { wrap } from '../common/wrap.mjs'

/**
 * @typedef {object} Context
 * @property {(services: string[], use: (ctx: Context) => void) => unknown} inject
 * @property {(name: 'launchEnvironment') => { getFrom(name: string, sources: string[]): { value: string } | undefined } | undefined} get
 * @property {{ resolve(name: string): Promise<{ value: string, source: string } | undefined> }} credentials
 */

export const name = 'troupe-credentials'

/** @param {Context} root */
export function apply(root) {
  root.inject(['credentials'], (ctx) => {
    wrap(ctx.credentials, 'resolve', (resolve) => async (name) => {
      // process.env also has what DSH loaded from a .env, which ranks below the store.
      const value = ctx.get('launchEnvironment')?.getFrom(name, ['process'])?.value
      return value ? { value, source: 'env' } : resolve(name)
    })
  })
}
