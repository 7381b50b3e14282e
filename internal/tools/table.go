package tools

import (
	"context"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// The names of the tools that callers themselves use.
const (
	WaitTool = "dsh_wait"
	KillTool = "dsh_kill"
)

var (
	taskParam    = Param{Name: "task", Kind: Text, Required: true, Description: "The whole brief. The worker sees nothing of this conversation."}
	modelParam   = Param{Name: "model", Kind: Text, Description: "provider/model[:effort]. Leave out for the user's choice."}
	timeoutParam = Param{Name: "timeoutMs", Kind: Millis, Description: "Stop the run after this long. Leave out for the user's deadline."}
	resumeParam  = Param{Name: "resumeFromRunId", Kind: Text, Description: "Go on from this ended run, with all that its worker knows."}
	sessionParam = Param{Name: "resumeSessionId", Kind: Text, Description: "Go on in this DSH session."}
	runParam     = Param{Name: "runId", Kind: Text, Required: true, Description: "A run's id or label."}
)

func (c invocation) start(ctx context.Context) (api.Started, error) {
	return api.Spawn.Call(ctx, c.conn, c.request())
}

// request is that of the spawn and task tools.
func (c invocation) request() api.SpawnRequest {
	req := api.SpawnRequest{
		RequestID: c.RequestID, Task: arg[string](c, "task"), Hints: c.Hints,
		Resume: arg[string](c, "resumeFromRunId"), ResumeSession: arg[string](c, "resumeSessionId"),
		Options: run.Options{
			Label: arg[string](c, "label"), ModelSpec: arg[string](c, "model"), Timeout: arg[time.Duration](c, "timeoutMs"),
			Check: arg[string](c, "check"), TeamCheck: c.TeamCheck, After: arg[[]string](c, "after"), EditTests: arg[bool](c, "editTests"),
			Escalate: arg[[]string](c, "escalate"), Review: arg[string](c, "review"), Message: arg[string](c, "message"),
			Branch: arg[string](c, "branch"), Uncommitted: arg[bool](c, "uncommitted"), On: arg[string](c, "on"),
		},
	}
	if worktree, given := c.args["worktree"].(bool); given {
		req.Worktree = &worktree
	}
	if first, given := c.args["testsFirst"].(bool); given {
		req.TestsFirst = &first
	}
	return req
}

// All is every tool. Each description is paid for in every request of a director, so keep them short.
var All = []Tool{
	{
		Name:        "dsh_spawn",
		Description: "Start a DSH worker on a brief, and return at once. It can read, edit and run commands in the project.",
		Params: []Param{
			{Name: "task", Kind: Text, Required: true, Unless: resumeParam.Name, Description: taskParam.Description + " Leave out only to retry resumeFromRunId."},
			{Name: "label", Kind: Text, Description: "A short name for the worker."},
			{Name: "worktree", Kind: Flag, Description: "Work in its own git worktree, from the last commit plus merged work, and merge when done. Default with any check."},
			{Name: "check", Kind: Text, Description: "A shell command that must pass before the work merges."},
			{Name: "after", Kind: List, Description: "Runs to wait for. It starts from their work, and gets their results."},
			{Name: "editTests", Kind: Flag, Description: "The brief needs existing tests changed, as for a rename."},
			{Name: "message", Kind: Text, Description: "Commit message, if not the worker's."},
			{Name: "branch", Kind: Text, Description: "Land on this branch, made if new."},
			{Name: "uncommitted", Kind: Flag, Description: "Start from, and land in, the user's uncommitted files."},
			{Name: "escalate", Kind: List, Description: "Models that take over in turn if it fails."},
			{Name: "testsFirst", Kind: Flag, Description: "Another worker first writes failing tests."},
			{Name: "review", Kind: Text, Description: "A model that must approve the merge."},
			{Name: "on", Kind: Text, Description: "A machine that the user named."},
			modelParam,
			timeoutParam,
			resumeParam,
			sessionParam,
		},
		run: spawn,
	},
	{
		Name:        "dsh_answer",
		Description: "Answer a worker's question. It goes on as a new run.",
		Params: []Param{
			runParam.optional(),
			{Name: "label", Kind: Text, Description: "The asking worker. Given with runId, the new run's label."},
			{Name: "answer", Kind: Text},
			{Name: "accept", Kind: Flag, Description: "In place of answer: merge held work."},
		},
		run: answer,
	},
	{
		Name:        "dsh_send",
		Description: "Steer a running worker. `pending` means stored, and read at its next step: do not send it again.",
		Params:      []Param{runParam, {Name: "text", Kind: Text, Required: true}, {Name: "interrupt", Kind: Flag, Description: "Stop its current command."}},
		run:         send,
	},
	{
		Name:        WaitTool,
		Description: "Wait for a run's outcome, or without runId for your next one. Giving up leaves the run alone.",
		Params:      []Param{runParam.optional(), {Name: "waitMs", Kind: Millis, Description: "Default 30000; 0 only looks."}},
		ReadOnly:    true,
		run:         wait,
	},
	{
		Name:        "dsh_list",
		Description: "List your runs that are live, asking, unread or not yet landed. One marked owner=gone becomes yours when you name it.",
		ReadOnly:    true,
		run:         list,
	},
	{
		Name:        KillTool,
		Description: "Stop a run and all that it started. It can be resumed.",
		Params:      []Param{runParam},
		run:         kill,
	},
	{
		Name:        "dsh_diff",
		Description: "Show a run's changes, or without runId all that would land.",
		Params:      []Param{runParam.optional(), {Name: "path", Kind: Text, Description: "Only this file or directory."}, {Name: "page", Kind: Ordinal}},
		ReadOnly:    true,
		run:         diff,
	},
	{
		Name:        "dsh_drop",
		Description: "Take an ended worker's work back out of what would land.",
		Params:      []Param{runParam},
		run:         drop,
	},
	{
		Name:        "dsh_land",
		Description: "Bring your workers' merged work onto the user's branch and into their files.",
		Params:      []Param{{Name: "only", Kind: Text, Description: "Land just this run and those it waited for."}, {Name: "retire", Kind: Text, Description: "A run whose check no longer applies."}},
		run:         land,
	},
	{
		Name:        "dsh_task",
		Description: "Give a DSH worker one brief and wait for its outcome. For several workers, or to steer one, use dsh_spawn.",
		Params:      []Param{taskParam, modelParam, timeoutParam, resumeParam, sessionParam},
		Blocking:    true,
		run:         task,
	},
}
