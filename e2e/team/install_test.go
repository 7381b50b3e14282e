//go:build slow

package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

const (
	mine = "# mine\r\n- id: session-telemetry-otel # why\r\n  disabled: !!js 1 > 0\r\n"
	// settingsFile is from an older DSH. The first profile to boot takes its content, and renames it.
	settingsFile  = "/.dsh/settings.yaml"
	usersSettings = "llm-deepseek: {maxTokens: 4321}\n"
)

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

	settings := r.Write(r.Home+settingsFile, usersSettings)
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
	rig.Equal(t, "the user's settings", r.Read(settings), usersSettings)
}

// uninstallScenario returns what is left of the web profile's patch.
func uninstallScenario(r *rig.Rig) string {
	t, patch := r.T, r.Home+webPatch
	r.Troupe("uninstall", "dsh").Exits(0)
	rig.Equal(t, "the loader stays", r.Exists(filepath.Dir(patch)+"/troupe-auto-team.mjs"), false)
	r.Troupe("uninstall", "dsh").Exits(0).Prints("not installed")
	return r.Read(patch)
}

// headless gives a Lead's task to the stock headless profile, with more rows.
func headless(r *rig.Rig, l *lead, rows string) *rig.Process {
	patch := r.Write(r.Home+"/extra.yml", rows)
	return r.Start(r.Command(r.Home+"/bin/dsh", "--profile", "headless", "--patch", patch, l.Brief))
}

// headlessTeam runs a team in a DSH without slash commands, and returns how that ended.
func headlessTeam(r *rig.Rig, l *lead, rows string) rig.Result {
	const noCommands = "- {id: commands, disabled: true}\n- {id: command-goal, disabled: true}\n- {id: command-compact, disabled: true}\n" +
		"- {id: command-feedback, disabled: true}\n- {id: auto-team, config: {message: hello, threshold: 0.3}}\n"
	worker := r.Actor(scripted.Say("Nothing needed changing."))
	p := headless(r, l, noCommands+rows)
	l.receives()
	l.does(l.small(), formed)
	noCodeScenario(r, l)
	l.does(spawn("w", worker), "started")
	l.until("⟨w⟩ finished")
	offers(r.T, worker.Last(), map[string]bool{"auto_team_score": false})
	rig.Lacks(r.T, worker.Last().System, "auto_team_score")
	l.does(scripted.Say("Reviewing."), round)
	rig.Contains(r.T, string(l.current.Raw), reportIntro, "w (completed)")
	rig.Lacks(r.T, string(l.reporter.Last().Raw), "send_message")
	l.finishes()
	return p.Wait().Exits(0).Prints("All done.").Warns("hello")
}

func TestInTheOldestDSH(t *testing.T) {
	r := own(t).OldestDSH().With("DSH_TELEMETRY_DISABLED", "1")
	patch := r.Write(r.Home+webPatch, mine)
	r.Troupe("install", "dsh").Exits(0).Prints("DSH has mounted it")
	rig.Equal(t, "after uninstall", uninstallScenario(r), mine)
	left, _ := filepath.Glob(filepath.Dir(patch) + "/*troupe*")
	rig.Equal(t, "files left", len(left), 0)

	r.Troupe("install", "dsh", "--profile", "headless").Exits(0)
	r.Write(r.Home+homePatch, quickBoot)
	l := newLead(r)
	headlessTeam(r, l, "")

	// After an upgrade of DSH, the Lead's session goes on.
	r = withBubblewrap(r.UserDSH())
	sessions, _ := filepath.Glob(r.Home + "/.dsh/sessions/*" + filepath.Base(r.Dir) + "--/session-*")
	rig.Equal(t, "the Lead's sessions", len(sessions), 1)
	p := r.Start(r.Command(r.Home+"/bin/dsh", "--profile", "headless", "--session-id", filepath.Base(sessions[0]), "One more."))
	rig.Contains(t, l.receives("One more.").System, policy)
	l.does(spawn("late", r.Actor(scripted.Say("Still nothing."))), "started")
	l.until("⟨late⟩ finished")
	l.says("Done again.")
	p.Wait().Exits(0)
	rig.Equal(t, "the earlier outcome", l.Last().Count("⟨w⟩ finished"), 1)
}

// The stock headless profile is the quickest DSH to start, and workers' hosts share it.
func TestInStockHeadlessDSH(t *testing.T) {
	r := usersDSH(t)
	settings := r.Write(r.Home+settingsFile, usersSettings)
	r.Troupe("install", "dsh", "--profile", "headless").Exits(0)
	rig.Equal(t, "the user's settings", r.Read(settings), usersSettings)
	rig.Must(t, os.Remove(settings))
	r.Write(r.Home+homePatch, quickBoot)
	headlessTeam(r, newLead(r), "")

	later, err := filepath.Abs("testdata/later.mjs")
	rig.Must(t, err)
	headlessTeam(r, newLead(r), "- insert: [{id: later, name: "+later+"}]\n").Warns("the later startActivation")

	// This plugin stands for goals that arrive late: it turns their row on once the model has used a tool.
	late := r.Write(r.Home+"/late.mjs", `export const apply = (ctx) => { ctx.on('tools/post-execute', async (_, __, next) => {
		const loader = ctx.get('loader')
		await [...loader.entries()].find(({ options }) => options.id === 'goal').update({ disabled: false })
		await loader.await()
		return next() }) }`)
	l := newLead(r)
	p := headless(r, l, "- {id: goal, disabled: true}\n- {id: goal-round-driver, disabled: true}\n- {id: command-goal, disabled: true}\n"+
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
