//go:build slow

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/pinned"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// newerDSH is a user's DSH with the stand-in for newer versions in its headless profile.
func newerDSH(t *testing.T) *rig.Rig {
	r := rig.Own(t).UserDSH()
	plugin, err := filepath.Abs("testdata/newer-dsh/index.mjs")
	rig.Must(t, err)
	r.Write(r.Home+"/.dsh/profiles/headless/cordis.patch.yml", fmt.Sprintf("- insert: [{id: newer-dsh, name: %q}]\n", plugin))
	return r
}

func TestANewerDSHRunsWorkersOnAProviderOfAnotherProfile(t *testing.T) {
	const storedKey = "sk-stored-0123456789abcdef"
	r := newerDSH(t)
	r.Write(r.Home+"/.dsh/profiles/web/cordis.patch.yml", "- {id: agent-default-model, config: {provider: second, model: big}}\n"+
		"- id: llm-pi-ai\n  config: "+secondProvider("!!js process.env.SECOND_URL")+"\n")
	rig.Must(t, os.WriteFile(r.Home+"/.dsh/.credentials.yaml", []byte("SECOND_API_KEY: "+storedKey+"\n"), 0o600))
	r = r.With("SECOND_URL", r.ModelURL())

	detached := r.Tether()
	w := r.Actor(scripted.Write("made", "by a tool"), scripted.Bash("cat made; touch ~/outside"), rig.Ask("Which?"),
		scripted.Say("the second"), scripted.Bash("setsid bash -c '"+detached.Command+"' & wait"))
	r.Troupe("run", "--label", "w", "--model", "second/big:high", w.Brief).Exits(3).Prints("Which?", "model: second/big:high")
	rig.Contains(t, w.Last().LastResult(), "by a tool")
	rig.Equal(t, "written outside", r.Exists(r.Home+"/outside"), false)
	rig.Equal(t, "the key", w.Last().Key, storedKey)
	rig.Contains(t, string(w.Last().Raw), `"input_schema"`) // Anthropic Messages
	rig.Contains(t, w.Last().System, "from a director")
	rig.Lacks(t, w.Last().System, "powered by the")

	r.Troupe("answer", "w", "take the second").Exits(0)
	rig.Equal(t, "the result", r.Outcome("w").Result, "the second")
	rig.Equal(t, "copies of the brief", w.Last().Count(w.Brief), 1)

	r.Spawn("--resume", "w", "go on")
	detached.Started()
	r.Troupe("kill", "w").Exits(0)
	detached.Ended()
	rig.Equal(t, "the default model", r.Outcome("w").Model, run.Model{Provider: "second", Name: "big"})

	ownCache(r).Troupe("doctor").Exits(0).Prints("ok    kill", "ok    daemon", "workers get second/big", "nothing failed")
}

func TestADSHThatLacksOrBypassesAFeatureIsRefusedByItsName(t *testing.T) {
	r := newerDSH(t)
	for _, method := range []string{"sandbox.confine", "fs.checkedTarget"} {
		r.With("NEWER_DSH_FAULT", method).Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "needs DSH's "+method, "runtime: private")
	}
}

func TestADSHIsTriedOnceAndAgainWhenItChanges(t *testing.T) {
	r := rig.Own(t).UserDSH()
	plugin := r.Write(r.Home+"/change.mjs", `export const apply = (ctx) => {
		ctx.on('system-prompt/assemble', () => { throw new Error('a section needs an order') }) }`)
	// Neither a plugin for the web profile nor one of DSH's own that workers do without is in the way.
	panel := r.Write(r.Home+"/panel.mjs", "export const inject = ['webserver']\nexport function apply() {}\n")
	patch := fmt.Sprintf("- insert: [{id: change, name: %q}, {id: panel, name: %q}, {id: extra, name: '@deepseek-ai/dsh-gone'}]\n", plugin, panel)
	r.Write(r.Home+"/.dsh/cordis.patch.yml", patch)
	refused := r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "DSH "+pinned.Version+" (", "a section needs an order",
		"`runtime: private`", "keeps your runs' history", "sessions, stored keys, providers or plugins in "+r.Home+"/.dsh")
	rig.Lacks(t, refused.Stderr, "resume the run")

	r.Write(plugin, "export function apply() {}\n")
	for range 2 {
		r.Troupe("models").Exits(0)
		r.Troupe("daemon", "stop").Exits(0)
	}
	rig.Equal(t, "trials passed", strings.Count(r.Read(r.State("daemon.log")), "passed its trial"), 1)
	left, _ := filepath.Glob(r.Home + "/.dsh/sessions/*")
	summaries, _ := filepath.Glob(r.Home + "/.dsh/storages/*/sessions/*")
	rig.Equal(t, "what the trials left", strings.Join(append(left, summaries...), " "), "")

	r.Write(plugin, "export const apply = (ctx) => { ctx.on('system-prompt/assemble', () => { throw new Error('upgraded') }) }\n")
	r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "upgraded")
	r.Write(plugin, "export function apply() {}\n")
	r.Write(r.Home+"/.dsh/cordis.patch.yml", "- {id: agent-instructions, config: {maxBytes: many}}\n")
	r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "row agent-instructions", "maxBytes")
}
