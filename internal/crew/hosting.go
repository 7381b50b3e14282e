package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/leash"
	"troupe/internal/merge"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// What a Lead that the daemon hosts shares with the crew: it is no run, yet works under the same rules.

// HostedPrefix starts the name of a director that lives in the daemon, and so needs no lease.
const HostedPrefix = "team:"

// HostedSlot is a Lead's slot, which no worker has.
const HostedSlot = 0

// ReporterOf is the session id of a Lead's reporter. Since it can have no other, no crash makes a second one.
func ReporterOf(session string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(session+"/reporter")).String()
}

// Store is for state that is no run's, such as auto-team's.
func (cl *Client) Store() *store.Store { return cl.crew.store }

// Project is the client's git checkout, or else its directory.
func (cl *Client) Project() string { return cl.project }

// Place is where and on which DSH this client's sessions work.
func (cl *Client) Place() (worker.Place, error) { return cl.place(cl.project, cl.Dir) }

// Leash is a new leash, which the caller must end.
func (cl *Client) Leash(id string) *leash.Leash { return cl.crew.warden.New(id) }

// Host is the place's host, and the model that a spec means there.
func (cl *Client) Host(ctx context.Context, place worker.Place, spec string) (_ dsh.Host, _ run.Model, release func(), _ error) {
	choice, err := parseChoice(spec)
	if err := cmp.Or(err, place.Check(), place.Launch.CheckKey(choice.Provider)); err != nil {
		return nil, run.Model{}, nil, err
	}
	host, release, err := cl.crew.acquire(ctx, place)
	if err != nil {
		return nil, run.Model{}, nil, err
	}
	model, err := choice.resolve(ctx, host)
	if err != nil {
		release()
	}
	return host, model, release, err
}

// Meter counts an account's model requests against the day's budget and its provider's throttle, until ctx ends.
func (cl *Client) Meter(ctx context.Context, account Account) *Meter {
	account.check = cl.CheckDayBudget
	return cl.crew.newMeter(ctx, account)
}

// CheckDayBudget fails with run.BudgetExceeded if today's budget, as it is set now, is spent.
func (cl *Client) CheckDayBudget() error {
	cfg, err := config.Load(string(cl.crew.home), "")
	if err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	return cl.crew.checkDayBudget(cfg.Budget.Day)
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
	ran, err := cl.crew.runCommand(ctx, place, HostedSlot, check, place.Config.CommandLimit)
	if err != nil || ran.Failure == "" {
		return err
	}
	ran.Output = place.Launch.Redactor()(ran.Output)
	fault := merge.Fault{Code: run.CheckFailed, Command: store.Check{Command: check}, Ran: ran}
	return fault.Explain("%s, with the Lead's changes in your files")
}

// IsShell reports whether the client is a command of the user's, and no model's host.
func (cl *Client) IsShell() bool { return strings.HasPrefix(cl.Director, shellPrefix) }

// CheckText refuses a text for a model that is empty or over the limit.
func CheckText(what, text string) error { return checkText(what, text) }

// Signal wakes all who wait for it.
type Signal struct{ signal }

// Next closes at the next Fire. Take it before looking at what it guards.
func (s *Signal) Next() <-chan struct{} { return s.next() }

// Fire wakes the waiters.
func (s *Signal) Fire() { s.fire() }
