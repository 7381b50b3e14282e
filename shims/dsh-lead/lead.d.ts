// What auto-team uses of DSH besides that in dsh.d.ts, and the shapes of internal/autoteam/protocol.go.
import type * as dsh from '../common/dsh.d.ts'

export interface Agent extends Omit<dsh.Agent, 'ctx'> {
  ctx: Context
  status: 'idle' | 'running'
  session: dsh.Session & {
    header: { parentSession?: string }
    append(type: string, data: unknown, options: { surfaceOp: 'append' }): unknown
  }
  inbox: { clear(): void; remove(id: string): unknown; nextStep: dsh.Message[]; nextTurn: dsh.Message[] }
  inject(message: dsh.Message): void
  runMaintenance(task: () => Promise<unknown>): Promise<unknown>
}

export interface Goal {
  id: string
  revision: number
  activation: string
}

export interface Execution {
  agent?: Agent
  name: string
  arguments: unknown
  signal: AbortSignal
}

export interface ChildSpec {
  provider: string
  label: string
  childId: string
  signal: AbortSignal
  request: { parent: Agent; prompt: dsh.Block[] }
}

export type Context = Omit<dsh.Context, 'agents' | 'tools' | 'inject'> & {
  inject(services: string[], use: (ctx: Context) => void): unknown
  agents: Pick<dsh.Context['agents'], 'resume'> & { list(): Agent[] }
  tools: {
    register(tool: object): () => void
    restrict(filter: { allow: string[] }): () => void
    schemas?(agent: Agent): dsh.ToolSchema[]
    getAll(agent: Agent): dsh.ToolSchema[]
    presentAs?(mode: 'native'): () => void
  }
  systemPrompt: { section(section: { name: string; order: number; text: string }): () => void }
  goals: {
    get(agent: Agent): Goal | undefined
    create(agent: Agent, goal: { objective?: string; maxGoalRounds?: number }): Goal
    edit(agent: Agent, goal: Goal | undefined, change: { maxGoalRounds: number }): Goal
    pause(agent: Agent, goal: Goal | undefined): Goal
    resume(agent: Agent, goal: Goal | undefined): Goal
    disarm(agent: Agent): unknown
  }
  subagents: {
    listDescendants(root: string): Promise<{ id: string }[]>
    drainContinuableDescendants?(parents: unknown[]): Promise<void>
    drainDescendants?(parents: unknown[]): Promise<void>
    startContinuable(spec: ChildSpec): Promise<unknown>
    startActivation?(
      spec: ChildSpec & ChildSpec['request'] & { delivery: 'parent' },
    ): Promise<{ result?: Promise<unknown> }>
    followup(parent: Agent, child: string, content: dsh.Block[], options: object): Promise<unknown>
    sendMessage?(parent: Agent, child: string, content: dsh.Block[], options: object): Promise<unknown>
  }
  commands: { register(command: object): unknown }
}

export interface SessionPolicy {
  prompt: string
  tools: dsh.ToolSchema[]
  offered?: string[]
  hidden?: string[]
  hiddenSections?: string[]
  monitored: boolean
  readOnly: boolean
  reporter?: string
}

export interface Act {
  session: string
  kind: string
  policy: SessionPolicy
  text: string
  receipts?: string[]
  rounds?: number
  reporter: { name: string; provider: string }
}

export interface Answer {
  text: string
  receipts?: string[]
  isError?: boolean
  hold?: boolean
}

export interface Setup {
  unscored: SessionPolicy
  reset: { name: string; description: string }
}

/** The connection to troupe: the bridge in the user's DSH, and the daemon itself in one that it hosts. */
export interface Link {
  send(agent: Agent, event: object, signal?: AbortSignal): Promise<Answer>
  leave(agent: Agent): void
  warn(text: string): void
}
