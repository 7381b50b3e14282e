package hosted

import (
	"cmp"
	"fmt"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/store"
)

// Summary is how a Lead ended, and what came of it.
type Summary struct {
	State string `json:"state"`
	// Team is set if one was ever formed.
	Team bool `json:"team"`
	// Landed has a line for each run whose work has landed, and Left one for each that still holds or needs something.
	Landed []string `json:"landed,omitempty"`
	Left   []string `json:"left,omitempty"`

	Lead     run.Usage `json:"lead"`
	Reporter run.Usage `json:"reporter"`
	Workers  run.Usage `json:"workers"`
}

func summarize(st *store.Store, session string) (*Summary, error) {
	director := crew.HostedPrefix + session
	row, err := st.Lead(session)
	if err == nil && row.State == Running {
		err = run.Errorf(run.InvalidRequest, "the team was interrupted, and goes on by itself only with the DSH and provider "+
			"settings that it had; `troupe team --resume` goes on with these")
	}
	standing, standingErr := st.Standing(director)
	runs, runsErr := st.RunsOf(director)
	s := &Summary{State: row.State, Team: standing.Formed}
	var leadErr, reporterErr error
	s.Lead, leadErr = st.SpentBy(spender(session))
	s.Reporter, reporterErr = st.SpentBy(crew.ReporterOf(session))
	if err := cmp.Or(err, standingErr, runsErr, leadErr, reporterErr); err != nil {
		return nil, err
	}
	for _, r := range runs {
		s.Workers = s.Workers.Plus(r.Usage)
		if err := s.add(st, r); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Summary) add(st *store.Store, r run.Run) error {
	name := "⟨" + r.Name() + "⟩"
	if r.Unfinished() {
		s.Left = append(s.Left, fmt.Sprintf("%s is %s", name, r.State))
		return nil
	}
	envelope, envelopeErr := st.Envelope(r.ID)
	merges, err := st.MergesOf(r.Worker)
	if envelope.Kept != "" && r.Next == "" {
		s.Left = append(s.Left, fmt.Sprintf("%s is not merged; its work is on %s", name, envelope.Kept))
	}
	for _, m := range merges {
		switch {
		case m.Run != r.ID:
		case m.Fate == store.Waiting:
			s.Left = append(s.Left, fmt.Sprintf("%s is merged on %s; `troupe land %s` lands it", name, r.Unlanded, run.ShortID(r.ID)))
		case m.Fate == store.Landed:
			s.Landed = append(s.Landed, fmt.Sprintf("%.8s %s %s", m.Commit, name, cmp.Or(envelope.Changed, &run.Files{})))
		}
	}
	return cmp.Or(envelopeErr, err)
}
