package service

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/directors"
	"troupe/internal/run"
)

func (s *Service) undo(cl *directors.Client, ctx context.Context, req api.UndoRequest) (api.Undone, error) {
	r, err := cl.Use(req.Run, run.InvalidRequest)
	if err != nil {
		return api.Undone{}, err
	}
	env, _ := s.machine.Environment(cl.Caller, cl.Project) // git needs no settings
	return env.Undo(ctx, r, req.Redo)
}
