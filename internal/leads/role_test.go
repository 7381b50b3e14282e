package leads

import (
	"testing"

	"troupe/internal/agent"
	"troupe/internal/autoteam"
	"troupe/internal/dsh"
)

// DSH ends a turn as blocked when a plugin rejects a step, and when a goal's round has gone stale.
func TestABlockedTurnIsNoSuccessUnlessTheGoalIsComplete(t *testing.T) {
	blocked := agent.Turn{Answer: "I will begin.", Err: dsh.Event{Reason: "blocked"}.TurnError()}
	for name, tc := range map[string]struct {
		last      agent.Turn
		idle      autoteam.Idle
		completes bool
	}{
		"a whole turn":   {agent.Turn{Answer: "Done."}, autoteam.Idle{Done: true}, true},
		"no answer":      {agent.Turn{}, autoteam.Idle{Done: true}, false},
		"a blocked turn": {blocked, autoteam.Idle{Done: true}, false},
		"a stale round":  {blocked, autoteam.Idle{Done: true, Goal: true}, true},
		"an open goal":   {agent.Turn{Answer: "Done."}, autoteam.Idle{Goal: true}, false},
	} {
		if err := verdict(tc.idle, tc.last); (err == nil) != tc.completes {
			t.Errorf("%s ends in %v", name, err)
		}
	}
}
