//go:build slow

package oldest

import (
	"fmt"
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAllThatTheLastReleaseStoredGoesOn(t *testing.T) {
	keys := map[string]string{"stored": "sk-stored-0123456789abcdef", "dotenv": "sk-dotenv-0123456789abcdef", "patched": rig.Key}
	r := rig.Own(t)
	provider := func(name, variable string) string {
		return fmt.Sprintf("%s: {api: openai-completions, baseURL: '%s/v1', apiKeyEnv: %s, models: [{id: big, contextWindow: 200000, maxTokens: 8192}]}",
			name, r.ModelURL(), variable)
	}
	settings := fmt.Sprintf("llm-pi-ai:\n  providers:\n    %s\n    %s\nllm-deepseek: {reasoningEffort: low}\n",
		provider("stored", "STORED_API_KEY"), provider("dotenv", "DOTENV_API_KEY"))
	r.Write(r.State("dsh/settings.yaml"), settings)
	rig.Must(t, os.Chmod(r.Write(r.State("dsh/.credentials.yaml"), "STORED_API_KEY: "+keys["stored"]+"\n"), 0o600))
	r.Write(r.State("dsh/.env"), "DOTENV_API_KEY="+keys["dotenv"]+"\n")
	r.Write(r.State("dsh/cordis.patch.yml"), "- {id: llm-pi-ai, config: {providers: {"+provider("patched", "DEEPSEEK_API_KEY")+"}}}\n")

	old := r.Released()
	workers := map[string]*rig.Actor{}
	for name := range keys {
		workers[name] = r.Actor(scripted.Bash("echo before the upgrade"), scripted.Say("first"), scripted.Say("second"))
		old.Troupe("run", "--label", name, "--model", name+"/big", workers[name].Brief).Exits(0)
	}
	asker := r.Actor(scripted.Write("asked.txt", "kept\n"), rig.Ask("Which one?"), scripted.Say("answered"))
	old.Troupe("run", "--label", "asker", "--worktree", "--check", "test -e asked.txt", asker.Brief).Exits(3)
	teamDir := r.Project().Dir
	lead := teamLead(r)
	old.In(teamDir).Troupe("team", "--check", "test -e part.txt", lead.Brief).Exits(3).Prints("decision  team", "Tabs or spaces?")
	old.Troupe("daemon", "stop").Exits(0)

	for name, w := range workers {
		r.Troupe("run", "--resume", name, "--model", name+"/big", "Go on.").Exits(0).Prints("second", "model: "+name+"/big")
		rig.Equal(t, "the key of "+name, w.Last().Key, keys[name])
		rig.Contains(t, w.Last().LastResult(), "before the upgrade")
	}
	r.Troupe("answer", "asker", "The left one.").Exits(0)
	r.Troupe("wait", "asker").Exits(0).Prints("answered")
	rig.Contains(t, string(asker.Last().Raw), "Which one?", "The left one.")
	rig.Equal(t, "the effort", asker.Last().Effort, "low")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "the work from before the question", r.Read("asked.txt"), "kept\n")
	r.In(teamDir).Troupe("wait", "lead").Exits(3).Prints("Tabs or spaces?")
	r.In(teamDir).Troupe("team", "--resume", "Use tabs.").Exits(0).Prints("Update 2.", "the goal is complete")
	rig.Equal(t, "the team's work", r.In(teamDir).Read("part.txt"), "made\n")
	rig.Equal(t, "the settings file", r.Read(r.State("dsh/settings.yaml")), settings)
}
