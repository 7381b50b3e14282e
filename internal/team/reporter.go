package team

import (
	"strings"
	"time"

	"troupe/internal/run"
	"troupe/internal/store"
)

const (
	// batchTime is how long ended runs are batched for the reporter, while other workers are still going.
	batchTime = 5 * time.Second
	// reportTime is the longest that a report holds up the goal's next round.
	reportTime = time.Minute
	maxReport  = 4000
)

func (l *Lead) ensureReporter() error {
	if view, err := l.act(Act{Kind: actFindReporter}); err != nil || view.HasReporter {
		return err
	}
	_, err := l.act(Act{
		Kind: actStartReporter, Reporter: &Reporter{l.settings.ReporterName, l.settings.ReporterProvider},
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
			_, _ = l.act(Act{Kind: actRelease}) // it fails only if the session has gone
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
		if survey, err := l.survey(); err == nil { // otherwise they wait for the next batch
			l.updateReporter(survey, true)
		}
	})
}

// updateReporter tells the reporter which runs have ended, if that is due. A team goes on without reports, so a failure only postpones it.
func (l *Lead) updateReporter(survey Survey, due bool) {
	if !due || len(survey.News) == 0 || l.reporting != nil || l.state.Halted || l.state.Decision != Team || survey.OverBudget != "" {
		return
	}
	view, err := l.act(Act{Kind: actFindReporter})
	if err != nil || !view.HasReporter || isOver(view, survey) {
		return
	}
	facts := "Ended since your last update:\n" + strings.Join(survey.News, "\n") + "\n\nNow: " + survey.Board.Footer
	if _, err := l.act(Act{Kind: actMessageReporter, Text: strings.Join(append([]string{facts}, survey.Board.Panel...), "\n")}); err == nil {
		l.awaitReport()
		_ = l.update(func(s *store.Standing) { s.ReportedMs = survey.NewsMs }) // at worst it is reported twice
	}
}

// isOver is true once no report should follow the Lead's closing message.
func isOver(view View, survey Survey) bool { return view.Goal.complete() && survey.Board.Live == 0 }

// reported is what the Lead reads in place of DSH's notice that the reporter has finished. An empty text costs no request.
func (l *Lead) reported(e Event) (string, error) {
	l.endReport()
	l.startBatch()
	relay := reporterFailed
	if report := run.Cut(strings.TrimSpace(e.Text), maxReport); report != "" && e.Reason == "completed" {
		l.Witness(LineReport, report)
		relay = passOn + run.Quote(report)
	}
	view, err := l.act(Act{Kind: actInspect})
	if err != nil {
		return "", err
	}
	survey, err := l.survey()
	if l.state.Halted || isOver(view, survey) {
		relay = ""
	}
	return relay, err
}
