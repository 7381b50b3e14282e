package agent

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
)

// How the warnings start. A later attempt finds them in the transcript, and does not repeat them.
const (
	loopWarning   = "[troupe] You are going round without progress"
	wrapUpWarning = "[troupe] Wrap up now"
)

// A worker is told to wrap up when a fifth of its time or its budget is left, unless that is still plenty.
const (
	wrapUpShare     = 5
	maxWrapUpTime   = 10 * time.Minute
	maxWrapUpTokens = 400_000
)

// betweenSteps takes an EventStep: it warns a worker, or ends one that is stuck.
func (c *Conversation) betweenSteps(e dsh.Event) {
	if c.over {
		return
	}
	c.loop.endStep(func() bool { return len(c.Session.Jobs()) > 0 })
	var warnings []string
	switch {
	case c.leaving() || len(c.Inbox.unread()) > 0: // the director's text may show a way out
	case c.loop.stuck() && c.Inbox.SealIfRead():
		c.fail(run.Errorf(run.Stuck, "the worker kept repeating %s with the same results, also after it was told so; "+
			"see its log, then resume the run with a hint or with another model", c.repeatedCalls()))
		c.end(c.failure)
		return
	case c.loop.looping() && !c.loop.warned:
		c.loop.warned = true
		warnings = append(warnings, fmt.Sprintf("%s: your last %d steps only repeated %s, with the same results. "+
			"If you are waiting for something, call job_output with `wait`, or sleep 30 seconds or more between looks. "+
			"Otherwise do something else, or call ask_director or give_up. If you go on like this, your run ends as stuck.",
			loopWarning, c.loop.stale, c.repeatedCalls()))
	}
	if left := nearLimit(c.Meter.Left(), c.lastCost); left != "" && !c.toldToWrapUp {
		c.toldToWrapUp = true
		warnings = append(warnings, wrapUpWarning+": your run is stopped after about "+left+". Start nothing new, and leave your files in working order. "+
			"If the brief is then done, report. If it is not, call give_up with what is done and what is left.")
	}
	if c.Reviewer != nil && len(warnings) > 0 { // its tools are others
		warnings = []string{"[troupe] Decide now: call approve if you are sure of the change, and otherwise object with what is open."}
	}
	for _, warning := range warnings {
		c.Transcript.Note(warning)
	}
	e.Reply(strings.Join(warnings, "\n"), nil)
}

func (c *Conversation) repeatedCalls() string {
	var calls []string
	for _, call := range c.loop.repeated {
		calls = append(calls, "`"+render.Excerpt(call, 100)+"`")
	}
	return render.Quote(strings.Join(calls, ", "))
}

// IsLittle reports whether a worker would be told to wrap up, whatever its requests cost.
func (l Left) IsLittle() bool {
	return nearLimit(l, run.Usage{}) != "" || l.MoneyBudget > 0 && l.Money <= min(l.MoneyBudget/wrapUpShare, run.Dollars(1))
}

// nearLimit says what is left, if that is little, or pays for no more than two requests like the last.
func nearLimit(left Left, last run.Usage) string {
	switch {
	case left.TimeLimit > 0 && left.Time <= min(left.TimeLimit/wrapUpShare, maxWrapUpTime):
		return fmt.Sprint(max(left.Time, 0).Round(time.Second), " more")
	case left.Budget > 0 && left.Tokens <= max(min(left.Budget/wrapUpShare, maxWrapUpTokens), 2*last.Billed()):
		return fmt.Sprint(max(left.Tokens, 0), " more tokens")
	case left.MoneyBudget > 0 && last.Money > 0:
		// Dollars are taken for the tokens that they buy at the last request's rate.
		tokens := func(m run.Money) int64 {
			return int64(min(float64(m)/float64(last.Money)*float64(last.Billed()), 1e15))
		}
		return nearLimit(Left{Tokens: tokens(left.Money), Budget: tokens(left.MoneyBudget)}, last)
	}
	return ""
}

// forgetWarnings is for a fresh session, which has seen none of them, and has to read its files again.
func (c *Conversation) forgetWarnings() { c.loop, c.toldToWrapUp = loopDetector{}, false }

// replay reads what the run's earlier attempts and turns did, so that a crash neither hides a loop nor repeats a warning.
func (c *Conversation) replay() error {
	const page = 200
	for after := int64(0); ; {
		entries, err := c.Store.Entries(c.Run.ID, after, page)
		if err != nil {
			return run.AsError(err, run.Internal)
		}
		for _, e := range entries {
			after = e.Seq
			c.replayEntry(e)
		}
		if len(entries) < page {
			c.loop.endStep(hadJobs)
			return nil
		}
	}
}

// hadJobs is taken for granted, since nothing records it.
func hadJobs() bool { return true }

func (c *Conversation) replayEntry(e run.Entry) {
	switch e.Kind {
	case run.EntrySteer, run.EntryOpening:
		c.loop = loopDetector{}
	case run.EntryUsage, run.EntryText:
		c.loop.endStep(hadJobs)
	case run.EntryNote:
		if e.Text == handOffNote {
			c.forgetWarnings()
		}
		c.loop.warned = c.loop.warned || strings.HasPrefix(e.Text, loopWarning)
		c.toldToWrapUp = c.toldToWrapUp || strings.HasPrefix(e.Text, wrapUpWarning)
	default:
		c.loop.add(e)
	}
}
