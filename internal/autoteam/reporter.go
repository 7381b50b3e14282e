package autoteam

import (
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// batchTime is how long ended runs are batched for the reporter, while other workers are still going.
	batchTime = 5 * time.Second
	// reportTime is the longest that a report holds up the goal's next round.
	reportTime = time.Minute
	maxReport  = 4000
)

func (l *Lead) ensureReporter() error {
	if view, err := l.command(Command{Kind: commandFindReporter}); err != nil || view.HasReporter {
		return err
	}
	_, err := l.command(Command{
		Kind: commandStartReporter, Reporter: &Reporter{l.settings.ReporterName, l.settings.ReporterProvider},
		Text: reporterBrief + "\n\nA team has just formed. Its objective: " + l.state.Objective,
	})
	if err == nil {
		l.awaitReport()
	}
	return err
}

func (l *Lead) awaitReport() {
	l.endReport()
	var limit *time.Timer
	limit = time.AfterFunc(reportTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.reporting == limit {
			l.endReport()
			_, _ = l.command(Command{Kind: commandRelease}) // it fails only if the session has gone
		}
	})
	l.reporting = limit
}

func (l *Lead) endReport() {
	if l.reporting != nil {
		l.reporting.Stop()
		l.reporting = nil
	}
}

func (l *Lead) startBatch() {
	if l.batch != nil {
		return
	}
	l.batch = time.AfterFunc(batchTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.batch = nil
		if l.ctx.Err() != nil {
			return
		}
		if status, err := l.status(); err == nil { // otherwise they wait for the next batch
			l.updateReporter(status, true)
		}
	})
}

// updateReporter tells the reporter which runs have ended, if that is due. A team goes on without reports, so a failure only postpones it.
func (l *Lead) updateReporter(status api.TeamStatus, due bool) {
	if !due || len(status.News) == 0 || l.reporting != nil || l.state.Halted || l.state.Decision != Team || status.OverBudget != "" {
		return
	}
	view, err := l.command(Command{Kind: commandFindReporter})
	if err != nil || !view.HasReporter || isOver(view, status) {
		return
	}
	facts := "Ended since your last update:\n" + strings.Join(status.News, "\n") + "\n\nNow: " + status.Board.Footer
	if _, err := l.command(Command{Kind: commandMessageReporter, Text: strings.Join(append([]string{facts}, status.Board.Panel...), "\n")}); err == nil {
		l.awaitReport()
		_ = l.update(func(s *api.TeamState) { s.ReportedMs = status.NewsMs }) // at worst it is reported twice
	}
}

// isOver is true once no report should follow the Lead's closing message.
func isOver(view SessionState, status api.TeamStatus) bool {
	return view.Goal.complete() && status.Board.Live == 0
}

// reported is what the Lead reads in place of DSH's notice that the reporter has finished. An empty text costs no request.
func (l *Lead) reported(e Event) (string, error) {
	l.endReport()
	l.startBatch()
	relay := reporterFailed
	if report := render.Cut(strings.TrimSpace(e.Text), maxReport); report != "" && e.Reason == "completed" {
		l.Log(run.EntryReport, report)
		l.reports = append(l.reports[max(0, len(l.reports)-2):], report)
		relay = passOn + render.Quote(report)
	}
	view, err := l.command(Command{Kind: commandInspect})
	if err != nil {
		return "", err
	}
	status, err := l.status()
	if l.state.Halted || isOver(view, status) {
		relay = ""
	}
	return relay, err
}
