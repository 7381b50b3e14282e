package leads

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/directors"
	"troupe/internal/engine"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Teams answers the requests about teams.
type Teams struct{ *engine.Engine }

// Open starts a Lead, or gives the project's newest a message or its next run. One that is asking or has completed needs a message for that.
func (t Teams) Open(cl *directors.Client, ctx context.Context, req api.OpenTeamRequest) (opened api.OpenedTeam, err error) {
	if !req.Resume || req.Text != "" {
		if err := engine.ValidateText("message", req.Text); err != nil {
			return opened, err
		}
	}
	spawn := engine.Spawn{Origin: cl.Origin, Kind: run.KindLead, Lead: run.LeadSpec{Decide: req.Decide}}
	if req.Plan {
		spawn.Lead.Plan = run.PlanWanted
	}
	spawn.RequestID, spawn.Task, spawn.ModelSpec, spawn.TeamCheck = req.RequestID, req.Text, req.Model, req.Check
	started, err := t.StartedBy(req.RequestID)
	lead, needsRun := started.Run, errors.Is(err, store.ErrNotFound)
	if needsRun {
		if err := t.checkDecision(cl, ctx, req.Decide); err != nil {
			return opened, err
		}
	}
	if needsRun && req.Resume {
		lead, needsRun, err = t.join(cl, ctx, req)
		spawn.Previous = &lead
	}
	if needsRun {
		started, err = t.Spawn(ctx, spawn)
		lead = started.Run
	}
	env, _ := t.Environment(cl.Caller, cl.Project) // a Lead that is at work has its own settings
	return api.OpenedTeam{
		Session: lead.Session, Checked: lead.TeamCheck != "" || env.Config().Check != "", Model: lead.Model, Lead: lead.Lead,
	}, err
}

// checkDecision refuses a decision of the user's that could not be kept.
func (t Teams) checkDecision(cl *directors.Client, ctx context.Context, decision string) error {
	switch decision {
	case "", autoteam.Solo:
		return nil
	case autoteam.Team:
		obstacle, err := t.Obstacle(cl, ctx, api.None{})
		if obstacle != "" {
			return autoteam.NoTeam(obstacle)
		}
		return err
	}
	return run.Errorf(run.InvalidRequest, "the decision must be team or solo, not %.50q", decision)
}

// join finds the project's newest Lead, and gives it the message if it is at work.
func (t Teams) join(cl *directors.Client, ctx context.Context, req api.OpenTeamRequest) (lead run.Run, needsRun bool, err error) {
	for {
		changed := t.Changed.Next()
		lead, err = t.Store.NewestLead(cl.Project)
		_, unsent := t.Store.Steer(req.RequestID)
		controls := req.Plan && lead.Lead.Plan != run.PlanWanted || cmp.Or(req.Decide, lead.Lead.Decide) != lead.Lead.Decide
		switch {
		case errors.Is(err, store.ErrNotFound):
			return lead, false, run.Errorf(run.ResumeNotFound, "this project has had no team; start one with `troupe team OBJECTIVE`")
		case err != nil || unsent == nil:
			return lead, false, err
		case lead.State.Ended() || lead.State == run.Interrupted:
			if needsRun = req.Text != "" || lead.State != run.Completed && !lead.Asking(); controls && !needsRun {
				err = run.Errorf(run.InvalidRequest, "the Lead goes on only with a message; give one with --plan or --decide")
			}
			return lead, needsRun, err
		case controls || cmp.Or(req.Model, lead.ModelSpec) != lead.ModelSpec || cmp.Or(req.Check, lead.TeamCheck) != lead.TeamCheck:
			return lead, false, run.Errorf(run.InvalidRequest, "the team is at work; to change its model, check, --decide or --plan, stop it with Ctrl-C first")
		case req.Text == "":
			return lead, false, nil
		}
		if ending, err := t.endsAsking(lead); err != nil {
			return lead, false, err
		} else if !ending {
			sent, err := t.Send(ctx, cl.Caller, lead, api.SendRequest{RequestID: req.RequestID, Text: req.Text})
			if err != nil || sent.Delivery != api.Lost {
				return lead, false, err
			}
		}
		select { // the run is ending, so the message is for its next
		case <-changed:
		case <-ctx.Done():
			return lead, false, context.Cause(ctx)
		}
	}
}

// endsAsking is true of a live Lead that is about to end with a question, as one does that a crash caught asking.
func (t Teams) endsAsking(lead run.Run) (bool, error) {
	unread, unreadErr := t.Store.UnreadSteers(lead.ID)
	open, err := t.Store.OpenQuestions(lead.Session)
	return len(open) > 0 && len(unread) == 0, cmp.Or(unreadErr, err)
}

// Follow waits until there is something new to show of a Lead.
func (t Teams) Follow(_ *directors.Client, ctx context.Context, req api.FollowTeamRequest) (page api.TeamPage, err error) {
	for {
		changed, progressed := t.Changed.Next(), t.Progressed.Next()
		if page.Lead, err = t.Store.NewestOfSession(req.Session); err == nil {
			page.Entries, err = t.Store.WorkerEntries(page.Lead, req.After, engine.EntriesPerPage)
		}
		page.Asking = page.Lead.Asking() && len(page.Entries) < engine.EntriesPerPage
		switch lead := page.Lead; {
		case err != nil || len(page.Entries) > 0 || page.Asking != req.Asking:
			return page, err
		case lead.State == run.Interrupted:
			return page, run.Errorf(run.InvalidRequest, "the team was interrupted, and goes on by itself only with the DSH and provider "+
				"settings that it had; `troupe team --resume` goes on with these")
		case !lead.Unfinished() && !t.stillStopping(lead):
			page.Summary, err = t.summarize(lead)
			return page, err
		}
		if err := t.SaveUnsaved(page.Lead.ID); err != nil {
			return page, err
		}
		select {
		case <-changed:
		case <-progressed:
		case <-ctx.Done():
			return page, context.Cause(ctx)
		}
	}
}

// stillStopping is true of a killed Lead until its workers have stopped too.
func (t Teams) stillStopping(lead run.Run) bool {
	live, _ := t.Store.LiveOf(lead.DirectorName()) // the summary reports a broken store
	return lead.State == run.Killed && slices.ContainsFunc(live, func(r run.Run) bool { return r.State != run.Interrupted })
}

func (t Teams) summarize(lead run.Run) (*api.TeamSummary, error) {
	st := t.Store
	envelope, envelopeErr := st.Envelope(lead.ID)
	state, stateErr := st.TeamState(lead.DirectorName())
	runs, runsErr := st.RunsOf(lead.DirectorName())
	own, ownErr := st.SpentBy(lead.Worker)
	reporter, err := st.SpentBy(run.ReporterOf(lead.Session))
	if err := cmp.Or(envelopeErr, stateErr, runsErr, ownErr, err); err != nil {
		return nil, err
	}
	s := &api.TeamSummary{Error: envelope.Error, Formed: state.Formed, Lead: own, Reporter: reporter}
	s.Files = append(envelope.InPlace.Lines(), envelope.Notes...)
	for _, r := range runs {
		s.Workers = s.Workers.Plus(r.Usage)
		if err := t.addToSummary(s, r); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (t Teams) addToSummary(s *api.TeamSummary, r run.Run) error {
	name := "⟨" + r.Name() + "⟩"
	if r.Unfinished() {
		s.Left = append(s.Left, fmt.Sprintf("%s is %s", name, r.State))
		return nil
	}
	envelope, envelopeErr := t.Store.Envelope(r.ID)
	merges, err := t.Store.MergesOf(r.Worker)
	if envelope.Kept != "" && r.Next == "" {
		s.Left = append(s.Left, fmt.Sprintf("%s is not merged; its work is on %s", name, envelope.Kept))
	}
	for _, m := range merges {
		switch {
		case m.Run != r.ID:
		case m.State == store.Waiting:
			s.Left = append(s.Left, fmt.Sprintf("%s is merged on %s; `troupe land %s` lands it", name, r.Unlanded, run.ShortID(r.ID)))
		case m.State == store.Landed:
			s.Landed = append(s.Landed, fmt.Sprintf("%.8s %s %s", m.Commit, name, cmp.Or(envelope.Changed, &run.Files{})))
		}
	}
	return cmp.Or(envelopeErr, err)
}
