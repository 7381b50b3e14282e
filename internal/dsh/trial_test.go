package dsh

import (
	"strings"
	"testing"
)

func TestATrialNamesWhatWentWrongOnTheWayToTheModel(t *testing.T) {
	const prompt = trialPersona + trialContext + trialBrief
	for request, want := range map[string]string{
		trialContext + trialBrief:   "system prompt did not reach",
		trialPersona + trialBrief:   "sandbox did not reach",
		prompt:                      "no tool's result",
		prompt + trialOutput:        "unmasked",
		prompt + trialResult + Mask: "",
	} {
		_, err := (&trial{requests: 1}).answer(request)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", request, err, want)
		}
	}
}

func TestOnlyARowThatMattersBlocksWork(t *testing.T) {
	const stock = "@deepseek-ai/dsh-x"
	for r, want := range map[failedRow]bool{
		{ID: "agent-instructions", Name: stock}:                  true,
		{ID: "llm-pi-ai", Name: stock, Waiting: true}:            true,
		{ID: "llm-deepseek-account", Name: stock}:                true,
		{ID: "guard", Name: "/home/me/guard.mjs"}:                true,
		{ID: "llm-deepseek-account", Name: stock, Waiting: true}: false,
		{ID: "panel", Name: "my-web-panel", Waiting: true}:       false,
		{ID: "otel", Name: stock}:                                false,
	} {
		err := inspection{Failed: []failedRow{r}}.check(strings.TrimSpace)
		if (err != nil) != want || want && !strings.Contains(err.Error(), r.ID) {
			t.Errorf("%+v: got %v", r, err)
		}
	}
}
