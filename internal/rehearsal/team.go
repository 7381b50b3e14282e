package rehearsal

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/daemon"
	"troupe/internal/hosted"
	"troupe/internal/scripted"
	"troupe/internal/store"
)

// RunTeam does what `troupe team` does, and calls onLine with each line of the Lead's log.
func (s *Instance) RunTeam(ctx context.Context, objective string, onLine func(store.LeadLine)) (hosted.Summary, error) {
	opened, err := daemon.Call(ctx, s.Client, daemon.OpenTeam, hosted.OpenRequest{RequestID: uuid.NewString(), Text: objective})
	for next := (hosted.FollowRequest{Session: opened.Session}); err == nil; {
		var page hosted.Page
		page, err = daemon.Call(ctx, s.Client, daemon.FollowTeam, next)
		for _, line := range page.Lines {
			onLine(line)
			next.After = line.Seq
		}
		if page.Summary != nil {
			return *page.Summary, err
		}
	}
	return hosted.Summary{}, err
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
