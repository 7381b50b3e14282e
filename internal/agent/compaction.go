package agent

import (
	"errors"
	"slices"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/render"
)

// After compactionTries failures in a row, DSH, which would pay for another summary before each step, gets only every
// compactionPause-th, and those for a request that has overflowed.
const (
	compactionTries = 2
	compactionPause = 10
)

// ContextFullError ends a conversation that no longer fits its model's context, and that compaction could not shorten.
type ContextFullError struct {
	// Cause is the provider's word on it.
	Cause string
	// Shrinks is false if a fresh session would be as full, since this one has no more than that would start with.
	Shrinks bool
}

func (e *ContextFullError) Error() string { return "the context is full (" + e.Cause + ")" }

// compaction is what a conversation knows of its context's size.
type compaction struct {
	// failures counts the compactions that have failed in a row, and skipped those that were not tried.
	failures, skipped int
	// overflowed is set if the newest request was too large, and grown once the session has more than its first messages.
	overflowed, grown bool
}

// allowCompaction takes an EventCompact, and returns what must follow the summary.
func (c *Conversation) allowCompaction(e dsh.Event) (string, error) {
	if c.context.failures >= compactionTries && !c.context.overflowed {
		if c.context.skipped++; c.context.skipped%compactionPause != 0 {
			return "", errors.New("compaction keeps failing")
		}
	}
	history, err := c.history()
	if err != nil {
		c.end(err)
		return "", err
	}
	c.Transcript.Show("compacting its context")
	var kept []string
	for _, m := range history {
		if !slices.Contains(e.IDs, m.ID) {
			kept = append(kept, c.MaskKeys(m.Text))
		}
	}
	if len(kept) == 0 {
		return "", nil
	}
	return "\n\n[troupe] The messages that you were given, word for word and oldest first. They count for more than the summary above.\n\n" +
		strings.Join(kept, "\n\n[troupe] The next message:\n") + "\n", nil
}

// noteCompaction takes an EventCompacted.
func (c *Conversation) noteCompaction(e dsh.Event) {
	switch {
	case e.Text == "":
		c.context.failures = 0
		c.Transcript.Note("compacted the context; the director's messages and the project's instructions stay word for word")
	case !c.over:
		c.context.failures++
		c.Transcript.Note("could not compact the context: " + render.Excerpt(e.Text, 300))
	}
}

// contextFull is why an idle event's turn ended, if that was for want of room.
func (c *Conversation) contextFull(e dsh.Event) error {
	switch {
	case e.Reason == "error" && e.Failure.Overflow():
		return &ContextFullError{Cause: e.Failure.Cause(), Shrinks: c.context.grown}
	case e.Reason == dsh.MaxTokens && c.context.failures > 0: // some servers stop at the window's end, and report no error
		return &ContextFullError{Cause: "the answer was cut off", Shrinks: true}
	}
	return nil
}
