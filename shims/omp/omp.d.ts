// The parts of oh-my-pi's extension API that troupe uses.

export interface Theme {
  fg(color: string, text: string): string
  bold(text: string): string
}

export interface Component {
  render(width: number): string[]
  invalidate(): void
}

export interface Tui {
  Text: new (text: string, paddingX: number, paddingY: number) => Component
  truncateToWidth(text: string, width: number): string
}

export interface Model {
  provider: string
  id: string
}

/** A message, or a session entry that stands for one. */
export interface Item {
  type?: string
  role?: string
  customType?: string
  content?: unknown
  data?: { on?: boolean; text?: string }
  details?: { troupeReceipts?: string[] }
  message?: Item
}

export interface Context {
  cwd: string
  mode: string
  hasUI: boolean
  model?: Model
  models: { resolve(name: string): Model | undefined }
  sessionManager: { getSessionId(): string; getCwd(): string; getBranch(): Item[]; getEntries(): Item[] }
  ui: {
    notify(text: string, level: 'info' | 'warning' | 'error'): void
    setStatus(key: string, text: string | undefined): void
    setWidget(
      key: string,
      content: string[] | ((tui: unknown, theme: Theme) => Component) | undefined,
      options: { placement: 'aboveEditor' },
    ): void
  }
  isIdle(): boolean
  setTimeout(callback: () => unknown, ms: number): unknown
}

/** The agent's own session object. It is outside the extension API, so any member may be missing. */
export interface AgentSession {
  sessionId?: string
  isCompacting?: boolean
  isGeneratingHandoff?: boolean
  isSessionTransitioning?: boolean
  hasAdmittedSubmission?: boolean
  hasPostPromptWork?: boolean
  queuedMessageCount?: number
  sendCustomMessage?(...args: Parameters<Api['sendMessage']>): Promise<boolean>
  getMountedXdevToolNames?(): string[]
  setActiveToolPresentation?(names: string[], mounted: string[]): Promise<void>
}

export interface Event {
  message: Item
  messages: Item[]
  toolName: string
  signal?: AbortSignal
}

export interface Api {
  pi: {
    MAIN_AGENT_ID?: string
    AgentRegistry?: { global(): { get(id?: string): { session?: AgentSession } | undefined } }
    settings?: { getModelRole(role: string): string | undefined }
  }
  on(event: string, handler: (event: Event, ctx: Context) => unknown): void
  registerTool(tool: object): void
  registerCommand(name: string, command: { description: string; handler(args: string, ctx: Context): unknown }): void
  registerMessageRenderer(
    type: string,
    render: (message: Item, options: { expanded: boolean }, theme: Theme) => Component,
  ): void
  sendMessage(message: Item & { display: boolean }, options: { deliverAs: 'aside' }): void
  appendEntry(type: string, data: object): void
  getActiveTools(): string[]
  setActiveTools(names: string[]): Promise<void>
  getThinkingLevel(): string | undefined
}

/** What `troupe shim omp` prints. */
export interface Setup {
  binary: string
  tools: { name: string; description: string; parameters: object; readOnly: boolean }[]
  /** All that a session may use in director mode. */
  directorTools: string[]
  texts: Record<'directive' | 'modeDescription' | 'modeOn' | 'modeOff' | 'modeRefusal' | 'stillRunning', string>
}
