package directors

import (
	"context"
	"errors"
	"fmt"

	"troupe/internal/api"
	"troupe/internal/engine"
	"troupe/internal/run"
	"troupe/internal/store"
)

// SpawnAll admits all the tasks in one transaction, or none.
func (cl *Client) SpawnAll(ctx context.Context, req api.SpawnAllRequest) (started []api.Started, err error) {
	if req.RequestID == "" {
		return nil, errNoRequestID
	}
	for i := range req.Tasks {
		req.Tasks[i].RequestID = fmt.Sprintf("%s/%d", req.RequestID, i)
	}
	if started, err := cl.startedBy(req.Tasks); !errors.Is(err, store.ErrNotFound) {
		return started, err
	}
	batch, labelled := cl.reg.engine.NewBatch(), map[string]run.Run{}
	defer batch.Close()
	for _, task := range req.Tasks {
		r, err := cl.addTask(ctx, batch, task.SpawnRequest, labelled)
		if err != nil {
			return nil, refusalOf(task, err)
		}
		if task.Label != "" {
			labelled[task.Label] = r
		}
	}
	if req.DryRun {
		err = batch.Try()
	} else {
		started, err = batch.Admit(ctx)
	}
	if refusal, ok := errors.AsType[*store.Refusal](err); ok {
		err = refusalOf(req.Tasks[refusal.Index], err)
	}
	return started, err
}

func refusalOf(task api.Task, err error) error {
	return fmt.Errorf("%s: %w (no task was started)", task.Where, err)
}

func (cl *Client) startedBy(tasks []api.Task) (started []api.Started, _ error) {
	for _, task := range tasks {
		before, err := cl.reg.engine.StartedBy(task.RequestID)
		if err != nil {
			return nil, err
		}
		started = append(started, before)
	}
	return started, nil
}

func (cl *Client) addTask(ctx context.Context, batch *engine.Batch, req api.SpawnRequest, labelled map[string]run.Run) (run.Run, error) {
	if req.Answers != "" {
		return run.Run{}, run.Errorf(run.InvalidRequest, "an answer is not a task; give it by itself")
	}
	if err := validateSpawn(&req); err != nil {
		return run.Run{}, err
	}
	s := engine.Spawn{SpawnRequest: req, Origin: cl.Origin, Kind: run.KindWorker}
	if err := cl.resolve(&s, labelled); err != nil {
		return run.Run{}, err
	}
	return batch.Add(ctx, s)
}
