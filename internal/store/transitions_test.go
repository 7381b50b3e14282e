package store

import (
	"errors"
	"testing"

	"troupe/internal/run"
)

func TestOnlyARunsCurrentAttemptCanWrite(t *testing.T) {
	s := fresh(t)
	first := start(t, s, admission("a"))
	must(t, s.AddSteer(Steer{ID: "s", RunID: "a"}))
	refused := func(when string) {
		t.Helper()
		_, advance := s.Advance(first, run.EventSubmit, Progress{})
		_, restart := s.Restart(first, false)
		for what, err := range map[string]error{
			"a transition": advance, "a restart": restart, "an envelope": s.End(first, completed), "an entry": s.Append(first, run.Entry{}),
			"a receipt": s.MarkSteerRead(first, "s"), "a session": s.MarkSession(first), "a merge": s.SaveIntegration(Integration{}, Taken{By: first}),
		} {
			if !errors.Is(err, ErrStale) {
				t.Errorf("%s %s: %v", what, when, err)
			}
		}
	}
	must(t, s.Interrupt(first))
	refused("after an interruption")
	r, err := s.Restart(first, true)
	if err != nil || r.Attempt != 2 || r.Phase != run.PhaseQueued {
		t.Fatalf("the next attempt is %+v, %v", r, err)
	}
	refused("beside the next attempt")
}

func TestTheStoreRefusesWhatTheTableLacks(t *testing.T) {
	s := fresh(t)
	r, err := s.Admit(admission("a"), run.EventEnqueue)
	must(t, err)
	_, advance := s.Advance(r.Current(), run.EventSubmit, Progress{})
	_, ending := s.Advance(r.Current(), run.EventFail, Progress{})
	if advance == nil || ending == nil || s.End(r.Current(), completed) == nil {
		t.Error("a queued run merged, completed, or ended without an envelope")
	}
	if r, _ := s.Run("a"); r.Phase != run.PhaseQueued {
		t.Errorf("the run is %s", r.Phase)
	}
}

func TestARefusedResumeLeavesTheInterruptedRunAlone(t *testing.T) {
	s := fresh(t)
	holder := admission("holder")
	holder.Run.Label = "taken"
	start(t, s, holder)
	must(t, s.Interrupt(start(t, s, admission("a"))))
	resume := admission("b")
	resume.Run.Session, resume.Run.Previous, resume.Run.Label = "session-a", "a", "taken"
	state := func() run.State {
		r, err := s.Run("a")
		must(t, err)
		return r.State
	}
	if _, err := s.Admit(resume, run.EventSchedule); !run.HasCode(err, run.LabelInUse) || state() != run.Interrupted {
		t.Fatalf("the refusal is %v, and the run is %s", err, state())
	}
	resume.Run.Label = ""
	if start(t, s, resume); state() != run.Killed {
		t.Errorf("once it is resumed the run is %s", state())
	}
}
