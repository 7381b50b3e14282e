package service

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/commitmsg"
	"troupe/internal/directors"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

// These keep a description within what a forge takes.
const (
	mostMerges = 200
	mostText   = 8 << 10
)

func (s *Service) landedOn(cl *directors.Client, _ context.Context, branch string) (landed api.Landed, _ error) {
	env, err := s.machine.Environment(cl.Caller, cl.Project)
	if err != nil {
		return landed, err // without the settings, a secret could go unmasked
	}
	merges, err := s.Engine.Store.LandedOn(cl.Project, branch, mostMerges)
	if err != nil {
		return landed, err
	}
	for _, m := range merges {
		r, err := s.Engine.Store.Run(m.Run)
		if err != nil {
			return landed, err
		}
		dialogue, err := s.dialogueOf(r, m)
		if err != nil {
			return landed, err
		}
		landed.From = cmp.Or(r.Merge.From, landed.From)
		relative := strings.NewReplacer(r.Worktree+"/", "", r.Worktree, ".", cl.Project+"/", "")
		text := func(text string) string {
			return render.Abridge(relative.Replace(env.Publishable(text)), mostText, "\n(cut)")
		}
		commit := m.AsLanded().Commit
		at := slices.IndexFunc(landed.Works, func(w api.LandedWork) bool { return w.Commit == commit }) // follow-ups share one
		if at < 0 {
			at, landed.Works = len(landed.Works), append(landed.Works, api.LandedWork{Commit: commit})
		}
		w := &landed.Works[at]
		if w.Subject, _, _ = strings.Cut(m.Message, "\n"); m.LandsAs != nil {
			w.Unsigned = cmp.Or(w.Unsigned, m.LandsAs.Unsigned)
		}
		for i, e := range dialogue {
			if e.Retry != "" && i > 0 { // its task is troupe's own words, or the brief again
				e.Task = ""
			}
			w.Turns = append(w.Turns, api.Turn{Brief: text(e.Task), Question: text(e.Question), Result: text(commitmsg.WithoutProposal(e.Result))})
		}
		for _, check := range m.Checks {
			if command := text(check.Command); m.Checked && !slices.Contains(w.Checks, command) {
				w.Checks = append(w.Checks, command)
			}
		}
		for _, note := range m.Notes {
			w.Notes = append(w.Notes, text(note))
		}
	}
	return landed, nil
}

// dialogueOf is what led to a merge since the worker's one before, which may have been dropped or have gone to another branch.
func (s *Service) dialogueOf(r run.Run, m store.Merge) ([]store.Exchange, error) {
	dialogue, err := s.Engine.Store.Dialogue(r)
	if err != nil {
		return nil, err
	}
	merges, err := s.Engine.Store.MergesOf(m.Worker)
	for _, earlier := range merges {
		if earlier.Seq < m.Seq {
			dialogue = dialogue[slices.IndexFunc(dialogue, func(e store.Exchange) bool { return e.ID == earlier.Run })+1:]
		}
	}
	return dialogue, err
}
