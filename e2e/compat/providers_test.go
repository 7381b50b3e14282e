package compat

import (
	"fmt"
	"os"
	"regexp"
	"strings"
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

func TestThePrivateRuntimeTakesProvidersAsTheDocsSay(t *testing.T) {
	r := rig.Own(t).With("DEEPSEEK_API_KEY", "", "GATEWAY_API_KEY", "sk-gateway-0123456789", "SECOND_API_KEY", "sk-second-0123456789")
	page, err := os.ReadFile("../../docs/compatibility.md")
	rig.Must(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(llm-pi-ai:.*?)```").FindSubmatch(page)[1]
	_, second, _ := strings.Cut(strings.ReplaceAll(secondProvider(r.ModelURL()), "\n  ", "\n"), "providers:\n")
	r.Write(r.State("dsh/settings.yaml"), strings.Replace(string(example), "https://gateway.example", r.ModelURL(), 1)+second+"\n")

	r.Troupe("models").Exits(0).Prints("openai/gpt-", "gateway/big efforts=off,low,high", "second/big efforts=off,low,high")
	for _, provider := range []string{"gateway", "second"} {
		w := r.Actor(scripted.Say("done"))
		r.Troupe("run", "--model", provider+"/big:low", w.Brief).Exits(0).Prints("done\nmodel: " + provider + "/big:low")
		rig.Equal(t, "the effort", w.Last().Effort, "low")
		rig.Equal(t, "the key", w.Last().Key, r.Env[strings.ToUpper(provider)+"_API_KEY"])
	}
}
