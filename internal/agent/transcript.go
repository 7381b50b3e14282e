package agent

import (
	"log/slog"
	"strings"
	"sync/atomic"

	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
)

// The limits that docs/reliability.md states. The session and the envelope keep what a transcript cuts.
const (
	maxEntry      = 256 << 10
	maxTranscript = 32 << 20
	maxLateEntry  = 200
)

// Transcript writes a live run's transcript, and holds what the run is doing now. Any goroutine may use it.
type Transcript struct {
	// Append stores entries, and Changed is called after each change.
	Append  func(...run.Entry) error
	Changed func()
	Redact  func(string) string
	// Stop ends a run that cannot be recorded, since its spending would go uncounted.
	Stop func(error)

	written  atomic.Int64
	activity atomic.Value
}

// Record adds entries.
func (t *Transcript) Record(entries ...run.Entry) {
	if len(entries) == 0 {
		return
	}
	for i, e := range entries {
		entries[i].Text = t.abridge(t.Redact(e.Text))
	}
	t.saved(t.Append(entries...))
}

// Note adds a remark of troupe's own.
func (t *Transcript) Note(text string) { t.Record(run.Entry{Kind: run.EntryNote, Text: text}) }

// Show sets what lists show the run doing.
func (t *Transcript) Show(activity string) {
	t.activity.Store(render.Excerpt(t.Redact(activity), 80))
	t.Changed()
}

// Activity is Show, and a Note for whoever follows the transcript.
func (t *Transcript) Activity(text string) {
	t.Show(text)
	t.Note(text)
}

// Shown is the newest activity.
func (t *Transcript) Shown() string {
	activity, _ := t.activity.Load().(string)
	return activity
}

// saved reports whether a write to the store succeeded, and otherwise stops the run.
func (t *Transcript) saved(err error) bool {
	if err != nil {
		slog.Error("record a run", "error", err)
		t.Stop(run.AsError(err, run.Internal))
	}
	t.Changed()
	return err == nil
}

// abridge cuts an entry, and once the transcript is full keeps only the start of each.
func (t *Transcript) abridge(text string) string {
	limit := maxEntry
	if t.written.Load() > maxTranscript {
		limit = maxLateEntry
	}
	text = render.Abridge(text, limit, "\n[cut]")
	t.written.Add(int64(len(text)))
	return text
}

func entryOf(e dsh.Event) (run.Entry, bool) {
	switch e.Kind {
	case dsh.EventText:
		return run.Entry{Kind: run.EntryText, Text: e.Text}, strings.TrimSpace(e.Text) != ""
	case dsh.EventCall:
		return run.Entry{Kind: run.EntryCall, Tool: e.Tool, Text: e.Text}, true
	case dsh.EventResult:
		return run.Entry{Kind: run.EntryResult, Text: e.Text}, true
	case dsh.EventUsage:
		cost := e.Exchange().Cost()
		return run.Entry{Kind: run.EntryUsage, Usage: cost}, cost != run.Usage{} && !e.Child
	case dsh.EventRetry:
		return run.Entry{Kind: run.EntryNote, Text: "retrying: " + e.Failure.Cause()}, true
	default:
		return run.Entry{}, false
	}
}
