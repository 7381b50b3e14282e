// Package dsh finds DeepSeek Harness, starts it as a host for many sessions, and talks to it.
package dsh

import (
	"context"
	"encoding/json"
	"errors"

	"troupe/internal/run"
	"troupe/internal/secrets"
)

// ErrHostLost means that the host process ended, or had to be ended, while it was needed.
var ErrHostLost = errors.New("the DSH process was lost")

// Host runs agent sessions. It is all that the rest of troupe knows of DSH.
type Host interface {
	PID() int
	// TempDir goes when the host exits.
	TempDir() string
	// Tools names the tools that a session has unless its Prompt denies them.
	Tools() []string

	DefaultModel(ctx context.Context) (run.Model, error)
	// Describe fails with run.ModelNotFound for a model that the host cannot call.
	Describe(ctx context.Context, provider, model string) (run.ModelInfo, error)
	Models(ctx context.Context) ([]run.ModelInfo, error)
	// Ping sends the model a tiny request that belongs to no session.
	Ping(ctx context.Context, model run.Model) (Exchange, error)

	// SessionDir is the directory of a stored session.
	SessionDir(ctx context.Context, session string) (string, error)
	// Open opens a session, which the caller must hold alone and close.
	Open(o Opening) (Session, error)

	// MountLead starts auto-team's plugin in a host that was launched for a Lead, or changes who hears it. Act gives it an order.
	MountLead(ctx context.Context, setup any, onLeadEvent EventHandler) error
	Act(ctx context.Context, act, view any) error
}

// Session is an open conversation. Its calls end when the host answers or is lost.
type Session interface {
	// Messages has the ids of those that were in the context when the session opened.
	Messages() []string
	// Steer starts a turn with the messages, or adds them to the next step of the current one.
	Steer(messages ...Message) error
	// Ready fires when Events may have something.
	Ready() <-chan struct{}
	// Events takes what has happened since it was last called.
	Events() []Event
	// Jobs are the commands that DSH is running for the session.
	Jobs(ctx context.Context) ([]Job, error)
	// Close cancels the turn and drops unread messages. Afterwards the session is free, and Events has the rest.
	Close()
}

// Opening describes a session to create or resume.
type Opening struct {
	Session string    `json:"session"`
	Resume  bool      `json:"resume"`
	Dir     string    `json:"dir"`
	Model   run.Model `json:"model"`
	Bounds  Bounds    `json:"bounds"`
	Prompt  Prompt    `json:"prompt"`
	Tools   []Tool    `json:"tools"`
	// HoldTools makes tool calls wait for the reply to one EventHold.
	HoldTools bool `json:"holdTools"`
	// Steps asks for an EventStep between the steps of a turn.
	Steps     bool      `json:"steps"`
	FileLimit FileLimit `json:"fileLimit,omitzero"`
}

// FileLimit keeps a file of more than Bytes from some tools, which are told Refusal.
type FileLimit struct {
	Tools   []string `json:"tools"`
	Bytes   int      `json:"bytes"`
	Refusal string   `json:"refusal"`
}

// Bounds confine a session's commands and file tools.
type Bounds struct {
	Sandbox bool `json:"sandbox"`
	// Writable are canonical directories that exist.
	Writable []string `json:"writable"`
	// Prefix goes before a command, and confines it. ReadOnlyPrefix does for a Lead's that may not change the checkout.
	Prefix         []string `json:"prefix"`
	ReadOnlyPrefix []string `json:"readOnlyPrefix"`
	// ReadOnlyEnv is laid over Env for those commands.
	ReadOnlyEnv map[string]string `json:"readOnlyEnv,omitempty"`
	// Refusal is how a command words a write that the sandbox has refused.
	Refusal string `json:"refusal"`
	// Env is added to the host's environment, secret-looking names included.
	Env              map[string]string `json:"env"`
	DefaultTimeoutMs int64             `json:"defaultTimeoutMs"`
	MaxTimeoutMs     int64             `json:"maxTimeoutMs"`
	// Denial is what a file tool says of a refused write.
	Denial string `json:"denial"`
	// NoEscalation is what a call is told that asks for a wider sandbox.
	NoEscalation string `json:"noEscalation"`
	// Masks replace texts in all that enters the session, and Guard adds to them.
	Masks []secrets.Replacement `json:"masks,omitempty"`
	Guard Guard                 `json:"-"`
	// SpillDir, if set, is where the session finds its outputs that are too long for the context.
	SpillDir string `json:"spillDir,omitempty"`
}

// Prompt changes what a session's model is told. Texts replace DSH's by name, and an empty one drops it.
type Prompt struct {
	Sections    map[string]string     `json:"sections"`
	Contexts    map[string]string     `json:"contexts"`
	Tools       map[string]ToolChange `json:"tools"`
	DeniedTools []string              `json:"deniedTools"`
}

// ToolChange rewords one of DSH's tools. A nil parameter is dropped; another is merged into its schema.
type ToolChange struct {
	Description string                    `json:"description,omitempty"`
	Parameters  map[string]map[string]any `json:"parameters,omitempty"`
}

// Tool is a tool that troupe carries out, on an EventTool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}
