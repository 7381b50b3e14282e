package pinned

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// The test binary doubles as a troupe that can be killed in the middle of an install.
func TestMain(m *testing.M) {
	if cache := os.Getenv("INSTALL_INTO"); cache != "" {
		if _, err := Install(context.Background(), cache, os.Stdout); err != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is an empty cache and a fake npm. That npm's script may call install, which lays out a whole
// runtime, and hold, which blocks until the test lets go.
type fixture struct {
	*testing.T
	dir, cache string
	site       site
}

func newFixture(t *testing.T) fixture {
	dir := t.TempDir()
	f := fixture{T: t, dir: dir, cache: filepath.Join(dir, "a cache")}
	f.site = must(locate(f.cache, runtime.GOOS+"/"+runtime.GOARCH))
	t.Setenv("HOME", dir)
	t.Setenv("npm_config_userconfig", "")
	t.Setenv("NPM_CONFIG_USERCONFIG", "")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("NODE", f.site.runtimeIn(".").Node)
	t.Setenv("SCRIPT", f.site.runtimeIn(".").Script)
	f.write("packages", strings.Join(must(f.site.packages()), "\n"))
	f.write("node", "#!/bin/sh\necho "+Version)
	if err := errors.Join(syscall.Mkfifo(f.path("held"), 0o600), syscall.Mkfifo(f.path("release"), 0o600)); err != nil {
		t.Fatal(err)
	}
	f.npm("install")
	return f
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }
func (f fixture) read(name string) string { return string(must(os.ReadFile(f.path(name)))) }

// write replaces the file, so that a script that is running keeps its text.
func (f fixture) write(name, text string) {
	os.Remove(f.path(name))
	if err := os.WriteFile(f.path(name), []byte(text), 0o700); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) npm(script string) {
	f.write("npm", `#!/bin/sh -e
install() {
	test -s package.json -a -s package-lock.json
	mkdir -p $(cat ~/packages) "${NODE%/*}" "${SCRIPT%/*}"
	for p in $(cat ~/packages); do : >$p/package.json; done
	: >"$SCRIPT"; cp ~/node "$NODE"
}
hold() { exec 4>~/held; cat ~/release; }
echo "$*" >>~/calls; env >~/env
`+script+"\n")
}

// held waits until npm is in hold, and returns a wait for the end of npm and its children.
func (f fixture) held() (ended func()) {
	fifo := must(os.Open(f.path("held")))
	return func() {
		must(io.ReadAll(fifo))
		fifo.Close()
	}
}

func (f fixture) release() { must(os.OpenFile(f.path("release"), os.O_WRONLY, 0)).Close() }

func (f fixture) start(ctx context.Context, progress io.Writer) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := Install(ctx, f.cache, progress)
		done <- err
	}()
	return done
}

func (f fixture) install() (progress string) {
	f.Helper()
	var out strings.Builder
	rt, err := Install(f.Context(), f.cache, &out)
	if found, ok := Find(f.cache); err != nil || !ok || found != rt {
		f.Fatalf("Install = %v, %v; Find = %v, %v", rt, err, found, ok)
	}
	return out.String()
}

func (f fixture) want(installed bool, npmCalls, leftovers int) {
	f.Helper()
	_, ok := Find(f.cache)
	calls, left := strings.Count(f.read("calls"), "\n"), stages(f.site.parent())
	if ok != installed || calls != npmCalls || len(left) != leftovers {
		f.Fatalf("installed %v after %d npm calls, leaving %q; want %v, %d, %d", ok, calls, left, installed, npmCalls, leftovers)
	}
}

func TestInstallsOnce(t *testing.T) {
	f := newFixture(t)
	if out := f.install(); !strings.HasPrefix(out, "Installing DSH") || !strings.Contains(out, "\nInstalled DSH") {
		t.Errorf("progress = %q", out)
	}
	if out := f.install(); out != "" {
		t.Errorf("progress with nothing to do = %q", out)
	}
	f.want(true, 1, 0)
	if !strings.Contains(f.read("calls"), "--ignore-scripts") {
		t.Error("npm may run install scripts")
	}
}

func TestReplacesAPartlyDeletedRuntime(t *testing.T) {
	f := newFixture(t)
	f.install()
	os.Remove(f.site.runtimeIn(f.site.dir).Node)
	f.want(false, 1, 0)
	f.install()
	f.want(true, 2, 0)
}

func TestNPMGetsOnlyItsOwnSecrets(t *testing.T) {
	f := newFixture(t)
	f.write(".npmrc", "//registry.example/:_authToken=${COMPANY_TOKEN}\n")
	passes := map[string]bool{
		"DEEPSEEK_API_KEY": false, "ANTHROPIC_AUTH_TOKEN": false, "my_secret": false,
		"NPM_TOKEN": true, "COMPANY_TOKEN": true, "HTTPS_PROXY": true,
	}
	for name := range passes {
		t.Setenv(name, "value")
	}
	f.install()
	for name, want := range passes {
		if got := strings.Contains(f.read("env"), name+"=value"); got != want {
			t.Errorf("%s reached npm: %v, want %v", name, got, want)
		}
	}
}

func TestFailurePublishesNothing(t *testing.T) {
	for name, c := range map[string]struct{ npm, want string }{
		"registry's answer": {`printf '\033[31mnpm error code E503\n' >&2; exit 1`, "run the command again\n  npm error code E503"},
		"optional package":  {`install; rm -r node_modules/@vscode/ripgrep-*`, "npm left out @vscode/ripgrep-"},
		"broken Node":       {`install; printf '#!/bin/sh\necho no GLIBC; exit 1' >$NODE`, "\n  no GLIBC"},
		"wrong version":     {`install; printf '#!/bin/sh\necho 9.9.9' >$NODE`, "another version"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.npm(c.npm)
			if err := <-f.start(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("error = %v, want %q in it", err, c.want)
			}
			f.want(false, 1, 0)
		})
	}
}

func TestNoNPM(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Install(t.Context(), t.TempDir(), io.Discard); err == nil || !strings.Contains(err.Error(), "install Node.js") {
		t.Errorf("error = %v", err)
	}
}

func TestUnsupportedPlatform(t *testing.T) {
	if _, err := locate(t.TempDir(), "freebsd/amd64"); err == nil || !strings.Contains(err.Error(), "not on freebsd/amd64; install DSH") {
		t.Errorf("error = %v", err)
	}
}

func TestCancelEndsNPMAndItsChildren(t *testing.T) {
	f := newFixture(t)
	f.npm("install; hold")
	ctx, cancel := context.WithCancel(t.Context())
	done := f.start(ctx, io.Discard)
	ended := f.held()
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
	ended()
	f.want(false, 1, 0)
}

func TestSecondInstallWaitsForTheFirst(t *testing.T) {
	f := newFixture(t)
	f.npm("hold; install")
	first := f.start(t.Context(), io.Discard)
	ended := f.held()
	waiter := func(ctx context.Context) <-chan error {
		r, w := io.Pipe()
		defer r.Close()
		done := f.start(ctx, w)
		if line := must(bufio.NewReader(r).ReadString('\n')); !strings.HasPrefix(line, "Waiting") {
			t.Errorf("progress = %q", line)
		}
		return done
	}
	ctx, cancel := context.WithCancel(t.Context())
	second, impatient := waiter(t.Context()), waiter(ctx)
	cancel()
	if err := <-impatient; !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled waiter: %v", err)
	}
	f.release()
	ended()
	if err := errors.Join(<-first, <-second); err != nil {
		t.Fatal(err)
	}
	f.want(true, 1, 0)
}

func TestSurvivesSIGKILLWithNPMStillRunning(t *testing.T) {
	f := newFixture(t)
	f.npm("hold; install; : >$NODE")
	troupe := exec.Command(must(os.Executable()))
	troupe.Env = append(os.Environ(), "INSTALL_INTO="+f.cache)
	if err := troupe.Start(); err != nil {
		t.Fatal(err)
	}
	ended := f.held()
	if err := troupe.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = troupe.Wait()
	f.want(false, 1, 1)

	f.npm("install")
	f.install()
	f.want(true, 2, 1)

	orphan := must(os.Open(stages(f.site.parent())[0]))
	f.release()
	ended()
	if err := errors.Join(syscall.Flock(int(orphan.Fd()), syscall.LOCK_EX), orphan.Close()); err != nil {
		t.Fatal(err)
	}
	f.install()
	f.want(true, 2, 0)
	if err := f.site.verify(t.Context(), f.site.dir, nil); err != nil {
		t.Errorf("the orphan harmed the runtime: %v", err)
	}
}

func TestProgressCountsPackages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		start := time.Now()
		stop := report(w, ".", []string{".", "absent"})
		line := must(bufio.NewReader(r).ReadString('\n'))
		stop()
		if line != "  unpacking 1 of 2 packages, 3s\n" || time.Since(start) != reportEvery {
			t.Errorf("progress = %q after %s", line, time.Since(start))
		}
	})
}

func TestLockfilePinsEveryPlatform(t *testing.T) {
	var lock struct {
		Packages map[string]struct{ Version, Integrity, Resolved string }
	}
	if err := json.Unmarshal(lockfile, &lock); err != nil {
		t.Fatal(err)
	}
	if got := lock.Packages["node_modules/@deepseek-ai/dsh"].Version; got != Version {
		t.Errorf("the lockfile has DSH %s, want %s", got, Version)
	}
	for dir, pkg := range lock.Packages {
		if dir != "" && (pkg.Integrity == "" || pkg.Resolved != "") {
			t.Errorf("%s needs a hash and no URL: %+v", dir, pkg)
		}
	}
	for system, p := range platforms {
		if !strings.Contains(strings.Join(must(p.packages()), " "), "node_modules/"+p.nodePackage) {
			t.Errorf("no Node for %s", system)
		}
	}
}
