// `troupe install dsh` boots DSH once with this plugin, which says whether auto-team has mounted and then ends DSH.
import { writeFileSync } from 'node:fs'

export const name = 'auto-team-probe'

/** @param {import('./lead.d.ts').Context & { bail(event: string): unknown }} root @param {{ proof: string }} config */
export function apply(root, { proof }) {
  const report = () => {
    if (root.bail('auto-team/mounted')) writeFileSync(proof, '')
    root.get('appExit')(0)
  }
  root
    .get('loader')
    .await()
    .then(
      () => setImmediate(report),
      () => {},
    )
}
