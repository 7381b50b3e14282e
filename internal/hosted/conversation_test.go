package hosted

import (
	"testing"

	"troupe/internal/dsh"
	"troupe/internal/team"
)

// DSH ends a turn as blocked when a plugin rejects a step, and when a goal's round has gone stale.
func TestABlockedTurnIsNoSuccessUnlessTheGoalIsComplete(t *testing.T) {
	for name, tc := range map[string]struct {
		reason       string
		goal, unread bool
		want         string
	}{
		"a whole turn":               {reason: "completed", want: Completed},
		"a blocked turn":             {reason: "blocked"},
		"a stale round":              {reason: "blocked", goal: true, want: Completed},
		"a message that was refused": {reason: "blocked", goal: true, unread: true},
	} {
		talk := conversation{lead: &lead{}, answer: "I will begin."}
		if tc.unread {
			talk.unread = map[string]bool{"id": true}
		}
		talk.turnEnded(dsh.Event{Reason: tc.reason})
		if end, err := talk.conclude(team.Rest{Done: true, Goal: tc.goal}); end.state != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("%s ends as %q, %v; want %q", name, end.state, err, tc.want)
		}
	}
}
