package demo

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"troupe/internal/autoteam"
	"troupe/internal/lazy"
	"troupe/internal/run"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
	"troupe/internal/teamview"
)

// Team has a Lead score a task and run three workers: one asks, and one is sent back by the check.
var Team = Demo{
	files: teamProject(), steps: []func(context.Context, *runner) error{lead, reviewLanded},
	next: `troupe team --check "make test" "port the parser to the new API"`,
}

func teamProject() map[string]string {
	files := maps.Clone(project)
	files[".troupe.yaml"] = "check: ./check\n"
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
	view := teamview.View{Color: s.Color}
	summary, err := s.instance.RunTeam(ctx, objective, func(line run.Entry) {
		if text := view.Line(line); text != "" && line.Kind != run.EntrySteer {
			s.write(text)
		}
	})
	if err != nil {
		return err
	}
	if summary.Error != nil {
		return fmt.Errorf("the team did not complete (%w); run `troupe doctor`", summary.Error)
	}
	s.write(view.Summary(summary))
	return nil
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
		reply = scripted.Tool(autoteam.ScoreTool, args{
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
	default:
		reply = scratch.LandAndComplete(r, "textkit now has slug and clip, tested and described in the README.")
	}
	if report := passOn().FindStringSubmatch(r.Since()); report != nil && len(reply.Calls) == 0 && !r.Has(`"phase":"complete"`) {
		reply.Text = report[1]
	}
	return reply
}

var (
	passOn = lazy.Regexp(`Pass it on.*\n  (.*)`)
	ended  = lazy.Regexp(`(?m)^(\w+) \((completed|need_input)\)`)
)

func reporterScript(_ context.Context, r scripted.Request) scripted.Reply {
	if r.Step() == 0 {
		return scripted.Say("A team has formed to add slug and clip.")
	}
	var sentences []string
	for _, run := range ended().FindAllStringSubmatch(r.Since(), -1) {
		sentences = append(sentences, run[1]+map[string]string{"completed": " is done.", "need_input": " had a question."}[run[2]])
	}
	return scripted.Say("So far: " + strings.Join(sentences, " "))
}
