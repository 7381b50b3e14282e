package local

import (
	"context"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// compareModels notes whether a Lead has its workers' model. It is only advice, so a failure leaves it out.
func (e *Environment) compareModels(ctx context.Context, host dsh.Host, r *run.Run) {
	choice, err := worker.ParseChoice(e.cfg.Model)
	if err != nil {
		return
	}
	workers, err := choice.Resolve(ctx, host)
	if err != nil || workers.Provider != r.Model.Provider || workers.Name != r.Model.Name {
		return
	}
	r.Lead.WorkersModel = true
	stronger := strings.Replace(workers.Name, "flash", "pro", 1)
	models, _ := host.Models(ctx)
	for _, m := range models {
		if m.Provider == workers.Provider && m.Name == stronger && stronger != workers.Name {
			r.Lead.Stronger = m.Provider + "/" + m.Name
		}
	}
}
