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
	"troupe/internal/store"
)

// These keep a description within what a forge takes.
const (
	mostMerges = 200
	mostText   = 8 << 10
)

func (s *Service) branches(cl *directors.Client, ctx context.Context, req api.BranchesRequest) (branches []api.Branch, err error) {
	if len(req.Names) == 0 {
		if req.Names, err = cl.ToPush(ctx, req.Run); err != nil {
			return nil, err
		}
	}
	env, err := s.machine.Environment(cl.Caller, cl.Project)
	if err != nil {
		return nil, err // without the settings, a secret could go unmasked
	}
	unlanded, err := s.Engine.Store.Unlanded(cl.Project)
	if err != nil {
		return nil, err
	}
	for _, name := range req.Names {
		b := api.Branch{Project: cl.Project, Name: name}
		if i := slices.IndexFunc(unlanded, func(waiting store.Integration) bool { return waiting.Onto == name }); i >= 0 {
			b.Waiting = unlanded[i].Branch
		}
		if err := s.addLanded(&b, env.Publishable); err != nil {
			return nil, err
		}
		branches = append(branches, b)
	}
	return branches, nil
}

func (s *Service) addLanded(b *api.Branch, mask func(string) string) error {
	merges, err := s.Engine.Store.LandedOn(b.Project, b.Name, mostMerges)
	if err != nil {
		return err
	}
	told := map[string]bool{}
	for _, m := range merges {
		r, err := s.Engine.Store.Run(m.Run)
		if err != nil {
			return err
		}
		dialogue, err := s.Engine.Store.Dialogue(r)
		if err != nil {
			return err
		}
		b.From = cmp.Or(r.Merge.From, b.From)
		relative := strings.NewReplacer(r.Worktree+"/", "", r.Worktree, ".", b.Project+"/", "")
		text := func(text string) string { return render.Abridge(relative.Replace(mask(text)), mostText, "\n(cut)") }
		commit := m.AsLanded().Commit
		at := slices.IndexFunc(b.Landed, func(w api.LandedWork) bool { return w.Commit == commit }) // follow-ups share one
		if at < 0 {
			at, b.Landed = len(b.Landed), append(b.Landed, api.LandedWork{Commit: commit})
		}
		w := &b.Landed[at]
		subject, _, _ := strings.Cut(m.Message, "\n")
		w.Subject = text(subject)
		for _, e := range dialogue {
			if !told[e.ID] {
				told[e.ID] = true
				w.Turns = append(w.Turns, api.Turn{Brief: text(e.Task), Question: text(e.Question), Result: text(commitmsg.WithoutProposal(e.Result))})
			}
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
	return nil
}
