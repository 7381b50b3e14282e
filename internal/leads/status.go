package leads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/directors"
	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// What auto-team's policy asks of the daemon, wherever it runs.

// State is what auto-team remembers of the director.
func (t Teams) State(cl *directors.Client, _ context.Context, _ api.None) (api.TeamState, error) {
	// The user's DSH lists workers' sessions with their own, and can go on in one.
	_, session, _ := strings.Cut(cl.Caller.Director, ":")
	if r, err := t.Store.NewestOfSession(session); err == nil && r.Kind == run.KindWorker {
		return api.TeamState{Decision: autoteam.Solo, Goal: autoteam.GoalNone}, nil
	}
	return t.Store.TeamState(cl.Caller.Director)
}

// SaveState replaces it.
func (t Teams) SaveState(cl *directors.Client, _ context.Context, state api.TeamState) (api.None, error) {
	return api.None{}, t.Store.SaveTeamState(cl.Caller.Director, state)
}

// Obstacle says why no team can form in the director's directory, or nothing.
func (t Teams) Obstacle(cl *directors.Client, ctx context.Context, _ api.None) (string, error) {
	env, _ := t.Environment(cl.Caller, cl.Project) // git needs no settings
	checkout, err := env.Checkout(ctx)
	if errors.Is(err, git.ErrNoRepository) {
		return cl.Caller.Dir + " is not in a git repository, and a team's workers need worktrees; run `git init` and commit", nil
	} else if err == nil {
		_, err = checkout.NewSpec(ctx, cl.Caller.Director)
	}
	if err != nil {
		return err.Error(), ctx.Err()
	}
	return "", nil
}

// Status is how the director's work stands, with the news since a time.
func (t Teams) Status(cl *directors.Client, ctx context.Context, reportedMs int64) (s api.TeamStatus, _ error) {
	director := cl.Caller.Director
	board, boardErr := cl.WatchBoard(ctx, "")
	own, ownErr := t.Store.ActiveOf(director)
	ended, err := t.Store.EndedAfter(director, reportedMs)
	if err := cmp.Or(boardErr, ownErr, err); err != nil {
		return s, err
	}
	s.Board = board
	for _, r := range ended {
		envelope, err := t.Store.Envelope(r.ID)
		if err != nil {
			return s, err
		}
		s.News, s.NewsMs = append(s.News, news(r, envelope)), r.Ended.UnixMilli()
	}
	var merged time.Time
	for _, r := range own {
		if why := unfinished(r); why != "" {
			s.Unfinished = append(s.Unfinished, "⟨"+r.Name()+"⟩ "+why)
		}
		if r.Unlanded != "" && r.Ended.After(merged) {
			merged = r.Ended
		}
	}
	env, broken := t.Environment(cl.Caller, cl.Project) // a spawn or a landing reports broken settings
	if err := t.CheckDayBudget(env); broken == nil && run.HasCode(err, run.BudgetExceeded) {
		s.OverBudget = err.Error()
	}
	if merged.IsZero() || env.Config().ManualLanding {
		return s, nil
	}
	// Merged work must land, unless a landing has been refused since the last merge.
	since, err := t.Store.EndedAfter(director, merged.UnixMilli())
	if !slices.ContainsFunc(since, func(r run.Run) bool { return r.Kind == run.KindLand && r.State == run.Failed }) {
		s.Unfinished = append(s.Unfinished, "merged work has not landed: dsh_land it, or dsh_drop it")
	}
	return s, err
}

func news(r run.Run, e run.Envelope) string {
	const enough = 400
	line := fmt.Sprintf("%s (%s): %q", r.Name(), r.State, render.Excerpt(e.Body(), enough))
	if r.Unlanded != "" {
		line += "; merged, not yet landed"
	}
	return line
}

func unfinished(r run.Run) string {
	switch {
	case r.Asking():
		return "has an open question: dsh_answer it, or dsh_kill it"
	case r.State == run.Interrupted:
		return "is interrupted: resume it, or dsh_kill it"
	case !r.State.Ended():
		return fmt.Sprintf("is %s: end your turn to wait for it, or dsh_kill it", r.State)
	case !r.Read:
		return "has an outcome that you have not read: end your turn to get it"
	}
	return ""
}

// SessionOwner says why the user's DSH may not open a stored session, or nothing. A second writer would corrupt it for good,
// and DSH keeps a session open until it exits, so it is refused also while troupe may yet go on in it.
// A worker that has ended in place is left to the user, whose own session it may have been.
func (t Teams) SessionOwner(_ *directors.Client, _ context.Context, session string) (string, error) {
	const why = ", and a second writer would corrupt it. You can read it here; "
	switch r, err := t.Store.NewestOfSession(session); {
	case errors.Is(err, store.ErrNotFound):
		return "", nil
	case r.Kind == run.KindLead:
		return "this session is the Lead of `troupe team`" + why + "`troupe team --resume` in " + r.Dir + " reaches it", nil
	case err != nil || !r.Unfinished() && r.Merge == nil:
		return "", err
	default:
		return fmt.Sprintf("this session is a troupe worker's%sits director or the troupe command reaches it as %s", why, run.ShortID(r.ID)), nil
	}
}
