// Package remote does a run's work on another machine. The daemon's end is a Fleet, and the node's is Serve.
// A node has only directories, sessions and checks: branches, records and decisions stay with the daemon.
package remote

import (
	"encoding/json"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/run"
)

// What a daemon asks of a node. Both are of one version, so nothing here need stay as it is.
const (
	hello        notice[greeting]                    = "hello"
	resolve      method[resolving, run.Spec]         = "resolve"
	ping         method[run.Model, dsh.Exchange]     = "ping"
	verify       method[checking, node.Verdict]      = "verify"
	list         method[api.None, []hostedWorker]    = "list"
	leave        method[api.None, api.None]          = "leave"
	exists       method[of[api.None], bool]          = "exists"
	setAside     method[of[string], string]          = "setAside"
	makeDir      method[of[making], provision]       = "make"
	load         method[of[local.Loading], api.None] = "load"
	provide      method[of[providing], provision]    = "provide"
	stage        method[of[local.Staging], staged]   = "stage"
	open         method[of[local.Opening], []string] = "open"
	steer        method[[]dsh.Message, api.None]     = "steer"
	jobs         method[api.None, []job]             = "jobs"
	closeSession method[api.None, api.None]          = "close"
	answer       notice[eventReply]                  = "reply"
)

// What a node asks of a daemon.
const (
	fetch    method[wanted, cluster.Object] = "fetch"
	copies   method[string, cluster.Object] = "copies"
	deliver  method[delivery, api.None]     = "deliver"
	happened notice[[]event]                = "events"
	activity notice[string]                 = "activity"
	note     notice[string]                 = "note"
)

type (
	provision = local.Provision
	staged    = local.Staged
)

// greeting opens each link. Origin is zero if the link needs no repository.
type greeting struct {
	local.Guest
	Origin git.Origin
}

// of is a call on a worker's directory.
type of[T any] struct {
	Worker local.Worker
	Args   T
}

// making and checking have the user's usual refs, by name.
type making struct {
	local.Making
	Refs map[string]string
}

type resolving struct {
	Spec  run.Spec
	Hints api.ModelHints
}

// providing and checking have the digest of the files from `copy`, which a node asks for only if it has others.
type (
	providing struct {
		Slot   int
		Copied string
	}
	checking struct {
		node.Verification
		Copied string
		Refs   map[string]string
	}
)

// hostedWorker has a directory on a node.
type hostedWorker struct{ Worker, Checkout string }

// wanted are commits that a node lacks, and some that it has.
type wanted struct{ Commits, Has []string }

// delivery is a worker's files, as a commit. Late names the worker, if its daemon has gone on without them.
type delivery struct {
	Commit, Late string
	Bundle       cluster.Object
}

// event has the fields of a dsh.Event that are no part of a host's JSON. ReplyTo is set if the session waits for one.
type event struct {
	dsh.Event
	Running []job
	Error   *failure
	ReplyTo int
}

type job struct {
	ID      string
	PID     int
	Command string
}

type eventReply struct {
	To     int
	Result json.RawMessage
	Error  *failure
}

// fitness is what a job needs of a node. A check needs no model.
type fitness struct {
	Models []run.Model
	// Setup is a setupKey, for a job that another machine could take instead.
	Setup string
}

func setupKey(r run.Run) string { return run.Digest(r.Project, r.Merge.Setup) }

func convert[From, To any](from []From, one func(From) To) (to []To) {
	for _, item := range from {
		to = append(to, one(item))
	}
	return to
}
