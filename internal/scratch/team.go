package scratch

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// RunTeam does what `troupe team` does, and calls onLine with each line of the Lead's log.
func (s *Instance) RunTeam(ctx context.Context, objective string, onLine func(run.Entry)) (api.TeamSummary, error) {
	opened, err := api.OpenTeam.Call(ctx, s.Client, api.OpenTeamRequest{RequestID: uuid.NewString(), Text: objective})
	for next := (api.FollowTeamRequest{Session: opened.Session}); err == nil; {
		var page api.TeamPage
		page, err = api.FollowTeam.Call(ctx, s.Client, next)
		for _, line := range page.Entries {
			onLine(line)
			next.After = line.Seq
		}
		if page.Summary != nil {
			return *page.Summary, err
		}
	}
	return api.TeamSummary{}, err
}

// LandAndComplete is a scripted Lead's next reply once its workers are done. It ends with the closing text.
func LandAndComplete(r scripted.Request, closing string) scripted.Reply {
	type args = map[string]any
	switch {
	case !r.Has("landed "):
		return scripted.Tool("dsh_land", args{})
	case r.Has(`"phase":"complete"`):
		return scripted.Say(closing)
	case strings.HasPrefix(r.LastResult(), `{"goal"`):
		var got struct{ Goal args }
		_ = json.Unmarshal([]byte(r.LastResult()), &got) // otherwise DSH refuses the call
		return scripted.Tool("update_goal", args{"goal_id": got.Goal["id"], "revision": got.Goal["revision"], "action": "complete"})
	}
	return scripted.Tool("get_goal", args{})
}
