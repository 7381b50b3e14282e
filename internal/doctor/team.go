package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/autoteam"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
)

const (
	teamTask = "Prove auto-team."
	// teamObjective is in the reporter's first message, and so selects its script.
	teamObjective = "One worker has written its file."
	workerBrief   = "Write the team's file."
	workersFile   = "by-worker"
	leadsFile     = "by-lead"
	workerReport  = "The worker has finished."
	// maxLeadSteps ends a script that a DSH keeps from getting on. It needs about ten.
	maxLeadSteps = 30
)

func proveTeam(ctx context.Context, s *scratch.Instance) error {
	s.Route(teamTask, leadScript)
	s.Route(workerBrief, scripted.Steps(scripted.Write(workersFile, "written\n"), scripted.Say("Written.")))
	s.Route(teamObjective, func(_ context.Context, r scripted.Request) scripted.Reply {
		if r.Has("(" + string(run.Completed) + ")") {
			return scripted.Say(workerReport)
		}
		return scripted.Say("The team has formed.")
	})
	var notes []string
	var last string
	reported := false
	summary, err := s.RunTeam(ctx, teamTask, func(line run.Entry) {
		if last = line.Text; line.Kind == run.EntryNote {
			notes = append(notes, line.Text)
		}
		reported = reported || line.Kind == run.EntryReport && line.Text == workerReport
	})
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(s.Caller.Dir, name))
		return err == nil
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w; the team's last line was: %s", context.Cause(ctx), render.Excerpt(last, 300))
	case err != nil:
		return err
	case summary.Error != nil:
		err = fmt.Errorf("the team did not complete: %w", summary.Error)
	case exists(leadsFile):
		err = errors.New("the Lead wrote a file itself")
	case !exists(workersFile):
		err = errors.New("the worker's file did not land")
	case !reported:
		err = errors.New("the reporter wrote no update on the worker's outcome")
	default:
		return nil
	}
	return errors.New(strings.Join(append([]string{err.Error()}, notes...), "\n"))
}

// leadScript completes the goal only in a round, which shows that DSH starts one.
func leadScript(_ context.Context, r scripted.Request) scripted.Reply {
	type args = map[string]any
	unexpected := func(what string) scripted.Reply {
		return scripted.Fail(http.StatusBadRequest, what+": "+render.Excerpt(r.Since(), 300))
	}
	switch {
	case r.Step() == 0:
		return scripted.Tool(autoteam.ScoreTool, args{
			"scope": 5, "parallelism": 5, "ambiguity": 5, "risk": 5, "expected_steps": 5, "objective": teamObjective,
		})
	case !r.Has(`"decision":"` + autoteam.Team + `"`):
		return unexpected("the score formed no team")
	case r.Step() == 1:
		reply := scripted.Tool("dsh_spawn", args{"label": "worker", "task": workerBrief})
		reply.Calls = append(append(reply.Calls, scripted.Write(leadsFile, "x").Calls...), scripted.Bash("touch "+leadsFile).Calls...)
		return reply
	case r.Has("⟩ failed: "):
		return unexpected("the team's worker failed")
	case !r.Has("<goal_round>") && r.Step() < maxLeadSteps:
		return scripted.Say("Waiting.")
	case r.Step() >= maxLeadSteps || strings.HasPrefix(r.Since(), "Error: "):
		return unexpected("the Lead could not land the work and complete its goal")
	}
	return scratch.LandAndComplete(r, "Done.")
}
