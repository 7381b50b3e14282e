/**
 * Replaces a method of one of DSH's services.
 * @template {Record<K, (...args: any[]) => unknown>} S
 * @template {string} K
 * @param {S} service
 * @param {K} method
 * @param {(original: S[K]) => S[K]} wrapper
 */
export function wrap(service, method, wrapper) {
  service[method] = wrapper(/** @type {S[K]} */ (service[method].bind(service)))
}
