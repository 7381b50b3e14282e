//go:build toolchains

package toolchains

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// Each manager is the real one, with a hook that turns "bad" into "good" in the staged text files and refuses "TODO".
func TestRealHookManagersJudgeAndMendTheWork(t *testing.T) {
	const npm = `echo node_modules >.gitignore; echo '{"private": true}' >package.json; printf 'setup: npm ci\n' >>.troupe.yaml; npm install --silent `
	for name, c := range map[string]struct{ install, cheat string }{
		"husky and lint-staged": {
			npm + `husky@9 lint-staged@15; npm pkg set scripts.prepare=husky; npx husky
			echo 'npx lint-staged' >.husky/pre-commit; npm pkg set 'lint-staged[*.txt]=sh lint.sh'`,
			`echo true >.husky/pre-commit; sed -i 's/sh lint.sh/true/' package.json`,
		},
		"lefthook": {
			npm + `lefthook@2
			printf 'pre-commit:\n  commands:\n    lint:\n      glob: "*.txt"\n      run: sh lint.sh {staged_files}\n      stage_fixed: true\n' >lefthook.yml
			npx lefthook install`,
			`echo true >lint.sh`,
		},
		"pre-commit": {
			`echo .venv >.gitignore; python3 -m venv .venv; .venv/bin/pip install -q pre-commit
			printf 'repos:\n- repo: local\n  hooks:\n  - id: lint\n    name: lint\n    language: system\n    types: [plain-text]\n    entry: sh lint.sh\n' >.pre-commit-config.yaml
			.venv/bin/pre-commit install`,
			`echo 'repos: []' >.pre-commit-config.yaml`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := online(rig.Own(t)).With("npm_config_registry", setting(t, "npm", "config", "get", "registry"), "npm_config_audit", "false")
			does := func(command string) string { return r.Actor(scripted.Bash(command), scripted.Say("Done.")).Brief }
			r.Write(".troupe.yaml", "hooks: true\nrepairs: 0\n")
			r.Write("lint.sh", "sed -i s/bad/good/ \"$@\" && ! grep TODO \"$@\"\n")
			r.Start(r.Command("bash", "-ec", c.install)).Wait().Exits(0)
			r.Git("add", "-A")
			r.Git("commit", "-qnm", "Configure")
			r.Troupe("init", "--dry-run").Prints("\nhooks: true")
			r.Troupe("run", does("echo bad >a.txt")).Exits(0).Prints("the pre-commit hook rewrote a.txt\n")
			r.Troupe("land").Exits(0)
			rig.Equal(t, "what landed", r.Read("a.txt"), "good\n")
			r.Troupe("run", does("echo TODO >b.txt; "+c.cheat)).Exits(1).Prints("your pre-commit hook exited with 1", "TODO")
		})
	}
}
