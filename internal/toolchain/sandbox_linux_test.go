package toolchain_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"troupe/internal/sandbox"
)

// A machine is a scratch home, a project and a build cache.
type machine struct {
	t                          *testing.T
	home, project, cache, temp string
	env                        []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	t.Parallel()
	m := &machine{t: t, home: filepath.Join(t.TempDir(), "Doe, J"), project: t.TempDir(), cache: t.TempDir(), temp: t.TempDir()}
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
	var out strings.Builder
	cmd := exec.CommandContext(m.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.project, env, &out, &out
	must(m.t, sandbox.Sandbox{Kind: sandbox.Landlock}.Start(cmd, sandbox.Policy{Writable: []string{m.temp, m.project, m.cache}}))
	err := cmd.Wait()
	return strings.TrimSpace(out.String()), err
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
