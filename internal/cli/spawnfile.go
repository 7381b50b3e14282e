package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/taskfile"
)

func (a *app) spawnFile(ctx context.Context, path string, dryRun bool) error {
	tasks, err := a.readTasks(ctx, path)
	if err != nil {
		return err
	}
	req := api.SpawnAllRequest{RequestID: uuid.NewString(), Tasks: tasks, DryRun: dryRun}
	if dryRun {
		if _, err = look(ctx, a, api.SpawnAll, req); err == nil {
			a.showOrder(tasks)
		}
		return err
	}
	started, err := call(ctx, a, api.SpawnAll, req)
	switch {
	case err != nil:
		return err
	case a.json:
		a.printJSON(started)
	default:
		for _, s := range started {
			a.print(s.Text())
		}
	}
	return nil
}

func (a *app) readTasks(ctx context.Context, path string) (tasks []api.Task, err error) {
	if path == "-" {
		text, err := a.text(ctx, path)
		if err != nil {
			return nil, err
		}
		return taskfile.Read("stdin", strings.NewReader(text))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "cannot read the tasks (%v); name a YAML file", err)
	}
	defer file.Close()
	return taskfile.Read(path, file)
}

// plannedTask is a line of a dry run. Tasks of one step can work at once.
type plannedTask struct {
	Step  int      `json:"step"`
	Label string   `json:"label,omitempty"`
	After []string `json:"after,omitempty"`
	Task  string   `json:"task"`
}

func (a *app) showOrder(tasks []api.Task) {
	var plan []plannedTask
	steps := map[string]int{}
	for _, task := range tasks {
		step := 1
		for _, name := range task.After {
			step = max(step, steps[name]+1)
		}
		if task.Label != "" {
			steps[task.Label] = step
		}
		plan = append(plan, plannedTask{step, task.Label, task.After, task.Task})
	}
	slices.SortStableFunc(plan, func(a, b plannedTask) int { return a.Step - b.Step })
	if a.json {
		a.printJSON(plan)
		return
	}
	t := table{{"STEP", "LABEL", "AFTER", "TASK"}}
	for _, p := range plan {
		t.add(fmt.Sprint(p.Step), orDash(p.Label), orDash(render.List(p.After)), render.Excerpt(p.Task, 80))
	}
	a.printTable(t)
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}

// look is call for a command that changes nothing, and so sets no interrupted run going.
func look[P, R any](ctx context.Context, a *app, method api.Method[P, R], params P) (result R, _ error) {
	conn, err := a.client()
	if err != nil {
		return result, err
	}
	conn.LeaveInterrupted = true
	return method.Call(ctx, conn, params)
}
