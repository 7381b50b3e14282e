package api

// SpawnAll admits several runs, or none of them.
const SpawnAll Method[SpawnAllRequest, []Started] = "spawnAll"

// SpawnAllRequest has the tasks in the order to admit them. A task's After may have the labels of those before it.
type SpawnAllRequest struct {
	RequestID string `json:"requestId"`
	Tasks     []Task `json:"tasks"`
	// DryRun refuses what a start would refuse, and starts nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// Task is one of several spawns. It needs no request id of its own.
type Task struct {
	SpawnRequest
	// Where starts a refusal that is this task's, such as "tasks.yaml:12".
	Where string `json:"where"`
}
