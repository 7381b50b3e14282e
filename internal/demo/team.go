package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/daemon"
	"troupe/internal/hosted"
	"troupe/internal/rehearsal"
	"troupe/internal/scripted"
	"troupe/internal/team"
	"troupe/internal/teamview"
)

// Team has a Lead score a task and run three workers: one asks, and one is sent back by the check.
var Team = Play{
	files: teamProject(), steps: []func(context.Context, *runner) error{lead, reviewLanded},
	next: `troupe team --check "make test" "port the parser to the new API"`,
}

func teamProject() map[string]string {
	files := maps.Clone(project)
	files[".troupe.yaml"] = "check: ./check\nmodel: " + rehearsal.Model + "\n"
	return files
}

const objective = "Give textkit slug and clip, with tests and docs"

var executors = []struct {
	label, brief string
	script       scripted.Script
}{
	{"slug", "Add slug, which makes a title fit for a URL", steps(addSlugCarelessly)},
	{"clip", "Add clip, which shortens a text", steps(askThenAddClip)},
	{"docs", "Describe the helpers in the README", steps(listInReadme(clipLine+slugLine), say("The README lists the three helpers."))},
}

func lead(ctx context.Context, s *runner) error {
	s.script(objective, leadScript)
	s.script("You write progress updates", reporterScript)
	for _, e := range executors {
		s.script(e.brief, e.script)
	}
	s.heading("A Lead scores the task, finds it large, and runs a team until the goal is met.")
	s.command(ctx, fmt.Sprintf("troupe team %q", objective))
	opened, err := daemon.Call(ctx, s.instance.Client, daemon.OpenTeam, hosted.OpenRequest{RequestID: uuid.NewString(), Text: objective, Model: rehearsal.Model})
	view := teamview.View{Color: s.Color}
	for next := (hosted.FollowRequest{Session: opened.Session}); err == nil; {
		var page hosted.Page
		page, err = daemon.Call(ctx, s.instance.Client, daemon.FollowTeam, next)
		for _, line := range page.Lines {
			if text := view.Line(line); text != "" && line.Kind != hosted.LineUser {
				s.write(text)
			}
			next.After = line.Seq
		}
		if page.Summary == nil {
			continue
		}
		if page.Summary.State != hosted.Completed {
			return fmt.Errorf("the team ended as %s; run `troupe doctor`", page.Summary.State)
		}
		s.write(view.Summary(*page.Summary))
		break
	}
	return err
}

func reviewLanded(ctx context.Context, s *runner) error {
	s.heading("The checked work is on the branch.")
	if err := s.exec(ctx, "git", "log", "--oneline"); err != nil {
		return err
	}
	return s.exec(ctx, "./check")
}

// leadScript goes by what the Lead has been told, since outcomes and reports come in any order.
func leadScript(_ context.Context, r scripted.Request) scripted.Reply {
	type args = map[string]any
	var reply scripted.Reply
	switch finished := r.Count("⟩ finished: "); {
	case r.Step() == 0:
		reply = read("README.md")
	case r.Step() == 1:
		reply = scripted.Tool(team.ScoreTool, args{
			"scope": 4, "parallelism": 5, "ambiguity": 2, "risk": 2, "expected_steps": 4, "objective": "textkit has slug and clip, tested and described",
		})
	case r.Step() == 2:
		reply.Text = "This is three separate parts, so each gets a worker."
		for _, e := range executors {
			reply.Calls = append(reply.Calls, scripted.Call{Name: "dsh_spawn", Args: args{"label": e.label, "task": e.brief}})
		}
	case r.Has("⟩ failed: ") || r.Has("Error: "):
		return scripted.Fail(400, "the demo has left its script: "+r.Since())
	case r.Has("⟨clip⟩ asks") && !r.Has("answered "):
		reply = scripted.Tool("dsh_answer", args{"label": "clip", "answer": "Yes, end it with three dots"})
		reply.Text = "Yes: a clipped text should end with three dots."
	case finished < len(executors):
		reply.Text = "Waiting for the workers."
	case !r.Has("landed "):
		reply = scripted.Tool("dsh_land", args{})
	case r.Has(`"phase":"complete"`):
		reply.Text = "textkit now has slug and clip, tested and described in the README."
	case strings.HasPrefix(r.LastResult(), `{"goal"`):
		var got struct{ Goal args }
		_ = json.Unmarshal([]byte(r.LastResult()), &got) // otherwise DSH refuses the call
		reply = scripted.Tool("update_goal", args{"goal_id": got.Goal["id"], "revision": got.Goal["revision"], "action": "complete"})
	default:
		reply = scripted.Tool("get_goal", args{})
	}
	if report := passOn.FindStringSubmatch(r.Since()); report != nil && len(reply.Calls) == 0 && !r.Has(`"phase":"complete"`) {
		reply.Text = report[1]
	}
	return reply
}

var (
	passOn = regexp.MustCompile(`Pass it on.*\n  (.*)`)
	ended  = regexp.MustCompile(`(?m)^(\w+) \((completed|need_input)\)`)
)

func reporterScript(_ context.Context, r scripted.Request) scripted.Reply {
	if r.Step() == 0 {
		return scripted.Say("A team has formed to add slug and clip.")
	}
	var sentences []string
	for _, run := range ended.FindAllStringSubmatch(r.Since(), -1) {
		sentences = append(sentences, run[1]+map[string]string{"completed": " is done.", "need_input": " had a question."}[run[2]])
	}
	return scripted.Say("So far: " + strings.Join(sentences, " "))
}
