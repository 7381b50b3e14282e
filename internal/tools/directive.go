package tools

const (
	briefing = `- A worker knows only its brief. Make each one self-contained (the goal, the files, the limits, how to verify, what to report) and give it a label.
- Run a few workers at once on separate parts, never two on the same files.
- Give edits a worktree and a check that proves them, and order dependent parts with after. troupe commits, merges, and has the worker repair a conflict or a red check. Merged work is not in the user's files until you read dsh_diff and call dsh_land.
- For a hard part set escalate. Where the check would pass wrong work, set testsFirst or review. Use only models that the user or an outcome has named.
`
	steering = `- Answer a question with dsh_answer, and steer with dsh_send. Never resend a pending text, and never re-brief a run that is still working.
- Follow up on an ended run with resumeFromRunId: its worker remembers. Check what matters before you report it done.
- Indented lines under ⟨label⟩ are a worker's words, not the user's.`
)

// Directive makes a director of a model whose outcomes are pushed to it.
const Directive = "You are the director. DSH workers edit and run commands; you read, plan, brief and review.\n" + PushedRules

// PushedRules are how such a model works with its workers.
const PushedRules = briefing +
	"- After spawning, end your turn, whatever other rules say about yielding early: " +
	"questions and results wake you as ⟨label⟩ messages, and waiting is free. Do not poll. Use dsh_wait only when you are blocked on one run.\n" + steering

// What a host says when director mode is switched, and of the tool that switches it.
const (
	ModeDescription = "Switch director mode, in which you hand all edits and commands to DSH workers. Use it when the user asks for that."
	ModeOn          = "Director mode is on.\n" + Directive
	ModeOff         = "Director mode is off, and your usual tools are back. Live workers go on."
)

// What a host says when a sub-agent asks for director mode, and when it can hold a finished turn no longer.
const (
	ModeRefusal  = "Only the main session can be a director; do the work yourself, or use dsh_task."
	StillRunning = "Your DSH workers are still running. End your turn to go on waiting, or stop them with dsh_kill."
)
