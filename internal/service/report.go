package service

import (
	"context"
	"fmt"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/directors"
	"troupe/internal/socket"
	"troupe/internal/store"
)

func (s *Service) report(cl *directors.Client, ctx context.Context, since time.Time) (r api.Report, err error) {
	st, now := s.Engine.Store, time.Now()
	if r.Summary, err = cl.Summarize(ctx, since); err != nil {
		return r, err
	}
	if r.YesterdayUsage, err = st.SpentOn(store.Day(now.AddDate(0, 0, -1))); err != nil {
		return r, err
	}
	r.Yesterday = r.YesterdayUsage.Billed()
	flakes, err := st.Flakes(since)
	if err != nil {
		return r, err
	}
	r.Flakes, r.Warnings = append([]api.Flake{}, flakes...), []string{}
	cfg, err := config.Load(string(s.machine.Home), "")
	if err != nil {
		r.Warnings = append(r.Warnings, err.Error())
	}
	if r.Day, err = s.today(now, cfg.Budget); err != nil {
		return r, err
	}
	if crashes := socket.Crashes(s.machine.Home, since); len(crashes) > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("crashes of the daemon: %d, the last at %s; see %s",
			len(crashes), crashes[len(crashes)-1].Local().Format(time.DateTime), s.machine.Home.Join(socket.LogFile)))
	}
	if failure := s.notices.failure.Load(); failure != nil && cfg.Notify != "" {
		r.Warnings = append(r.Warnings, "your `notify` command last failed ("+*failure+"); try it in a shell")
	}
	return r, nil
}
