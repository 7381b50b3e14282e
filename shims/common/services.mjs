/** @import { Context } from './dsh.d.ts' */

/**
 * A context with these services, which must have started. One that was merely injected would be awaited for ever.
 * @template C
 * @param {Pick<Context, 'get'> & { inject(services: string[], use: (ctx: C) => void): unknown }} root
 * @param {string[]} services
 * @param {string} who
 * @returns {Promise<C>}
 */
export async function withServices(root, services, who) {
  const missing = services.find((service) => !root.get(service))
  if (missing) throw new Error(`${who} needs DSH's ${missing} service, which did not start`)
  return new Promise((resolve) => root.inject(services, (scope) => void resolve(scope)))
}
