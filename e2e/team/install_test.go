package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

const mine = "# mine\r\n- id: session-telemetry-otel # why\r\n  disabled: !!js 1 > 0\r\n"

// installScenario keeps the user's files through each way to fail, and ends with the plugin in the web profile.
func installScenario(r *rig.Rig) {
	t, patch := r.T, r.Home+webPatch
	profile := filepath.Dir(patch)
	r.With("PATH", filepath.Dir(rig.Binary)).Troupe("install", "dsh").Exits(1).Warns("no dsh on PATH", "troupe team")
	r.Troupe("install", "dsh", "--profile", "../x").Exits(2)
	r.Troupe("install", "dsh", "--dry-run").Exits(0).Prints("would add")
	rig.Equal(t, "a dry run writes", r.Exists(r.Home+"/.dsh"), false)

	manifest := r.Write(profile+"/package.json", `{"dependencies": {"@oh-my-dsh/auto-team": "1"}}`)
	r.Troupe("install", "dsh").Exits(1).Warns("dsh plugin --profile web remove @oh-my-dsh/auto-team")
	rig.Must(t, os.Remove(manifest))

	r.Write(patch, mine)
	r.Write(r.Home+homePatch, quickBoot+"- {id: auto-team, config: {weights: {risk: -1}}}\n")
	r.Troupe("install", "dsh").Exits(1).Warns("team.weights.risk", "nothing was installed")
	rig.Equal(t, "after a failed install", r.Read(patch), mine)
	rig.Equal(t, "the loader stays", r.Exists(profile+"/troupe-auto-team.mjs"), false)

	r.Write(r.Home+homePatch, quickBoot)
	r.Troupe("install", "dsh").Exits(0).Prints("DSH has mounted it")
	rig.Equal(t, "the backup", r.Read(patch+".troupe-backup"), mine)
	rig.Contains(t, r.Read(patch), mine, "id: auto-team\r\n")
	r.Troupe("install", "dsh", "--dry-run").Exits(0).Prints("already installed")
}

func uninstallScenario(r *rig.Rig) {
	t, patch := r.T, r.Home+webPatch
	r.Troupe("uninstall", "dsh").Exits(0)
	rig.Equal(t, "after uninstall", r.Read(patch), mine)
	left, _ := filepath.Glob(filepath.Dir(patch) + "/*troupe*")
	rig.Equal(t, "files left", len(left), 0)
	r.Troupe("uninstall", "dsh").Exits(0).Prints("not installed")
}

// The stock headless profile is the quickest DSH to start, and workers' hosts share it.
func TestInStockHeadlessDSH(t *testing.T) {
	r := usersDSH(t)
	r.Troupe("install", "dsh", "--profile", "headless").Exits(0)
	r.Write(r.Home+homePatch, quickBoot)
	headless := func(r *rig.Rig, l *lead, rows string) *rig.Process {
		patch := r.Write(r.Home+"/extra.yml", rows)
		return r.Start(r.Command(r.Home+"/bin/dsh", "--profile", "headless", "--patch", patch, l.Brief))
	}
	const noCommands = "- {id: commands, disabled: true}\n- {id: command-goal, disabled: true}\n- {id: command-compact, disabled: true}\n" +
		"- {id: command-feedback, disabled: true}\n- {id: auto-team, config: {message: hello, threshold: 0.3}}\n"
	l, worker := newLead(r), r.Actor(scripted.Say("Nothing needed changing."))
	newer, err := filepath.Abs("testdata/newer.mjs")
	rig.Must(t, err)
	p := headless(r, l, noCommands+"- insert: [{id: newer, name: "+newer+"}]\n")
	l.receives()
	l.does(l.small(), formed)
	l.does(scripted.Tool("spawn_teammate", args{}), "writes no code")
	l.does(spawn("w", worker), "started")
	l.until("⟨w⟩ finished")
	offers(t, worker.Last(), map[string]bool{"auto_team_score": false})
	rig.Lacks(t, worker.Last().System, "auto_team_score")
	l.does(scripted.Say("Reviewing."), round)
	l.finishes()
	p.Wait().Exits(0).Prints("All done.").Warns("hello", "activation for the parent", "message to a member")

	// This plugin stands for goals that arrive late: it turns their row on once the model has used a tool.
	late := r.Write(r.Home+"/late.mjs", `export const apply = (ctx) => { ctx.on('tools/post-execute', async (_, __, next) => {
		const loader = ctx.get('loader')
		await [...loader.entries()].find(({ options }) => options.id === 'goal').update({ disabled: false })
		await loader.await()
		return next() }) }`)
	l = newLead(r)
	p = headless(r, l, "- {id: goal, disabled: true}\n- {id: goal-round-driver, disabled: true}\n- {id: command-goal, disabled: true}\n"+
		"- {id: tool-goal, disabled: true}\n- insert: [{id: late, name: "+late+"}]\n")
	offers(t, l.receives(), map[string]bool{"auto_team_score": false})
	offers(t, l.does(scripted.Write("plain", "x")), map[string]bool{"auto_team_score": true})
	l.does(l.small(), solo)
	l.says("Done.")
	rig.Equal(t, "warnings", strings.Count(p.Wait().Exits(0).Warns("these services: goals", "auto-team loaded").Stderr, "is off"), 1)

	loader := r.Home + "/.dsh/profiles/headless/troupe-auto-team.mjs"
	r.Write(loader, strings.Replace(r.Read(loader), rig.Binary, r.Home+"/gone", 1))
	l = newLead(r)
	p = headless(r.With("PATH", "/usr/bin:/bin"), l, "[]")
	offers(t, l.receives(), map[string]bool{"auto_team_score": false, "write": true})
	l.says("Done.")
	rig.Equal(t, "warnings", strings.Count(p.Wait().Exits(0).Warns("troupe is not available").Stderr, "\n"), 1)
}
