//go:build slow

package clients

import (
	"fmt"
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// Its "mcp" is the one in docs/directing.md.
const opencodeConfig = `{"model": "fake/director", "autoupdate": false, "share": "disabled", "enabled_providers": ["fake"],
 "provider": {"fake": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "dummy"},
   "models": {"director": {"limit": {"context": 200000, "output": 8192}}}}},
 "mcp": {"troupe": {"type": "local", "command": ["troupe", "mcp", "--max-wait", "30m"]}}}`

func TestOpencodeDirectsAndAdoptsWhatItLeft(t *testing.T) {
	r := offline(t).With("npm_config_offline", "true")
	for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE", "EXTERNAL_SKILLS"} {
		r = r.With("OPENCODE_DISABLE_"+name, "1")
	}
	// With these it takes its plugin SDK for installed.
	dir := r.Home + "/.config/opencode"
	const dependencies = `{"dependencies": {"@opencode-ai/plugin": "1.19.5"}}`
	r.Write(dir+"/package.json", dependencies)
	r.Write(dir+"/package-lock.json", `{"lockfileVersion": 3, "packages": {"": `+dependencies+`}}`)
	rig.Must(t, os.Mkdir(dir+"/node_modules", 0o755))
	r.Write(dir+"/opencode.json", fmt.Sprintf(opencodeConfig, r.ModelURL()))
	opencode := program(t, "opencode", "node_modules/opencode-linux-x64/bin/opencode")

	m := newModel(r, "troupe_")
	w := r.Actor(rig.Ask("plum or pear?"), scripted.Bash("echo plum >fruit"), scripted.Say("chose the plum"))
	p := r.Start(r.Command(opencode, "run", m.brief))
	m.next()
	rig.Contains(t, m.System, "A worker knows only its brief", "call it again")
	m.call("dsh_spawn", object{"label": "w", "task": w.Brief, "check": "test -s fruit"})
	for !m.Has("⟨w⟩ asks: plum or pear?") {
		m.call("dsh_wait", nil)
	}
	m.endTurn()
	p.Wait().Exits(0)

	// It does not say which conversation calls, so a resumed one is told what was left.
	p = r.Start(r.Command(opencode, "run", "--continue", "go on"))
	m.next()
	m.awaitLeft()
	rig.Contains(t, m.call("dsh_wait", nil), "a director that has gone left these", "state=need_input label=w")
	m.call("dsh_answer", object{"label": "w", "answer": "plum"})
	rig.Contains(t, m.call("dsh_wait", nil), "⟨w⟩ finished: chose the plum")
	rig.Contains(t, m.call("dsh_diff", nil), "+plum")
	rig.Contains(t, m.call("dsh_land", nil), "landed ")
	rig.Equal(t, "the user's file", r.Read("fruit"), "plum\n")
	m.endTurn()
	p.Wait().Exits(0)
}
