//go:build toolchains

package team

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestALeadRunsRealTestsAndLeavesTheCheckoutAlone(t *testing.T) {
	r := rig.Shared(t)
	for name, text := range map[string]string{
		"go.mod":       "module app\n\ngo 1.21\n",
		"app_test.go":  "package app\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) { t.TempDir() }\n",
		"package.json": `{"name":"app","private":true,"scripts":{"test":"node --test"}}`,
		"app.test.js":  `require('node:test').test('it', () => { require('node:fs').mkdtempSync(require('node:os').tmpdir() + '/x') })`,
		"pytest.ini":   "[pytest]\nfilterwarnings = error\n",
		"test_app.py":  "def test_it(tmp_path):\n    (tmp_path / 'file').write_text('x')\n",
	} {
		r.Write(name, text)
	}
	r.Commit("Add tests")
	l := newLead(r)
	r.Background("team", l.Brief)
	l.receives()
	l.does(l.large(), formed)
	for command, passed := range map[string]string{"go test ./...": "ok  \tapp", "npm test": "pass 1", "pytest": "1 passed in"} {
		l.does(scripted.Bash(command+`; echo "status $?"`), passed, "status 0")
	}
	rig.Equal(t, "changes", r.Git("status", "--porcelain", "--ignored"), "")
	r.Troupe("kill", "lead").Exits(0)
}
