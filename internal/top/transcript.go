package top

import (
	"context"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/run"
)

// transcript is how far a pager has read a worker's transcript.
type transcript struct {
	after int64
	// stop is set while a request is out.
	stop context.CancelFunc
	// drained is the run, and its state, of which there is nothing more to read.
	drained outcomeKey
}

type pageRead struct {
	pager   *pager
	of      outcomeKey
	entries []run.Entry
	err     error
}

func transcriptOf(w worker) *pager {
	return &pager{title: "transcript of " + w.called(), worker: w, hang: 11, following: true, transcript: &transcript{}}
}

// readOn waits for more of the transcript, which goes on into the worker's next run.
func (p *pager) readOn(s *source) tea.Cmd {
	t, w := p.transcript, p.worker
	of := outcomeKey{w.ID, w.State}
	if t == nil || t.stop != nil || t.drained == of {
		return nil
	}
	ctx, stop := context.WithCancel(s.ctx)
	t.stop = stop
	req := api.LogsRequest{Run: w.ID, After: t.after, Earlier: true, Follow: true}
	return func() tea.Msg {
		defer stop()
		page, err := api.Logs.Call(ctx, s.shellIn(w.Project), req)
		return pageRead{pager: p, of: of, entries: page.Entries, err: err}
	}
}

func (p *pager) take(page pageRead) {
	t := p.transcript
	t.stop = nil
	if len(page.entries) == 0 {
		t.drained = page.of
	}
	for _, e := range page.entries {
		t.after = e.Seq
		if e.Kind != run.EntryUsage {
			p.add(e.Render(false), func(row string) ansi.Style { return entryStyle(e.Kind, row) })
		}
	}
}

func (p *pager) close() {
	if p.transcript != nil && p.transcript.stop != nil {
		p.transcript.stop()
	}
}

func entryStyle(kind run.EntryKind, row string) ansi.Style {
	switch kind {
	case run.EntryBrief, run.EntrySteer:
		return yellow
	case run.EntryCall:
		return changeStyle(strings.TrimLeft(row, " "), cyan)
	case run.EntryResult, run.EntryNote:
		return faint
	case run.EntryEnd:
		return bold
	default:
		return plain
	}
}

func changeStyle(row string, otherwise ansi.Style) ansi.Style {
	switch {
	case strings.HasPrefix(row, "+"):
		return green
	case strings.HasPrefix(row, "-"):
		return red
	}
	return otherwise
}
