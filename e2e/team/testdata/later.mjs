// Gives the pinned DSH the calls that auto-team meets in later versions, whose source was read and not run.
export const inject = ['subagents', 'tools']

/** @param {{ subagents: any, tools: any }} ctx */
export function apply({ subagents, tools }) {
  const { startActivation } = subagents
  subagents.listChildren = undefined
  subagents.startActivation = ({ parent, prompt, request: _, ...spec }) => {
    console.error('the later startActivation')
    return startActivation.call(subagents, { ...spec, request: { parent, prompt } })
  }
  const { schemas } = tools
  tools.schemas = undefined
  tools.presentAs = undefined
  tools.getAll = (agent) => schemas.call(tools, agent)
}
