package directors

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// maxItemText bounds what a summary has of a question or an error.
const maxItemText = 300

// Summarize covers every project: what is live, asking or not yet landed, what the shell has not read, and what has ended since.
func (cl *Client) Summarize(ctx context.Context, since time.Time) (api.Summary, error) {
	if err := cl.noticeLandings(ctx); err != nil {
		return api.Summary{}, err
	}
	runs, err := cl.reg.store.Recent(since)
	if err != nil {
		return api.Summary{}, err
	}
	return cl.summarize(runs, since, func(r run.Run) bool {
		if r.Unread() && run.IsShell(r.Director) {
			return true
		}
		// A label that has been used again since is a task that was given up or started afresh.
		return r.Kind.HasModel() && r.Ended.After(since) && !slices.ContainsFunc(runs, func(later run.Run) bool {
			return r.Label != "" && later.Label == r.Label && later.Director == r.Director && later.Created.After(r.Ended)
		})
	})
}

// noticeLandings finds, in every project, the work that the user has merged by hand.
func (cl *Client) noticeLandings(ctx context.Context) error {
	waiting, err := cl.reg.store.AllUnlanded()
	seen := map[string]bool{}
	for i := 0; i < len(waiting) && err == nil; i++ {
		if from := cl.Origin; !seen[waiting[i].Project] {
			from.Project, seen[waiting[i].Project] = waiting[i].Project, true
			_, _, err = cl.reg.engine.Unlanded(ctx, from)
		}
	}
	return err
}

// summary is one in the making.
type summary struct {
	api.Summary
	cl    *Client
	since time.Time
}

// summarize sorts the newest runs of workers. A run that has ended and left nothing to answer or land is there if it is news.
func (cl *Client) summarize(runs []run.Run, since time.Time, news func(run.Run) bool) (api.Summary, error) {
	s, dropped := summary{cl: cl, since: since}, map[string]bool{}
	for _, list := range []*[]api.Item{&s.NeedsYou, &s.Failed, &s.Killed, &s.Going, &s.ToLand, &s.Landed, &s.Done, &s.Notes} {
		*list = []api.Item{}
	}
	for _, r := range runs {
		dropped[r.Drop] = dropped[r.Drop] || r.State == run.Completed
	}
	for _, l := range cl.reg.engine.Describe(runs) {
		var err error
		if !l.State.Ended() {
			s.addLive(l)
		} else if l.Asking() || !dropped[l.ID] && news(l.Run) {
			err = s.addOutcome(l.Run)
		}
		if err == nil && l.Merge != nil {
			err = s.addMerged(l.Run, news(l.Run))
		}
		if err != nil {
			return s.Summary, err
		}
	}
	// A cause comes before what it brought down.
	follows := func(item api.Item) int { return map[run.Code]int{run.DependencyFailed: 1}[item.Code] }
	slices.SortStableFunc(s.Failed, func(a, b api.Item) int { return follows(a) - follows(b) })
	return s.Summary, nil
}

// item has a command if one is given, in which RUN stands for the run.
func (s *summary) item(r run.Run, text, command string) api.Item {
	return api.Item{RunID: r.ID, Name: r.Name(), Project: r.Project, Text: render.Excerpt(text, maxItemText), Command: s.command(r, command)}
}

func (s *summary) command(r run.Run, words string) string {
	switch words = strings.ReplaceAll(words, "RUN", run.ShortID(r.ID)); {
	case words == "":
		return ""
	case isGone(r.Project):
		return "troupe " + strings.ReplaceAll(words, run.ShortID(r.ID), r.ID)
	case r.Project != s.cl.Project:
		return fmt.Sprintf("cd %s && troupe %s", render.ShellWord(r.Project), words)
	}
	return "troupe " + words
}

func (s *summary) addLive(l api.Listed) {
	switch outage := s.cl.reg.engine.Outage(l.Run); {
	case l.State == run.Interrupted && !run.IsShell(l.Director):
		s.NeedsYou = append(s.NeedsYou, s.item(l.Run, "interrupted, and goes on when its director returns", ""))
	case l.State == run.Interrupted:
		item := s.item(l.Run, "interrupted, and goes on in a shell with the DSH and provider settings that it started with",
			"wait --all  # or, with other settings: troupe retry --failed")
		item.Together = item.Command
		s.NeedsYou = append(s.NeedsYou, item)
	case isRefused(l):
		item := s.item(l.Run, l.Activity, "retry --failed  # with a key that works, or after a top-up")
		item.Together = item.Command
		s.NeedsYou = append(s.NeedsYou, item)
	case outage != "":
		s.Going = append(s.Going, s.item(l.Run, fmt.Sprintf("%s %s is back: %s", api.PausedUntil, l.Model.Provider, outage), ""))
	default:
		s.Going = append(s.Going, s.item(l.Run, cmp.Or(l.Doing(), string(l.State)), ""))
	}
}

// isRefused is true of a run that stays in the queue because its provider refuses the account.
func isRefused(l api.Listed) bool { return l.NeedsDirector && len(l.WaitsFor) == 0 }

func (s *summary) addOutcome(r run.Run) error {
	envelope, err := s.cl.reg.store.Envelope(r.ID)
	switch {
	case err != nil:
		return err
	case r.Asking():
		s.addQuestion(r, envelope)
	case r.State == run.Killed:
		s.Killed = append(s.Killed, s.item(r, "", ""))
	case envelope.Error != nil:
		item := s.item(r, envelope.Error.Line(), map[run.Kind]string{run.KindWorker: "retry RUN", run.KindLead: "team --resume", run.KindLand: "land"}[r.Kind])
		if item.Code = envelope.Error.Code; r.Kind == run.KindWorker && run.IsShell(r.Director) {
			item.Together = s.command(r, "retry --failed")
		}
		switch item.Code { // a retry of the run itself would be refused, or go the same way
		case run.DependencyFailed:
			item.Command = s.command(s.cause(r), "retry RUN")
		case run.Stuck:
			item.Command, item.Together = s.command(r, "spawn --resume RUN HINT"), ""
		default:
		}
		s.Failed = append(s.Failed, item)
	case r.Kind.HasModel():
		if last, err := s.cl.reg.store.LastMerge(r.Worker); err != nil {
			return err
		} else if last.Seq == 0 {
			s.Done = append(s.Done, s.item(r, envelope.Result, ""))
		}
		notes := envelope.Notes
		for _, left := range envelope.LeftOut {
			notes = append(notes, left.Line(envelope.Worktree))
		}
		if len(notes) > 0 {
			s.Notes = append(s.Notes, s.item(r, strings.Join(notes, "; "), "wait RUN"))
		}
	}
	return nil
}

// cause is the run whose retry brings back one that ended for a dependency: the first on the way up that is still failed, or else itself.
func (s *summary) cause(r run.Run) run.Run {
	for seen := map[string]bool{}; !seen[r.ID]; {
		seen[r.ID] = true
		for _, id := range r.After {
			dependency, err := s.cl.reg.store.Run(id)
			if err == nil {
				dependency, err = s.cl.reg.store.NewestOfSession(dependency.Session)
			}
			if err == nil && (dependency.State == run.Failed || dependency.State == run.Killed) {
				r = dependency
				break
			}
		}
	}
	return r
}

func (s *summary) addQuestion(r run.Run, envelope run.Envelope) {
	s.cl.reg.mu.Lock()
	attended := s.cl.reg.attends(r.Director)
	s.cl.reg.mu.Unlock()
	switch {
	case attended:
		s.Going = append(s.Going, s.item(r, "waits for its director's answer", ""))
	case r.Kind == run.KindLead:
		s.NeedsYou = append(s.NeedsYou, s.item(r, "asks: "+envelope.Question, "team --resume"))
	case envelope.Held:
		s.NeedsYou = append(s.NeedsYou, s.item(r, "held: "+envelope.Question, "diff RUN  # then: troupe answer RUN --accept"))
	default:
		s.NeedsYou = append(s.NeedsYou, s.item(r, "asks: "+envelope.Question, "answer RUN TEXT"))
	}
}

// addMerged tells what has become of the work that a worker last had merged.
func (s *summary) addMerged(r run.Run, news bool) error {
	last, err := s.cl.reg.store.LastMerge(r.Worker)
	switch {
	case last.State == store.Waiting:
		item := s.item(r, "for "+r.Merge.Onto, "land RUN")
		if b, err := s.cl.reg.store.IntegrationNames(last.Integration); err == nil {
			item.Text = fmt.Sprintf("on %s, for %s", b.Branch, b.Target())
		}
		item.Together = item.Command
		s.ToLand = append(s.ToLand, item)
	case last.State == store.Landed && (news && r.State == run.Completed || time.UnixMilli(last.LandedAt).After(s.since)):
		s.Landed = append(s.Landed, s.item(r, "", ""))
	case last.State == store.Dropped && last.DroppedAs != "" && news && r.State == run.Completed:
		s.Failed = append(s.Failed, s.item(r, "its work was dropped, as "+last.DroppedAs, "wait RUN"))
	}
	return err
}
