//go:build slow

package oldest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

type args = map[string]any

// teamLead forms a team, hears from the reporter, asks its user a question, has one worker make part.txt, and completes its goal.
func teamLead(r *rig.Rig) *rig.Actor {
	worker := r.Actor(scripted.Write("part.txt", "made\n"), scripted.Say("Made it."))
	reporter := r.Scripted(func(_ context.Context, req scripted.Request) scripted.Reply {
		return scripted.Say(fmt.Sprintf("Update %d.", req.Step()+1))
	})
	return r.Scripted(func(_ context.Context, req scripted.Request) scripted.Reply {
		called := func(tool string) bool {
			return slices.ContainsFunc(req.Messages, func(m scripted.Message) bool {
				return slices.ContainsFunc(m.Calls, func(c scripted.Call) bool { return c.Name == tool })
			})
		}
		var got struct{ Goal args }
		switch {
		case !called("auto_team_score"):
			return scripted.Tool("auto_team_score", args{
				"objective": "Build it " + reporter.Brief, "scope": 5, "parallelism": 5, "ambiguity": 5, "risk": 5, "expected_steps": 5,
			})
		case !req.Has("Update 1."):
			return scripted.Say("Waiting for the reporter.")
		case !called("ask_user"):
			return scripted.Tool("ask_user", args{"question": "Tabs or spaces?"})
		case !req.Has("Use tabs."):
			return scripted.Say("Waiting for the answer.")
		case !called("dsh_spawn"):
			return scripted.Tool("dsh_spawn", args{"task": worker.Brief, "label": "part"})
		case !req.Has("⟨part⟩ finished") || !req.Has("Update 2."):
			return scripted.Say("Waiting for the worker.")
		case !called("dsh_land"):
			return scripted.Tool("dsh_land", args{})
		case strings.Contains(req.LastResult(), `"phase":"complete"`):
		case json.Unmarshal([]byte(req.LastResult()), &got) == nil && got.Goal != nil:
			return scripted.Tool("update_goal", args{"goal_id": got.Goal["id"], "revision": got.Goal["revision"], "action": "complete"})
		case !called("get_goal"):
			return scripted.Tool("get_goal", args{})
		default:
			return scripted.Say("Refused: " + req.LastResult())
		}
		return scripted.Say("All done.")
	})
}

func TestATeam(t *testing.T) {
	r := rig.Own(t).OldestDSH()
	lead := teamLead(r)
	p := r.Command(rig.Binary, "team", "--check", "test -e part.txt", lead.Brief)
	answer, err := p.StdinPipe()
	rig.Must(t, err)
	team := r.Start(p)
	team.Out.Await("Tabs or spaces?")
	_, err = answer.Write([]byte("Use tabs.\n"))
	rig.Must(t, errors.Join(err, answer.Close()))
	team.Wait().Exits(0).Prints("decision  team", "Update 2.", "the goal is complete")
	rig.Equal(t, "the team's work", r.Read("part.txt"), "made\n")
}
