package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/scripted"
)

// Key is the API key that a rig's shell has.
const Key = "sk-scripted-0123456789abcdef"

// Patience is how long a test waits for an event before it fails. Nothing is timed against it.
const Patience = 4 * time.Minute

// stage is a user's home with its daemon, and a model server.
type stage struct {
	home  string
	env   dsh.Env
	model *scripted.Server
	cast  cast
}

func newHome() string { return filepath.Join(scratch, "home"+strconv.Itoa(int(homes.Add(1)))) }

var homes atomic.Int64

func newStage(dir string) (_ *stage, err error) {
	s := &stage{home: dir}
	if s.model, err = scripted.Start(s.cast.answer); err != nil {
		return nil, err
	}
	var path []string
	for _, entry := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(filepath.Join(entry, "dsh")); err != nil {
			path = append(path, entry)
		}
	}
	s.env = dsh.Env{
		"HOME": dir, "XDG_CACHE_HOME": filepath.Join(DevCache, "cache"), "LANG": "C.UTF-8",
		"PATH":             filepath.Dir(Binary) + ":" + strings.Join(path, ":"),
		"DEEPSEEK_API_KEY": Key, "DEEPSEEK_BASE_URL": s.model.URL(),
		"GORACE": "atexit_sleep_ms=0 log_path=" + filepath.Join(scratch, "race"), "GIT_CONFIG_NOSYSTEM": "1",
	}
	return s, os.MkdirAll(filepath.Join(dir, ".troupe"), 0o700)
}

func (s *stage) close() error {
	defer s.model.Close()
	stop := exec.Command(Binary, "daemon", "stop")
	stop.Env = s.env.List()
	if output, err := stop.CombinedOutput(); err != nil {
		return fmt.Errorf("stop the daemon: %w: %s", err, output)
	}
	return nil
}

// Rig is a user's shell in a fresh git repository.
type Rig struct {
	T testing.TB
	// Home is the user's home, and Dir the shell's directory.
	Home, Dir string
	Env       dsh.Env
	stage     *stage
	// program is a troupe other than Binary.
	program string
}

// Shared is a rig on the daemon and host that the package's tests share, which saves a DSH boot.
// Its test must leave the user's settings, the daemon and the host alone.
func Shared(t *testing.T) *Rig {
	t.Helper()
	t.Parallel()
	var err error
	shared.once.Do(func() { shared.stage, err = newStage(newHome()) })
	if shared.stage == nil {
		t.Fatal("no shared stage:", err)
	}
	r := (&Rig{T: t, Home: shared.stage.home, Env: maps.Clone(shared.stage.env), stage: shared.stage}).Project()
	t.Cleanup(func() { r.Troupe("kill", "--all") })
	return r
}

// Own is a rig with a home and a daemon of its own.
func Own(t testing.TB) *Rig {
	t.Helper()
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	return At(t, newHome())
}

// At is like Own, with the home in a given directory.
func At(t testing.TB, home string) *Rig {
	t.Helper()
	s, err := newStage(home)
	Must(t, err)
	r := (&Rig{T: t, Home: s.home, Env: s.env, stage: s}).Project()
	t.Cleanup(func() {
		Must(t, s.close())
		if log, _ := os.ReadFile(r.State("daemon.log")); t.Failed() {
			t.Logf("daemon.log:\n%s", log)
		}
	})
	return r
}

// Project is the same shell in another new repository, which has one commit on main.
func (r *Rig) Project() *Rig {
	dir, err := os.MkdirTemp(r.Home, "project")
	Must(r.T, err)
	other := r.In(dir)
	other.Write("README.md", "A project.\n")
	other.Git("init", "-q", "-b", "main")
	other.Commit("Start")
	return other
}

// In is the same shell in another directory.
func (r *Rig) In(dir string) *Rig {
	other := *r
	other.Dir = r.Path(dir)
	return &other
}

// With is the shell with variables changed, given as name and value in turn. An empty value unsets.
func (r *Rig) With(pairs ...string) *Rig {
	other := *r
	other.Env = maps.Clone(r.Env)
	for i := 0; i < len(pairs); i += 2 {
		if other.Env[pairs[i]] = pairs[i+1]; pairs[i+1] == "" {
			delete(other.Env, pairs[i])
		}
	}
	return &other
}

// ModelURL is the scripted model's address.
func (r *Rig) ModelURL() string { return r.stage.model.URL() }

// Path resolves a name against the shell's directory.
func (r *Rig) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.Dir, name)
}

// State is a path in the default TROUPE_HOME.
func (r *Rig) State(name string) string { return filepath.Join(r.Home, ".troupe", name) }

// Configure writes the user's config.yaml.
func (r *Rig) Configure(yaml string) { r.Write(r.State("config.yaml"), yaml) }

// Write creates a file and its directories, and returns its path. A script is made executable.
func (r *Rig) Write(name, content string) string {
	r.T.Helper()
	path, mode := r.Path(name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	Must(r.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)))
	return path
}

// Read is a file's content.
func (r *Rig) Read(name string) string {
	r.T.Helper()
	content, err := os.ReadFile(r.Path(name))
	Must(r.T, err)
	return string(content)
}

// Exists reports whether there is such a file.
func (r *Rig) Exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

// Git runs git, which must succeed, and returns its output without the last line break.
func (r *Rig) Git(args ...string) string {
	r.T.Helper()
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.invalid"}
	return strings.TrimSuffix(r.Start(r.Command("git", append(identity, args...)...)).Wait().Exits(0).Stdout, "\n")
}

// Commit commits everything.
func (r *Rig) Commit(message string) {
	r.T.Helper()
	r.Git("add", "-A")
	r.Git("commit", "-q", "-m", message)
}

// UserDSH is the shell with the pinned version as a dsh of the user's own on PATH, whose home is ~/.dsh.
func (r *Rig) UserDSH() *Rig { return r.withDSH(Runtime.Program) }

// OldestDSH is like UserDSH with the oldest version that troupe supports, as npm installs it.
func (r *Rig) OldestDSH() *Rig {
	r.T.Helper()
	return r.withDSH(OldestCommand(r.T)...)
}

func (r *Rig) withDSH(argv ...string) *Rig {
	bin := filepath.Join(r.Home, "bin")
	// Tests that share a home may be running it, so it is replaced, not rewritten.
	draft := r.Write(filepath.Join(bin, rand.Text()), fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(argv, "' '")))
	Must(r.T, os.Rename(draft, filepath.Join(bin, "dsh")))
	return r.With("PATH", bin+":"+r.Env["PATH"])
}
