// Makes DSH write the Seatbelt profile that it would on macOS, for the sandbox-exec beside this file.
export const inject = ['sandbox']

export function apply({ sandbox }) {
  process.env.LANDLOCK_RUN = sandbox.landlockLauncher()
  Object.assign(sandbox.internals, { platform: 'darwin', seatbeltExec: `${import.meta.dirname}/sandbox-exec` })
}
