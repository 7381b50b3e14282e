// biome-ignore-all lint/suspicious/noExplicitAny: DSH types these by a name that is given at run time
// The parts of DSH that the shims use. They import no DSH package, so that they can live anywhere.

export interface Block {
  type: string
  text?: string
  content?: Block[]
}

export interface Message {
  id: string
  role: 'user'
  source: { kind: string; [key: string]: unknown }
  content: Block[]
}

export interface SessionEvent {
  type: string
  data: any
  /** An object if the event replaces earlier ones in the context. */
  surfaceOp?: unknown
}

export interface Session {
  id: string
  header: { cwd: string; origin?: string; parentSession?: string }
  seq: number
  events?: SessionEvent[]
  surface: { nodes: number[] }
  eventAt?(seq: number): SessionEvent | undefined
  append(type: string, data: unknown, ...options: unknown[]): unknown
  requestHeader(): { config: Route } | undefined
}

export interface Agent {
  id: string
  ctx: Context
  session: Session
  options: Route
  model?: { select(route: Route): void }
  inbox: { clear(): void }
  steer(message: Message): void
  inject(message: Message): void
  cancel(cause: { kind: 'user' }): void
  whenIdle(): Promise<void>
}

export interface AgentHandle {
  agent: Agent
  dispose(): Promise<void>
}

export interface AgentSetup {
  agentOptions: { provider: string; model: string }
  setup(ctx: Context): void
}

export interface Route {
  provider: string
  model: string
  reasoningEffort?: string
}

export interface Failure {
  code: string
  message: string
  status?: number
  providerRetryAfterMs?: number
}

export interface Policy {
  mode: string
  workspaceRoot: string
  sessionId?: string
}

export interface Confined {
  argv: string[]
  enforcement: string
  denialSignatures: string[]
  runnerFailureRules: unknown[]
}

export interface ShellRequest {
  command: string
  workdir?: string
  timeoutMs?: number
  env?: Record<string, string>
  signal?: AbortSignal
  onExpiry?: string
  sandboxPolicy?: Policy
}

export interface ShellResult {
  exitCode: number | null
  timedOut: boolean
  aborted: boolean
  stdout: { text: string; spillPath?: string }
  stderr: { text: string; spillPath?: string }
}

export interface FileTarget {
  targetKey: string
  displayPath: string
}

export interface ToolSchema {
  name: string
  description: string
  parameters: { properties?: Record<string, unknown> }
}

export interface ToolExecution {
  agent: Agent
  name: string
  arguments: unknown
  signal: AbortSignal
  concludeTurn(): void
}

export interface Tool extends ToolSchema {
  output: { schema: object; render(args: unknown, value: string): Block[] }
  execute(args: unknown, exec: ToolExecution): Promise<string>
}

export interface Assembly {
  sections: { name: string; text: string; order?: number }[]
  contexts: { name: string; text: string }[]
  tools?: ToolSchema[]
  variables: Record<string, string>
}

export interface Context {
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend: boolean }): () => void
  get(service: string): any
  inject(services: string[], use: (ctx: Context) => void): unknown
  effect(start: () => () => unknown): unknown
  agents: {
    create(options: AgentSetup & { sessionId: string; meta: { cwd: string } }): Promise<AgentHandle>
    resume(options: AgentSetup & { resumeSessionId: string }): Promise<AgentHandle>
  }
  agentDefaultModel: { currentSelection(): Route }
  sessions: { flush(session: Session): Promise<void> }
  sessionPersistence: {
    stat?(id: string): Promise<{ header: { cwd: string } } | undefined>
    list(): Promise<{ id: string; cwd: string }[]>
    acquireLease?(id: string, cwd: string): Promise<{ release(): Promise<void> }>
  }
  llm: {
    stream(request: Route & { messages?: unknown[] }): AsyncIterable<unknown>
    listProviders(): { id: string }[]
    listModels(provider: string): Promise<{ id: string }[]>
    resolveModelInfo(
      provider: string,
      model: string,
    ): Promise<{
      reasoning?: { efforts: { id: string }[]; defaultEffort?: string }
      context?: { contextWindow: number }
      defaultMaxTokens?: number
    }>
  }
  tools: {
    register(tool: Tool): () => void
    restrict(filter: { deny: string[] }): () => void
    schemas(): ToolSchema[]
  }
  shell: {
    resolve(request: ShellRequest): ShellRequest
    run(spec: ShellRequest): Promise<ShellResult>
    execute?(spec: ShellRequest): Promise<{ result(): Promise<ShellResult> }>
  }
  fs: {
    resolve(path: string): Promise<FileTarget>
    writeText(
      target: FileTarget,
      text: string,
      expected?: object,
      signal?: AbortSignal,
      policy?: Policy,
    ): Promise<unknown>
    editText(
      target: FileTarget,
      edit: object,
      expected?: object,
      signal?: AbortSignal,
      policy?: Policy,
    ): Promise<unknown>
    checkedTarget(target: FileTarget, policy?: Policy): Promise<FileTarget>
  }
  sandbox: { confine(argv: string[], policy: Policy, signal?: AbortSignal): Confined | Promise<Confined> }
  sandboxPolicy: { resolve(request?: { session?: Session; mode?: string }): Policy }
}
