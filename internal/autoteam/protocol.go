package autoteam

import (
	"context"
	"encoding/json"

	"troupe/internal/run"
	"troupe/internal/tools"
)

// Setup is what the plugin needs before its first event.
type Setup struct {
	Unscored SessionPolicy `json:"unscored"`
	Reset    struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"reset"`
}

// NewSetup is the same for every session.
func NewSetup() Setup {
	s := Setup{Unscored: unscored()}
	s.Reset.Name, s.Reset.Description = ResetCommand, resetDescription
	return s
}

// Event is what the plugin reports of a session, or asks about it. shims/dsh-lead is the other side.
type Event struct {
	Kind string `json:"kind"`

	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
	// Confinable is set for a tool whose every call DSH puts in its sandbox.
	Confinable bool `json:"confinable"`
	ByReporter bool `json:"byReporter"`
	// Source is the kind of a message's source.
	Source   string        `json:"source"`
	Receipts []run.Receipt `json:"receipts"`
	Text     string        `json:"text"`
	// Reason is how a turn ended.
	Reason string `json:"reason"`
}

// The kinds of event, with the fields that each sets and is answered with.
const (
	EventOpen     = "open"     // the session has started or resumed
	EventAllow    = "allow"    // Tool, Args, Confinable and ByReporter: may this call run? Text is why not.
	EventCall     = "call"     // Tool and Args: one of troupe's tools is called
	EventEntered  = "entered"  // Source and Receipts: a message or a tool's result is in the context, on disk
	EventSaid     = "said"     // Text: the model has written a message that calls no tool
	EventStopping = "stopping" // the turn is about to end. Hold keeps it open.
	EventIdle     = "idle"     // Reason: no turn is running
	EventGoal     = "goal"     // the goal has changed
	EventReport   = "report"   // Text and Reason: the reporter has finished. Text is what the Lead reads, if anything.
	EventReset    = "reset"    // the user's command. Text is why it failed.
	EventBroken   = "broken"   // Text: the plugin in a host of the daemon's has given up
)

// Answer is the answer to an event.
type Answer struct {
	tools.Message
	IsError bool `json:"isError,omitempty"`
	Hold    bool `json:"hold,omitempty"`
}

// Command is a command to the plugin.
type Command struct {
	Session  string         `json:"session"`
	Kind     string         `json:"kind"`
	Policy   *SessionPolicy `json:"policy,omitempty"`
	Text     string         `json:"text,omitempty"`
	Receipts []run.Receipt  `json:"receipts,omitempty"`
	Rounds   int            `json:"rounds,omitempty"`
	Reporter *Reporter      `json:"reporter,omitempty"`
}

// The kinds of command, with the fields that each uses.
const (
	commandInspect      = "inspect"
	commandApply        = "apply"        // Policy
	commandPush         = "push"         // Text and Receipts: wake the Lead with a message
	commandNotify       = "notify"       // Text: show the user a notice, and wake nobody
	commandListReceipts = "listReceipts" // unless a step is running, withdraw what is pushed and unread, and list the receipts
	commandRelease      = "release"      // ask again whether to hold the turn
	commandStartGoal    = "startGoal"    // Text and Rounds
	commandResumeGoal   = "resumeGoal"   // Rounds, if set, is a new cap
	commandPauseGoal    = "pauseGoal"

	commandFindReporter    = "findReporter"
	commandStartReporter   = "startReporter"   // Reporter, and its first message in Text
	commandMessageReporter = "messageReporter" // Text
)

// SessionState is the session after a command.
type SessionState struct {
	Goal        *Goal `json:"goal"`
	Idle        bool  `json:"idle"`
	HasReporter bool  `json:"hasReporter"`
	// Listed is set if the receipts were listed, and Receipts are then all that the context has.
	Listed   bool          `json:"listed"`
	Receipts []run.Receipt `json:"receipts"`
}

// Executor carries out commands on one session.
type Executor func(ctx context.Context, command Command) (SessionState, error)

// Goal is DSH's goal for a session.
type Goal struct {
	ID         string `json:"id"`
	Phase      string `json:"phase"`
	Activation string `json:"activation"`
	Rounds     int    `json:"roundsStarted"`
	MaxRounds  int    `json:"maxGoalRounds"`
	Blocked    struct {
		Message string `json:"message"`
	} `json:"blockedReason"`
}

func (g *Goal) open() bool     { return g != nil && g.Phase != "complete" }
func (g *Goal) complete() bool { return g != nil && g.Phase == "complete" }
func (g *Goal) armed() bool    { return g != nil && g.Phase == "active" && g.Activation == "armed" }

// SessionPolicy is how a session's prompt, tools and permissions differ from plain DSH's.
type SessionPolicy struct {
	Prompt string `json:"prompt"`
	// Tools are troupe's. Those in Hidden, or outside Offered if that is set, are not shown, yet still answer.
	Tools   []Tool   `json:"tools"`
	Offered []string `json:"offered,omitempty"`
	Hidden  []string `json:"hidden,omitempty"`
	// HiddenSections are left out of DSH's prompt.
	HiddenSections []string `json:"hiddenSections,omitempty"`
	// Monitored has the plugin report events, and send EventAllow before every tool call.
	Monitored bool `json:"monitored"`
	// ReadOnly keeps the commands of the session and its sub-agents from changing the checkout.
	ReadOnly bool `json:"readOnly"`
	// Reporter is the session id of the reporter, which has no tools.
	Reporter string `json:"reporter,omitempty"`
}

// Tool is a tool as DSH registers it.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  map[string]any `json:"parameters"`
}

// Reporter is how to make the reporter, whose session id is in the SessionPolicy.
type Reporter struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
}
