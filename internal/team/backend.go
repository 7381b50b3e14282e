package team

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/crew"
	"troupe/internal/director"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/tools"
)

// Backend is what a Lead needs of the daemon. A *daemon.Client is one.
type Backend interface {
	director.Desk
	Standing(ctx context.Context) (store.Standing, error)
	KeepStanding(ctx context.Context, standing store.Standing) error
	Survey(ctx context.Context, reportedMs int64) (Survey, error)
	// Obstacle says why no team can form in the Lead's directory, or nothing.
	Obstacle(ctx context.Context) (string, error)
}

// Survey is the status of a team's work.
type Survey struct {
	Board tools.Board `json:"board"`
	// News has a line for each run that has ended since the last report, the newest at NewsMs.
	News   []string `json:"news"`
	NewsMs int64    `json:"newsMs"`
	// Unfinished has a line for each reason why the goal is not complete.
	Unfinished []string `json:"unfinished"`
	// OverBudget explains that the day's budget is spent.
	OverBudget string `json:"overBudget"`
}

type local struct{ director.Local }

// LocalDesk is the Backend of a client in this process.
func LocalDesk(client *crew.Client) Backend { return local{director.Local{Client: client}} }

func (l local) Standing(context.Context) (store.Standing, error) {
	// The user's DSH lists workers' sessions with their own, and can go on in one.
	_, session, _ := strings.Cut(l.Client.Director, ":")
	if _, err := l.Client.Store().NewestOfSession(session); err == nil {
		return store.Standing{Decision: Solo, Goal: goalNone}, nil
	}
	return l.Client.Store().Standing(l.Client.Director)
}

func (l local) KeepStanding(_ context.Context, standing store.Standing) error {
	return l.Client.Store().KeepStanding(l.Client.Director, standing)
}

func (l local) Obstacle(ctx context.Context) (string, error) {
	if err := l.Client.CheckWorktrees(ctx); err != nil {
		return err.Error(), ctx.Err()
	}
	return "", nil
}

func (l local) Survey(ctx context.Context, reportedMs int64) (Survey, error) {
	board, boardErr := l.Watch(ctx, "")
	own, ownErr := l.Client.Own()
	ended, err := l.Client.Store().EndedAfter(l.Client.Director, reportedMs)
	if err := cmp.Or(boardErr, ownErr, err); err != nil {
		return Survey{}, err
	}
	s := Survey{Board: board}
	for _, r := range ended {
		envelope, err := l.Client.Store().Envelope(r.ID)
		if err != nil {
			return Survey{}, err
		}
		s.News, s.NewsMs = append(s.News, describeEnding(r, envelope)), r.Ended.UnixMilli()
	}
	for _, r := range own {
		if why := unfinished(r.Run); why != "" {
			s.Unfinished = append(s.Unfinished, "⟨"+r.Name()+"⟩ "+why)
		}
	}
	if needed, err := l.needsLanding(own); err != nil {
		return Survey{}, err
	} else if needed {
		s.Unfinished = append(s.Unfinished, "merged work has not landed: dsh_land it, or dsh_drop it")
	}
	if err := l.Client.CheckDayBudget(); run.HasCode(err, run.BudgetExceeded) {
		s.OverBudget = err.Error()
	}
	return s, nil
}

// needsLanding is true while merged work waits, unless landing is manual or has been refused since the last merge.
func (l local) needsLanding(own []crew.Listed) (bool, error) {
	var merged time.Time
	for _, r := range own {
		if r.Unlanded != "" && r.Ended.After(merged) {
			merged = r.Ended
		}
	}
	if merged.IsZero() {
		return false, nil
	}
	place, _ := l.Client.Place() // dsh_land reports broken settings
	since, err := l.Client.Store().EndedAfter(l.Client.Director, merged.UnixMilli())
	refused := slices.ContainsFunc(since, func(r run.Run) bool { return r.Chore == run.Land && r.State == run.Failed })
	return !place.Config.ManualLanding && !refused, err
}

func describeEnding(r run.Run, e run.Envelope) string {
	const enough = 400
	line := fmt.Sprintf("%s (%s): %q", r.Name(), r.State, run.Excerpt(e.Body(), enough))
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
