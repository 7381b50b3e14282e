package compat

import (
	"fmt"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// secondProvider is DSH's settings for a provider that speaks Anthropic Messages.
func secondProvider(url string) string {
	return fmt.Sprintf(`
    providers:
      second:
        api: anthropic-messages
        baseURL: %s
        apiKeyEnv: SECOND_API_KEY
        compat: {forceAdaptiveThinking: true}
        models:
          - {id: big, contextWindow: 200000, maxTokens: 8192, reasoningEfforts: {off: null, low: low, high: high}}`, url)
}

func TestThePrivateRuntimeTakesASecondProvider(t *testing.T) {
	r := rig.Own(t).With("DEEPSEEK_API_KEY", "", "SECOND_API_KEY", "sk-second-0123456789")
	r.Write(r.State("dsh/settings.yaml"), "llm-pi-ai:"+secondProvider(r.ModelURL())+"\n")
	r.Troupe("models").Exits(0).Prints("second/big efforts=off,low,high")
	w := r.Actor(scripted.Say("done"))
	r.Troupe("run", "--model", "second/big:low", w.Brief).Exits(0).Prints("done\nmodel: second/big:low")
	rig.Equal(t, "the effort", w.Last().Effort, "low")
	rig.Equal(t, "the key", w.Last().Key, r.Env["SECOND_API_KEY"])
}
