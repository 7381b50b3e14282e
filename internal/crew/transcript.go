package crew

import (
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

// record adds to the transcript. A run that cannot be recorded is stopped, since its spending would go uncounted.
func (l *liveRun) record(entries ...run.Entry) {
	if len(entries) == 0 {
		return
	}
	for i := range entries {
		e := &entries[i]
		e.RunID, e.Text = l.ID, l.abridge(l.redact(e.Text))
	}
	l.stopIfUnsaved(l.crew.store.Append(entries...))
	l.progressed.Fire()
	l.crew.stirred.Fire()
}

func (l *liveRun) note(text string) { l.record(run.Entry{Kind: run.EntryNote, Text: text}) }

// abridge cuts a transcript entry, and once the transcript is full keeps only the start of each.
func (l *liveRun) abridge(text string) string {
	limit := maxEntry
	if l.logged.Load() > maxTranscript {
		limit = maxLateEntry
	}
	text = run.Abridge(text, limit, "\n[cut]")
	l.logged.Add(int64(len(text)))
	return text
}

func transcribe(e dsh.Event) (run.Entry, bool) {
	switch e.Kind {
	case dsh.EventText:
		return run.Entry{Kind: run.EntryText, Text: e.Text}, strings.TrimSpace(e.Text) != ""
	case dsh.EventCall:
		return run.Entry{Kind: run.EntryCall, Tool: e.Tool, Text: e.Text}, true
	case dsh.EventResult:
		return run.Entry{Kind: run.EntryResult, Text: e.Text}, true
	case dsh.EventUsage:
		return run.Entry{Kind: run.EntryUsage, Usage: e.Usage}, e.Usage != run.Usage{}
	case dsh.EventRetry:
		return run.Entry{Kind: run.EntryNote, Text: "retrying: " + e.Failure.Cause()}, true
	default:
		return run.Entry{}, false
	}
}
