package crew

import (
	"strings"

	"troupe/internal/run"
)

// The limits that docs/reliability.md states.
const (
	// MaxText is the most bytes that a brief, an answer or a steer may have.
	MaxText   = 4 << 20
	maxResult = 32 << 20
	maxUnread = 100
	maxLive   = 1000

	// The session and the envelope keep what a transcript cuts.
	maxEntry      = 256 << 10
	maxTranscript = 32 << 20
	maxLateEntry  = 200
)

func checkText(what, text string) error {
	switch {
	case len(text) > MaxText:
		return run.Errorf(run.InvalidRequest,
			"the %s is over the limit of %d MiB; put the bulk in a file and name that", what, MaxText>>20)
	case strings.TrimSpace(text) == "":
		return run.Errorf(run.InvalidRequest, "the %s is empty; say what the worker should do", what)
	}
	return nil
}

func (c *Crew) checkRoom() error {
	if live, _ := c.Busy(); live >= maxLive {
		return run.Errorf(run.InvalidRequest, "%d runs are live or queued, which is the limit; wait for some, or kill some", live)
	}
	return nil
}

// abridge cuts a transcript entry, and once the transcript is full keeps only the start of each.
func (l *liveRun) abridge(text string) string {
	limit := maxEntry
	if l.logged.Load() > maxTranscript {
		limit = maxLateEntry
	}
	if len(text) > limit {
		text = run.Cut(text, limit) + "\n[cut]"
	}
	l.logged.Add(int64(len(text)))
	return text
}
