package crew

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/leash"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// What a Lead that the daemon hosts shares with the crew: it is no run, yet works under the same rules.

// HostedSlot is a Lead's slot, which no worker has.
const HostedSlot = 0

// ReporterOf is the session id of a Lead's reporter. Since it can have no other, no crash makes a second one.
func ReporterOf(session string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(session+"/reporter")).String()
}

// Confine returns a Lead's leash, which the caller must end, and its session's bounds.
func (cl *Client) Confine(place worker.Place, session string) (*leash.Leash, dsh.Bounds, error) {
	return place.Confine(cl.crew.leashes, session, HostedSlot)
}

// CheckWorktrees says why this client's workers could have no worktree.
func (cl *Client) CheckWorktrees(ctx context.Context) error {
	repo, err := cl.crew.openRepo(ctx, cl.Env, cl.project)
	if errors.Is(err, git.ErrNoRepository) {
		return fmt.Errorf("%s is not in a git repository, and a team's workers need worktrees; run `git init` and commit", cl.Dir)
	} else if err == nil {
		_, err = merge.NewPlan(ctx, repo, cl.Director)
	}
	return err
}

// Snapshot keeps the project's files as they are. It returns a command that brings one back, and those that it left out.
func (cl *Client) Snapshot(ctx context.Context) (restore string, omitted []string, _ error) {
	snapshots, err := cl.crew.snapshots(cl.Env, run.Run{ID: uuid.NewString(), Dir: cl.Dir, Created: time.Now()})
	if err == nil {
		omitted, err = snapshots.Before(ctx)
	}
	if err == nil {
		_, restore, err = snapshots.Diff(ctx, git.View{})
	}
	return restore, omitted, err
}

// CheckInPlace runs a check on the user's own files. It fails with run.CheckFailed if they do not pass.
func (cl *Client) CheckInPlace(ctx context.Context, place worker.Place, check string) error {
	ran, err := place.Run(ctx, cl.crew.leashes, HostedSlot, check, place.Config.CommandLimit)
	if err != nil || ran.Failure == "" {
		return err
	}
	fault := merge.Fault{Code: run.CheckFailed, Command: store.Check{Command: check}, Ran: merge.Ran(ran)}
	return fault.Explain("%s, with the Lead's changes in your files")
}
