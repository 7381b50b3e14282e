package compat

import (
	"fmt"
	"os"
	"path/filepath"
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
	r := rig.Own(t).With("DEEPSEEK_API_KEY", "", "GATEWAY_API_KEY", "sk-gateway-0123456789", "SECOND_API_KEY", "sk-second-0123456789",
		"OPENAI_API_KEY", "sk-listed-and-never-sent")
	page, err := os.ReadFile("../../docs/providers.md")
	rig.Must(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(llm-pi-ai:.*?)```").FindSubmatch(page)[1]
	_, second, _ := strings.Cut(strings.ReplaceAll(secondProvider(r.ModelURL()), "\n  ", "\n"), "providers:\n")
	settings := strings.Replace(string(example), "https://gateway.example", r.ModelURL(), 1) + second + "\n"
	path := r.Write(r.State("dsh/settings.yaml"), settings)

	r.Troupe("models").Exits(0).Prints("openai/gpt-", "gateway/big efforts=off,low,high", "second/big efforts=off,low,high")
	for _, provider := range []string{"gateway", "second"} {
		w := r.Actor(scripted.Bash("true"), scripted.Say("done"))
		r.Troupe("run", "--model", provider+"/big:low", w.Brief).Exits(0).Prints("done\nmodel: " + provider + "/big:low")
		rig.Equal(t, "the effort", w.Last().Effort, "low")
		rig.Equal(t, "the key", w.Last().Key, r.Env[strings.ToUpper(provider)+"_API_KEY"])
	}
	rig.Equal(t, "the settings file", r.Read(path), settings)

	r.Write(path, settings+"agent-default-model: {secret-text\n")
	rig.Lacks(t, r.Troupe("models").Exits(1).Warns("spawn_failed", path).Stderr, "secret-text")
	edited := "\uFEFF" + strings.Replace(settings, "gateway:", "renamed:", 1) + "agent-default-model: {provider: renamed, model: big}\n"
	r.Write(path, strings.ReplaceAll(edited, "\n", "\r\n"))
	rig.Lacks(t, r.Troupe("models").Exits(0).Prints("renamed/big").Stdout, "gateway/")
	r.Troupe("run", r.Actor(scripted.Say("done")).Brief).Exits(0).Prints("model: renamed/big")
}

func TestTheUsersDSHKeepsItsSettingsAndAnExportedKeyWins(t *testing.T) {
	const stored, secondStored, token = "sk-stored-0123456789abcdef", "sk-stored-second-0123456789", "account-0123456789abcdef"
	r := rig.Own(t).UserDSH()
	// A file in place of the directory where the wheel would unpack its native addons.
	r.Write(filepath.Join(r.Home, ".cache", "pkg"), "")
	inHome := func(name string) string { return filepath.Join(r.Home, ".dsh", name) }
	settings := "llm-pi-ai:" + secondProvider(r.ModelURL()) + "\n"
	r.Write(inHome("settings.yaml"), settings)
	r.Write(inHome("profiles/web/cordis.patch.yml"), fmt.Sprintf("- {id: llm-deepseek-account, config: {baseURL: '%s', reasoningEffort: low}}\n", r.ModelURL()))
	r.Write(inHome("cordis.patch.yml"), fmt.Sprintf(
		"- {id: deepseek-account, config: {platformOrigin: '%[1]s', inferenceOrigin: '%[1]s', allowLoopbackHttp: true}}\n", r.ModelURL()))
	rig.Must(t, os.Chmod(r.Write(inHome(".credentials.yaml"), fmt.Sprintf(`version: 1
refs: {DEEPSEEK_API_KEY: %s, SECOND_API_KEY: %s}
records:
  deepseek-account-platform/default: {kind: grant, payload: {version: 1, token: %s, issuer: '%s'}}
`, stored, secondStored, token, r.ModelURL())), 0o600))
	r.Write(inHome(".env"), "SECOND_API_KEY=sk-below-the-store-0123456789\n")

	request := func(model string) scripted.Request {
		w := r.Actor(scripted.Say("done"))
		r.Troupe("run", "--model", model, w.Brief).Exits(0)
		return w.Last()
	}
	rig.Equal(t, "the key that is exported and stored", request("deepseek-official/deepseek-flash").Key, rig.Key)
	rig.Equal(t, "the key that is only stored", request("second/big").Key, secondStored)
	rig.Equal(t, "the account's effort", request("deepseek-account/deepseek-flash").Effort, "low")
	rig.Equal(t, "the settings file", r.Read(inHome("settings.yaml")), settings)
	unpacked, _ := filepath.Glob(r.State("hosts/*/native/pkg/*/@deepseek-ai"))
	rig.Equal(t, "copies of DSH's packages", len(unpacked), 0)
	rig.Lacks(t, r.Read(inHome("profiles/headless/cordis.patch.yml")), "second")
}
