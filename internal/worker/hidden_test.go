package worker

import (
	"strings"
	"testing"

	"troupe/internal/config"
	"troupe/internal/dsh"
)

func TestTheRemedyFitsTheFailure(t *testing.T) {
	place := Place{
		Home:     "/state",
		Worktree: &Worktree{Checkout: "/project"},
		Config:   config.Config{Sandbox: true, PassEnv: []string{"PASSED_TOKEN"}},
		Launch:   dsh.Launch{Env: dsh.Env{"NPM_TOKEN": "a", "PGPASSWORD": "b", "PASSED_TOKEN": "c", "DEEPSEEK_API_KEY": "d", "PATH": "/bin", "HOME": "/me"}},
	}
	for _, c := range []struct{ command, output, want string }{
		{"pnpm i", "Failed to replace env in config: ${NPM_TOKEN}", "it cannot see NPM_TOKEN (if it should, add that to `passEnv` in /state/config.yaml)"},
		{"pytest", "KeyError: 'PGPASSWORD'", "it cannot see PGPASSWORD ("},
		{`test -n "$NPM_TOKEN"`, "", "it cannot see NPM_TOKEN ("},
		{"npm ci", "npm error code E401", "it cannot see NPM_TOKEN, PGPASSWORD ("},
		{"make", "MY_NPM_TOKEN, PASSED_TOKEN, OTHER_TOKEN or PATH is wrong", ""},
		{"make", "FAIL: got 401 items", ""},
		{"make", "EROFS: read-only file system, mkdir '/data/x'", "a write was denied: EROFS: read-only file system, mkdir '/data/x' (if"},
		{"cargo test", "error: failed to create `/data/x`\n\nCaused by:\n  Permission denied (os error 13)\n", "a write was denied: error: failed to create `/data/x`"},
		{"gradle -g ~/.gradle", "/me/.gradle/a.lock (Permission denied)", "a write was denied: /me/.gradle/a.lock (Permission denied) (Maven and Gradle"},
		{"make", "Cloning into '/tmp/x'...\ngit@host: Permission denied (publickey).", ""},
		{"make", "bash: line 2: ./test.sh: Permission denied", ""},
		{"make", "touch: cannot touch '/project/a': Permission denied", ""},
		{"make", "ok /src/a\nFAIL /src/b", ""},
	} {
		if got := place.Remedy(c.command, 1, c.output); !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("for %q the remedy is %q, want %q", c.output, got, c.want)
		}
	}
	const complaint = "bash: /opt/check.sh: Permission denied"
	if place.Remedy("/opt/check.sh", 1, complaint) == "" || place.Remedy("/opt/check.sh", notExecutable, complaint) != "" {
		t.Error("only the exit status tells a refused write from a script that cannot be run")
	}
}
