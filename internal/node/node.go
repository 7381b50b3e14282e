// Package node is the interface between the engine and a machine that does its work. No path, pid or file lock crosses it:
// runs, workers and sessions go by id, content by commit, and files by their names in the repository.
package node

import (
	"context"

	"troupe/internal/dsh"
	"troupe/internal/guard"
	"troupe/internal/run"
)

// Node runs one run's sessions and commands, in its director's environment.
type Node interface {
	// Acquire takes the worker's files for an attempt, until that is fenced. It waits while another attempt has them.
	Acquire(ctx context.Context, a run.Attempt, report Reporter) (Workspace, error)
	// Fence returns once nothing of the attempt can count: its session is closed, and its processes are gone.
	Fence(a run.Attempt)
	// Verify runs the setup and the checks on a commit, away from any worker's files. An error means that there is no verdict.
	Verify(ctx context.Context, v Verification, report Reporter) (Verdict, error)
	// Sweep removes the worktree of a worker, or of each of the project's if none is named, unless work would be lost.
	Sweep(ctx context.Context, worker string)
	// Spare counts the other machines that are free to check, and whose verdict would count.
	Spare(ctx context.Context, rules run.Rules) int
	// Ping sends the model a tiny request that belongs to no session, with a machine's key.
	Ping(ctx context.Context, machine string, model run.Model) (dsh.Exchange, error)
	// Copied changes whenever one of the files does that these globs of `copy` bring to a check.
	Copied(ctx context.Context, globs []string) (string, error)
	// Key is the same for two nodes on which a command would do the same.
	Key() string
}

// Reporter is told what a run is waiting for, and what its outcome should mention.
type Reporter interface {
	Activity(text string)
	Note(text string)
}

// Verification is a commit to check.
type Verification struct {
	Commit string
	// Base is the user's commit under it.
	Base   string
	Rules  run.Rules
	Checks []run.Check
	Slot   int
	// Elsewhere asks for another machine, and fails with ErrNoMachine without one. Such checks may run at once, from any goroutine.
	Elsewhere bool
	// Prefer picks among the other machines, unless it is nil. If it picks none, any will do, but not for Elsewhere.
	Prefer func(machine string) bool `json:"-"`
}

// Verdict is how that went. Fault is nil if all passed.
type Verdict struct {
	Fault *run.Fault
	// Counts has how many tests each check ran, up to the first that failed.
	Counts []guard.Count
	// Machine is where the checks ran. It is empty for the daemon's own.
	Machine string
}

// Workspace is a worker's files: a worktree, or the user's own. The methods from Prepare on are for a worktree only.
type Workspace interface {
	// Open opens the worker's session. The caller must close it before any other call.
	Open(ctx context.Context, spec SessionSpec) (Session, error)
	// Work says what has become of the run's files. changed are all those that are not merged.
	Work(ctx context.Context) (work run.Work, changed []string, _ error)

	// Prepare makes the worktree ready for the worker, on the slot's machine. If tip is set, it starts from that commit or brings it in.
	Prepare(ctx context.Context, tip string, slot Slot) (Briefing, error)
	// Commit puts the files on the worker's branch. confirmed are those that the worker says are right despite a conflict.
	Commit(ctx context.Context, summary string, confirmed []string) (Commit, error)
	// RunHooks has the user's git hooks judge the last Commit. They may change its files and message, or give it a Conflict.
	RunHooks(ctx context.Context, work Commit, slot int) (Commit, error)
	// Reset has the next Prepare start from clean files, with the work from base to head.
	Reset(ctx context.Context, base, head string) error
	// Diff is as much as fits of the patch between two commits, with its secrets masked.
	Diff(ctx context.Context, from, to string, limit int) (patch string, whole bool, _ error)
	// CatchUp merges a commit into the worktree, whose work must all be committed.
	CatchUp(ctx context.Context, tip string) (Briefing, error)
}

// Commit is a worker's unmerged work: the difference from Base to Head.
type Commit struct {
	Base, Head string
	// Message describes all of the worker's unlanded work. It is empty if neither that nor its message has changed.
	Message string
	// Alone describes only this part, if there is an earlier one.
	Alone string
	// Branch is the worker's own, which keeps Head.
	Branch string
	// Conflict is what a repair has left unresolved, or a hook refused. Refusal is why the work can never be merged.
	Conflict *run.Fault
	Refusal  *run.Error
	// Partial is set if the worker's machine was lost before it had sent all its files.
	Partial bool
}

// Briefing is what a worker must know of a worktree that has changed since it last saw it.
type Briefing struct {
	// Moved is set if newer work has come in, and Base is the commit that the worker's own is measured from.
	Moved bool
	Base  string
	// Before is the worker's commit from before that.
	Before string
	// Conflict is what the worker has to resolve, and Setup a setup that its own work may have broken.
	Conflict, Setup *run.Fault
	// Dropped is the commit of earlier work that was taken out.
	Dropped string
	// Remade is set if uncommitted files have gone with the directory.
	Remade bool
	// Trimmed is set if only its dependencies and builds have.
	Trimmed bool
	// Unseen are the user's uncommitted changes, which the worktree lacks.
	Unseen []string
	// Held is set if its last work was held.
	Held bool
}

// SessionSpec describes the session to open.
type SessionSpec struct {
	// Exists is set if the session is known to be stored. Otherwise it is resumed if it is, and else started.
	Exists bool
	// Tried is set if this attempt may have opened it already, over a link that was lost.
	Tried bool
	// Fresh counts how often the worker has left a session for a fresh one, which tells them apart.
	Fresh int
	// Aside names a session that is not one of the worker's own, such as a reviewer's.
	Aside string
	// Model is zero for a Lead from an older store.
	Model run.Model
	Role  run.Role
	// HasTests is set if tests were written before the work.
	HasTests bool
	Slot     int
	// Isolate asks for a host that no other run shares.
	Isolate bool
	// Tools are those that troupe carries out.
	Tools []dsh.Tool
	// Abort ends the run, if the node finds that it must not go on.
	Abort func(error) `json:"-"`
	// Plugin, for a Lead, connects auto-team's plugin before the session opens.
	Plugin Plugin `json:"-"`
}

// Plugin is given the means to command auto-team's plugin, and returns that one's setup and the handler of its events.
type Plugin func(command func(ctx context.Context, request, result any) error) (setup any, handle dsh.EventHandler)

// Session is an open conversation. The Text of its EventDenied is the line for the outcome.
type Session interface {
	// Messages has the ids of those that were in the context when the session opened.
	Messages() []string
	// Steer starts a turn with the messages, or adds them to the next step of the current one.
	Steer(messages ...dsh.Message) error
	// Jobs are the commands that are still running.
	Jobs() []dsh.Job
	// Ready fires when Events may have something.
	Ready() <-chan struct{}
	// Events takes what has happened since it was last called.
	Events() []dsh.Event
	// Close cancels the turn and ends the session's processes. Afterwards Events has the rest. It fails if any may be left.
	Close() error
}
