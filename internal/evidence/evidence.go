// Package evidence says what became of each task, and sums that up by project and model.
package evidence

import (
	"cmp"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Result is what became of a task. It is stored.
type Result string

// The results.
const (
	FirstTry  Result = "firstTry"
	Repaired  Result = "repaired"
	Escalated Result = "escalated"
	Held      Result = "held"
	Dropped   Result = "dropped"
	Failed    Result = "failed"
	Unchanged Result = "unchanged"
)

// Task is a brief, with the answers, retries and resumes that followed until it was completed.
type Task struct {
	Project string `json:"project"`
	// Model is the first that worked on it.
	Model  string    `json:"model"`
	Result Result    `json:"result"`
	Usage  run.Usage `json:"usage"`
	Ended  time.Time `json:"ended"`
}

// Step is one of a worker's runs.
type Step struct {
	Run      run.Run
	Envelope run.Envelope
	// Merged is set if it had work merged that is still there, and Dropped if it had some that was taken out again.
	Merged, Dropped bool
}

// Tasks are those of a worker with a worktree, from its runs in order. One that is still open, or that no model began, is left out.
func Tasks(steps []Step) (tasks []Task) {
	for len(steps) > 0 {
		count := 1 + slices.IndexFunc(steps, func(s Step) bool { return s.Run.State == run.Completed })
		if count == 0 {
			count = len(steps)
		}
		if task, ok := taskOf(steps[:count]); ok {
			tasks = append(tasks, task)
		}
		steps = steps[count:]
	}
	return tasks
}

func taskOf(steps []Step) (Task, bool) {
	last := steps[len(steps)-1].Run
	task := Task{Project: last.Project, Ended: last.Ended}
	var first run.Model
	var merged, dropped, repaired, escalated bool
	for _, s := range steps {
		task.Usage = task.Usage.Plus(s.Run.Usage)
		if s.Run.Usage.Tokens() > 0 {
			first = cmp.Or(first, s.model())
			escalated = escalated || s.Envelope.Escalated() || name(s.model()) != name(first)
		}
		merged, dropped, repaired = merged || s.Merged, dropped || s.Dropped, repaired || s.wasSentBack()
	}
	task.Model = name(first)
	switch {
	case last.Asking() && last.Held:
		task.Result = Held
	case last.Unfinished():
		return task, false
	case last.State == run.Killed, dropped && !merged:
		task.Result = Dropped
	case last.State != run.Completed:
		task.Result = Failed
	case !merged:
		task.Result = Unchanged
	case escalated:
		task.Result = Escalated
	case repaired:
		task.Result = Repaired
	default:
		task.Result = FirstTry
	}
	return task, task.Usage.Tokens() > 0
}

// model is the one that the run's work began with.
func (s Step) model() run.Model {
	for _, try := range s.Envelope.Tries {
		if try.Role == run.RoleWork {
			return try.Model
		}
	}
	return s.Run.Model
}

// wasSentBack reports whether the work fell short at some point. A question, an outage or a limit says nothing of the work.
func (s Step) wasSentBack() bool {
	e := s.Envelope
	shortcomings := []run.Code{run.CheckFailed, run.MergeConflict, run.GaveUp, run.Stuck}
	return e.Repairs > 0 || e.Held || e.Error != nil && slices.Contains(shortcomings, e.Error.Code)
}

func name(m run.Model) string { return m.Provider + "/" + m.Name }

// Sum has a row for each project and model, in the order of their names.
func Sum(tasks []Task) []api.Evidence {
	rows, index := []api.Evidence{}, map[[2]string]int{}
	for _, task := range tasks {
		key := [2]string{task.Project, task.Model}
		if _, seen := index[key]; !seen {
			index[key], rows = len(rows), append(rows, api.Evidence{Project: task.Project, Model: task.Model})
		}
		add(&rows[index[key]], task)
	}
	for i, row := range rows {
		if row.Merged() > 0 && row.Usage.Known() {
			rows[i].PerMerge = new(row.Usage.Money / run.Money(row.Merged()))
		}
	}
	slices.SortFunc(rows, func(a, b api.Evidence) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Model, b.Model))
	})
	return rows
}

func add(row *api.Evidence, task Task) {
	row.Usage = row.Usage.Plus(task.Usage)
	switch task.Result {
	case FirstTry:
		row.FirstTry++
	case Repaired:
		row.Repaired++
	case Escalated:
		row.Escalated++
	case Held:
		row.Held++
	case Dropped:
		row.Dropped++
	case Failed:
		row.Failed++
	case Unchanged:
		row.Unchanged++
	}
}
