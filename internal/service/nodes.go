package service

import (
	"context"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/directors"
	"troupe/internal/machines"
	"troupe/internal/run"
)

func (s *Service) listMachines(cl *directors.Client, ctx context.Context, req api.MachinesRequest) ([]api.Machine, error) {
	cfg, err := config.Load(string(s.machine.Home), "")
	if err != nil {
		return nil, run.AsError(err, run.InvalidRequest)
	}
	here := api.Machine{Name: run.Here, Platform: machines.Platform, Slots: cfg.Workers, State: api.MachinePresent}
	nodes, err := s.Machines.List(ctx, cfg, cl.Caller, req.Await)
	if err != nil {
		here.Problem = err.Error()
	}
	live, err := s.Engine.Store.Live()
	for _, r := range live {
		if r.Kind == run.KindWorker && r.State == run.Running && r.Machine == "" {
			here.Busy++
		}
	}
	return append([]api.Machine{here}, nodes...), err
}
