package toolchain_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"troupe/internal/pinned"
)

// A machine is a scratch home, a project and a build cache, with DSH's Landlock launcher.
type machine struct {
	t                                    *testing.T
	launcher, home, project, cache, temp string
	env                                  []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	t.Parallel()
	userCache, err := os.UserCacheDir()
	must(t, err)
	dsh, err := pinned.Install(t.Context(), filepath.Join(userCache, "troupe"), io.Discard)
	must(t, err)
	launchers, err := filepath.Glob(filepath.Join(dsh.Script, "../../../node-addon-landlock-run-linux-*/bin/landlock-run"))
	if err != nil || len(launchers) == 0 {
		t.Fatalf("no Landlock launcher beside %s: %v", dsh.Script, err)
	}
	m := &machine{t: t, launcher: launchers[0], home: filepath.Join(t.TempDir(), "Doe, J"), project: t.TempDir(), cache: t.TempDir(), temp: t.TempDir()}
	must(t, os.Mkdir(m.home, 0o700))
	m.env = []string{"HOME=" + m.home, "TMPDIR=" + m.temp, "PATH=" + os.Getenv("PATH")}
	return m
}

func (m *machine) run(env []string, argv ...string) (string, error) {
	cmd := exec.CommandContext(m.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = m.project, env
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (m *machine) sandboxed(env []string, script string) (string, error) {
	return m.run(env, m.launcher, "--ro", "/", "--rw", "/dev/null", "--rw", m.temp, "--rw", m.project, "--rw", m.cache, "--", "sh", "-ec", script)
}

func (m *machine) tryAsWorker(script string) (string, error) {
	env := slices.Clone(m.env)
	for name, value := range workerVars(m.t, m.cache, m.env...) {
		env = append(env, name+"="+value)
	}
	return m.sandboxed(env, script)
}

func (m *machine) asWorker(script string) string {
	m.t.Helper()
	out, err := m.tryAsWorker(script)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (m *machine) asUser(script string) string {
	m.t.Helper()
	out, err := m.run(m.env, "sh", "-ec", script)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}
