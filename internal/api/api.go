// Package api is the daemon's protocol: its methods, their types, and the lines that every door prints of them.
package api

import (
	"context"
	"errors"

	"troupe/internal/run"
)

// Version changes whenever a message does. Hello and Stop never change, so that any client can replace any daemon.
const Version = 2

// ErrStopping means that the daemon is going away. The client should try again on the next one.
var ErrStopping = errors.New("the daemon is stopping")

// Conn is a director's connection to the daemon, over the socket or inside it.
type Conn interface {
	Call(ctx context.Context, method string, params, result any) error
}

// Method is a request to the daemon, with the types of its parameters and its result.
type Method[P, R any] string

// Call makes the request.
func (m Method[P, R]) Call(ctx context.Context, conn Conn, params P) (result R, _ error) {
	err := conn.Call(ctx, string(m), params, &result)
	return result, err
}

// None is an empty parameter or result.
type None struct{}

// The requests about the connection and the daemon itself. All but Hello need the proof that it asks for.
const (
	Hello     Method[None, Greeting]     = "hello"
	Attach    Method[Attachment, None]   = "attach"
	Status    Method[None, DaemonStatus] = "status"
	BuildHash Method[None, string]       = "buildHash" // of the executable that the daemon runs
	Stop      Method[None, None]         = "stop"
)

// The requests of an attached client. Those that create something carry an id, so that repeating one is harmless.
const (
	Spawn Method[SpawnRequest, Started]   = "spawn"
	Send  Method[SendRequest, SendResult] = "send"
	Kill  Method[KillRequest, []Killed]   = "kill"
	Quit  Method[None, None]              = "quit" // kills the director's live runs
	Land  Method[LandRequest, Accepted]   = "land"
	Drop  Method[DropRequest, Accepted]   = "drop"

	Wait        Method[WaitRequest, Waited]      = "wait"
	Unread      Method[[]run.Receipt, []Outcome] = "unread" // but for those in transit
	Acknowledge Method[[]run.Receipt, None]      = "acknowledge"
	SaveResult  Method[string, string]           = "saveResult" // writes a run's outcome to a file, and names that

	List          Method[ListRequest, []Listed]       = "list"
	ListText      Method[ListTextRequest, [][]string] = "listText"
	Logs          Method[LogsRequest, LogsPage]       = "logs"
	Diff          Method[DiffRequest, Changes]        = "diff"
	WatchBoard    Method[string, Board]               = "board" // waits for another version than this
	WatchOverview Method[string, Overview]            = "overview"
	Usage         Method[UsageRequest, UsageReport]   = "usage"
	Models        Method[None, Catalog]               = "models"
	Warm          Method[None, None]                  = "warm" // boots DSH ahead of a spawn
	GC            Method[GCRequest, []Swept]          = "gc"

	OpenTeam   Method[OpenTeamRequest, OpenedTeam] = "team.open"
	FollowTeam Method[FollowTeamRequest, TeamPage] = "team.follow"

	GetTeamState  Method[None, TeamState]   = "team.state"
	SaveTeamState Method[TeamState, None]   = "team.saveState"
	GetTeamStatus Method[int64, TeamStatus] = "team.status"   // with the news since this time
	TeamObstacle  Method[None, string]      = "team.obstacle" // why no team can form here, or nothing
	SessionOwner  Method[string, string]    = "team.owner"    // why the user's DSH may not open this session, or nothing
)

// Greeting answers Hello.
type Greeting struct {
	Protocol int   `json:"protocol"`
	Build    Build `json:"build"`
	// Nonce names the file that the client must create in the proof directory.
	Nonce string `json:"nonce"`
}

// Build describes the executable that a daemon runs.
type Build struct {
	Path string `json:"path"`
	// Stamp changes whenever the file may have, and so mostly spares a client from hashing it.
	Stamp string `json:"stamp"`
	// Committed is the time of its commit, in RFC 3339, if the build recorded one.
	Committed string `json:"committed"`
	Modified  int64  `json:"modified"`
}

// Attachment says who is on a connection.
type Attachment struct {
	Caller Caller `json:"caller"`
	// Recover asks to set the director's interrupted runs going again.
	Recover bool `json:"recover"`
}

// Caller is a director, and the environment that its runs get.
type Caller struct {
	// Director is empty for the shell in Dir's project.
	Director string `json:"director,omitempty"`
	// Parked holds the director's lease while its user is in another session. Its runs can be adopted meanwhile.
	Parked bool `json:"parked,omitempty"`
	// Dir and CacheDir are canonical.
	Dir      string            `json:"dir"`
	CacheDir string            `json:"cacheDir"`
	Env      map[string]string `json:"env"`
}

// DaemonStatus describes a running daemon.
type DaemonStatus struct {
	PID   int          `json:"pid"`
	Hosts []HostStatus `json:"hosts"`
	// Runs counts those that are live.
	Runs int `json:"runs"`
	// Watchdog is the pid of the process that starts the next daemon after a crash, once the shell has had a run.
	Watchdog int `json:"watchdog,omitempty"`
}

// HostStatus describes a DSH process.
type HostStatus struct {
	PID int `json:"pid"`
}
