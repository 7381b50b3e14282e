package service

import (
	"context"
	"encoding/json"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/directors"
	"troupe/internal/evidence"
	"troupe/internal/run"
	"troupe/internal/store"
)

// A worker that needs nothing more stays in the overview for this long.
const settledShown = time.Hour

// watchOverview returns the overview once its version is not seen. Nothing is queued for a watcher, so a slow one delays nobody.
func (s *Service) watchOverview(_ *directors.Client, ctx context.Context, seen string) (api.Overview, error) {
	for {
		changed, progressed, now := s.Engine.Changed.Next(), s.Engine.Progressed.Next(), time.Now()
		overview, err := s.overview(now)
		if err != nil || overview.Version != seen {
			return overview, err
		}
		select {
		case <-changed:
		case <-progressed:
		case <-time.After(time.Until(now.Truncate(time.Minute).Add(time.Minute))): // the day ends, and settled workers leave
		case <-ctx.Done():
			return api.Overview{}, context.Cause(ctx)
		}
	}
}

func (s *Service) overview(now time.Time) (o api.Overview, _ error) {
	st := s.Engine.Store
	workers, err := st.Workers(now.Add(-settledShown))
	if err != nil {
		return o, err
	}
	o.Workers, o.Connected = s.Engine.Describe(workers), s.directors.Connected()
	if o.Unlanded, err = s.unlanded(workers); err != nil {
		return o, err
	}
	cfg, err := config.Load(string(s.machine.Home), "")
	if err != nil {
		o.SettingsError = err.Error()
	}
	if o.Day, err = s.today(now, cfg.Budget); err != nil {
		return o, err
	}
	content, err := json.Marshal(o)
	o.Version = run.Digest(string(content))
	return o, err
}

func (s *Service) unlanded(workers []run.Run) (all []api.Unlanded, _ error) {
	seen := map[string]bool{}
	for _, w := range workers {
		if w.Merge == nil || seen[w.Project] {
			continue
		}
		seen[w.Project] = true
		branches, err := s.Engine.Store.Unlanded(w.Project)
		if err != nil {
			return nil, err
		}
		for _, b := range branches {
			work := api.Unlanded{Onto: b.Target()}
			for _, m := range b.Merges {
				work.Merges = append(work.Merges, api.Merged{Run: m.Run, Worker: m.Worker, Name: m.Name})
			}
			all = append(all, work)
		}
	}
	return all, nil
}

func (s *Service) usage(_ *directors.Client, _ context.Context, req api.UsageRequest) (report api.UsageReport, _ error) {
	st, now := s.Engine.Store, time.Now()
	cfg, err := config.Load(string(s.machine.Home), "")
	if err != nil {
		return report, run.AsError(err, run.InvalidRequest)
	}
	if report.Day, err = s.today(now, cfg.Budget); err != nil {
		return report, err
	}
	first := store.Day(now.AddDate(0, 0, 1-req.Days))
	if report.Spending, err = st.SpendingSince(first); err != nil {
		return report, err
	}
	tasks, err := st.TasksSince(first)
	report.Evidence = evidence.Sum(tasks)
	return report, err
}

func (s *Service) today(now time.Time, budget config.Budget) (api.Day, error) {
	spent, err := s.Engine.Store.SpentOn(store.Day(now))
	return api.Day{Today: spent.Billed(), TodayUsage: spent, DayBudget: budget.Day, DayBudgetUSD: budget.DayUSD}, err
}
