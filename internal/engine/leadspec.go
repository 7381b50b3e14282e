package engine

import (
	"cmp"

	"troupe/internal/run"
)

// leadSpec is what the user has chosen for a Lead's run. An approval is stored with the run that its answer starts, so no crash parts them.
func (e *Engine) leadSpec(s Spawn) (run.LeadSpec, error) {
	p := s.Previous
	if p == nil || p.Kind != run.KindLead {
		return s.Lead, nil
	}
	open, err := e.Store.OpenQuestions(p.Session)
	unread, unreadErr := e.Store.UnreadSteers(p.ID)
	answer := ""
	if len(open) > 0 && open[len(open)-1].Kind == run.EntryPlan {
		answer = s.Task
		for _, steer := range unread { // a plan stays open until the Lead has read what sent it back
			if !run.Approves(steer.Text) {
				answer = steer.Text
			}
		}
	}
	return p.Lead.Next(p.State == run.Completed, s.Lead, answer), cmp.Or(err, unreadErr)
}
