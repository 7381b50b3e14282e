package engine

import (
	"cmp"
	"slices"

	"troupe/internal/config"
	"troupe/internal/run"
)

// maxEscalations is the limit that docs/reliability.md states.
const maxEscalations = 10

// needsWorktree names the option of a request that cannot do without a worktree, if it has one.
func needsWorktree(o run.Options) string {
	switch {
	case o.Check != "":
		return "a check"
	case o.Message != "":
		return "a commit message"
	case o.On != "" && o.On != run.Here:
		return "another machine"
	case o.Review != "" && o.Review != run.Off:
		return "a review"
	case o.TestsFirst != nil && *o.TestsFirst:
		return "writing the tests first"
	}
	return ""
}

// planLineup gives a worker's run the models that its options and the settings name. Place resolves them, and then settleLineup applies.
func (e *Engine) planLineup(cfg config.Config, s Spawn, r *run.Run) (err error) {
	if r.Kind != run.KindWorker {
		return nil
	}
	var before run.Lineup
	if p := s.Previous; p != nil {
		progress, err := e.progressOf(p.ID)
		if err != nil {
			return err
		}
		if before = *cmp.Or(progress.Lineup, &p.Lineup); s.Answers != "" {
			if r.Lineup = before; len(before.Models) > 0 {
				r.Model = before.Models[before.At]
			}
			return nil
		}
	}
	r.Lineup = run.Lineup{WritesTests: before.WritesTests, Tests: before.Tests}
	if r.Lineup.Models, err = escalationOf(cfg, r.Options); err != nil {
		return err
	}
	if s.Retry != "" && (s.ModelSpec == "" || s.ModelSpec == s.Previous.ModelSpec) { // it goes on with the model that had the work
		r.Lineup.At = min(before.At, max(len(r.Lineup.Models)-1, 0))
	}
	if spec := cmp.Or(r.Review, cfg.Review, run.Off); spec != run.Off && r.Merge != nil {
		if r.Lineup.Reviewer, err = run.ParseModel(spec); err != nil {
			return err
		}
	}
	return planTests(cfg, s, r)
}

// escalationOf leaves the first place for the run's own model.
func escalationOf(cfg config.Config, o run.Options) (models []run.Model, _ error) {
	specs := o.Escalate
	if len(specs) == 0 {
		specs = cfg.Escalate
	}
	switch {
	case len(specs) == 0 || slices.Equal(specs, []string{run.Off}):
		return nil, nil
	case len(specs) > maxEscalations:
		return nil, run.Errorf(run.InvalidRequest, "a run can escalate at most %d times; name fewer models", maxEscalations)
	}
	models = []run.Model{{}}
	for _, spec := range specs {
		model, err := run.ParseModel(spec)
		if err != nil {
			return nil, err
		}
		models = append(models, model)
	}
	return models, nil
}

// planTests lets the setting apply only where it can, and refuses a request that cannot be met.
func planTests(cfg config.Config, s Spawn, r *run.Run) error {
	asked, resumed := r.TestsFirst != nil && *r.TestsFirst, r.HasSession || s.Previous != nil
	switch {
	case r.TestsFirst != nil && !asked:
		r.Lineup.WritesTests, r.Lineup.Tests = false, nil
	case resumed && asked && s.Retry == "" && !r.Lineup.WritesTests && r.Lineup.Tests == nil:
		return run.Errorf(run.InvalidRequest, "the tests come first only for a new worker, which has seen no solution; start one, with `after` if it needs this one's work")
	case resumed:
	case asked && len(r.Checks()) == 0:
		return run.Errorf(run.InvalidRequest, "to see that the tests fail, troupe needs a check that runs them; give one, or set `check` in %s", config.ProjectFile)
	default:
		r.Lineup.WritesTests = asked || cfg.TestsFirst && len(r.Checks()) > 0
	}
	return nil
}

// settleLineup follows the resolving of the run's models. It leaves the run with the one that begins.
func settleLineup(s Spawn, r *run.Run) error {
	l := &r.Lineup
	if len(l.Models) == 0 || s.Answers != "" {
		return nil
	}
	l.Models[0] = r.Model
	for i := len(l.Models) - 1; i > 0 && r.Merge == nil; i-- {
		if !l.Repeats(i) {
			continue
		} else if len(r.Escalate) > 0 {
			return run.Errorf(run.InvalidRequest,
				"another try by %s would start from clean files, and so needs a worktree; allow one, or escalate to other models", l.Models[i])
		}
		l.Models = slices.Delete(l.Models, i, i+1)
	}
	l.At = min(l.At, len(l.Models)-1)
	r.Model = l.Models[l.At]
	return nil
}
