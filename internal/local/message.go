package local

import (
	"context"
	"strings"

	"troupe/internal/commitmsg"
	"troupe/internal/git"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// style is that of the commits under the work. A project without any has the plain one.
func (w *worktree) style(ctx context.Context) commitmsg.Style {
	recent, err := w.repo.Subjects(ctx, git.Heads+w.run.Merge.Onto, commitmsg.Sample)
	if err != nil { // a branch that only a landing makes
		recent, _ = w.repo.Subjects(ctx, w.record.Base, commitmsg.Sample)
	}
	for i, subject := range recent {
		recent[i] = w.Redact(subject)
	}
	return commitmsg.StyleOf(recent)
}

// describe gathers all that bears on the message of the worker's unlanded work. summary has this run's replies.
func (w *worktree) describe(ctx context.Context, summary string, files []string) (c commitmsg.Change, _ error) {
	last, err := w.Store.LastMerge(w.run.Worker)
	if err != nil || len(files) == 0 && (last.State != store.Waiting || last.Run == w.run.ID) {
		if last.State == store.Landed && last.Run != w.run.ID && w.run.Message != "" {
			w.report.Note("the message was not used: nothing has changed, and troupe does not reword what has landed")
		}
		return c, err
	}
	runs, err := w.Store.SaidBy(w.run)
	if err != nil {
		return c, err
	}
	if last.State == store.Waiting {
		c.Earlier = last.Message
	}
	for _, said := range runs {
		answers, tryTurn := said.Progress.Answers, said.Progress.TryTurn
		for i := 0; i < len(c.Runs) && tryTurn > 0; i++ { // another author has taken over
			c.Runs[i].Replies = nil
		}
		r := commitmsg.Run{Brief: w.Publishable(render.Cut(said.Task, 64<<10)), Given: said.Options.Message, Replies: answers[min(tryTurn, len(answers)):]}
		c.Briefs = append(c.Briefs, r.Brief)
		if subject, _, _ := strings.Cut(strings.TrimSpace(r.Given), "\n"); subject != "" && strings.Contains(c.Earlier, strings.TrimSpace(subject)) {
			c.EarlierGiven = true // a hook may have added to it
		}
		if said.ID == w.run.ID {
			r.Replies = strings.Split(summary, run.LaterReport)
		}
		if said.ID == last.Run { // it went on after its merge
			c.Runs, r.Replies = nil, r.Replies[max(0, len(r.Replies)-1):]
		}
		for i, reply := range r.Replies {
			r.Replies[i] = w.Publishable(reply)
		}
		if c.Runs = append(c.Runs, r); said.Phase.State() == run.Completed {
			c.Runs = nil
		}
	}
	c.Files, c.Style = files, w.style(ctx)
	return c, nil
}

// Publishable masks the known secrets in a text that may be pushed, and whatever has the form of one.
func (e *Environment) Publishable(text string) string {
	e.secrets().Learn(text, func([]string) []string { return nil })
	return e.Redact(text)
}
