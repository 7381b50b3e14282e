package compat

import (
	"os"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// newerDSH is a user's DSH with the stand-in for newer versions in its headless profile.
func newerDSH(t *testing.T) *rig.Rig {
	r := rig.Own(t).UserDSH()
	profile := filepath.Join(r.Home, ".dsh", "profiles", "headless")
	rig.Must(t, os.CopyFS(filepath.Join(profile, "node_modules", "newer-dsh"), os.DirFS("testdata/newer-dsh")))
	r.Write(filepath.Join(profile, "package.json"),
		`{"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base","@deepseek-ai/dsh-headless","newer-dsh"]}}}`)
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
		r.With("NEWER_DSH_BYPASS", method).Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "needs DSH's "+method, "runtime: private")
	}
}
