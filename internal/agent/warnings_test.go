package agent

import (
	"testing"
	"time"

	"troupe/internal/run"
)

func TestOnlyALimitThatIsNearIsNamed(t *testing.T) {
	for left, want := range map[Left]string{
		{}: "",
		{Time: 7 * time.Minute, TimeLimit: 30 * time.Minute}:      "",
		{Time: 6 * time.Minute, TimeLimit: 30 * time.Minute}:      "6m0s more",
		{Time: time.Hour, TimeLimit: 10 * time.Hour}:              "",
		{Tokens: 21_000, Budget: 100_000}:                         "",
		{Tokens: 20_000, Budget: 100_000}:                         "20000 more tokens",
		{Tokens: 1_900_000, Budget: 20_000_000}:                   "",
		{Tokens: 2000, Budget: 3000}:                              "2000 more tokens",
		{Money: 3 * run.Dollar, MoneyBudget: 10 * run.Dollar}:     "",
		{Money: 2 * run.Dollar, MoneyBudget: 10 * run.Dollar}:     "16000 more tokens",
		{Money: 100 * run.Dollar, MoneyBudget: 1000 * run.Dollar}: "",
	} {
		if got := nearLimit(left, run.Usage{Input: 1000}.Costing(run.Dollar/8)); got != want {
			t.Errorf("%+v gives %q", left, got)
		}
	}
}

func TestOnlyTheWarningsOfThisSessionCountAsGiven(t *testing.T) {
	var c Conversation
	note := func(text string) { c.replayEntry(run.Entry{Kind: run.EntryNote, Text: text}) }
	note(loopWarning)
	if note(wrapUpWarning); !c.loop.warned || !c.toldToWrapUp {
		t.Error("a warning would be repeated")
	}
	if note(handOffNote); c.loop.warned || c.toldToWrapUp {
		t.Error("a fresh session would not be warned")
	}
}
