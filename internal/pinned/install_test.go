package pinned

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func withEachInstaller(t *testing.T, test func(*fixture)) {
	for _, name := range []string{"uv", "pip"} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, name)) })
	}
}

func TestInstallsOnceWithTheUsersIndexAndWithoutTheirKeys(t *testing.T) {
	withEachInstaller(t, func(f *fixture) {
		passes := map[string]bool{
			"DEEPSEEK_API_KEY": false, "ANTHROPIC_AUTH_TOKEN": false, "my_secret": false, "AWS_BEARER_TOKEN_BEDROCK": false,
			"UV_INDEX_CORP_PASSWORD": true, "AWS_SECRET_ACCESS_KEY": true, "FTP_PROXY": true,
		}
		for name := range passes {
			f.Setenv(name, "value")
		}
		if out := f.install(); !strings.HasPrefix(out, "Installing DSH") || !strings.Contains(out, "\nInstalled DSH") {
			f.Errorf("progress = %q", out)
		}
		env := string(must(os.ReadFile(filepath.Join(f.home, "settings/env"))))
		for name, want := range passes {
			if got := strings.Contains(env, " "+name+"="); got != want {
				f.Errorf("%s reached the installer: %v, want %v", name, got, want)
			}
		}
		f.Setenv("PATH", "")
		if out := f.install(); out != "" {
			f.Errorf("progress with nothing to do = %q", out)
		}
		f.want(true, 0)
	})
}

func TestABadDownloadLeavesNothing(t *testing.T) {
	withEachInstaller(t, func(f *fixture) {
		f.answer(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(wheelThatPrints(Version + " altered")) })
		f.fails("the download failed", f.site.sha256)
		f.answer(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(f.wheel)))
			_, _ = w.Write(f.wheel[:len(f.wheel)/2])
		})
		f.fails("the download failed", "run the command again")
		f.answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		f.fails("403")
	})
}

func TestARuntimeThatDoesNotRunIsNotKept(t *testing.T) {
	f := newFixture(t, "uv")
	for script, want := range map[string]string{"9.9.9": "another version", "no GLIBC_2.28; exit 1": "\n  no GLIBC_2.28"} {
		f.wheel = wheelThatPrints(script)
		f.site = siteOf(f.cache, f.wheel)
		f.fails(want, "glibc 2.28")
	}
}

func TestPipTakesOverFromAUVThatFails(t *testing.T) {
	f := newFixture(t, "uv", "pip")
	t.Setenv("UV_PYTHON", filepath.Join(f.home, "no-python"))
	if out := f.install(); !strings.Contains(out, "with uv\n") || !strings.Contains(out, "with python3 -m pip\n") {
		t.Errorf("progress = %q", out)
	}
	f.want(true, 0)
}

func TestReplacesAPartlyDeletedRuntime(t *testing.T) {
	f := newFixture(t, "uv")
	f.install()
	must(0, os.Remove(f.site.runtimeIn(f.site.dir).Program+"-rg"))
	f.want(false, 0)
	f.install()
	f.want(true, 0)
}

func TestTheErrorSaysWhatIsNeeded(t *testing.T) {
	f := newFixture(t)
	f.write("bin/python3", "#!/bin/sh\necho No module named pip; exit 1")
	f.write("bin/pip", "#!/bin/sh\necho pip 18.1 from somewhere")
	f.fails("neither uv nor pip 20", "install one of them")
	f.site.loader = filepath.Join(f.home, "ld-linux.so")
	f.fails("needs glibc 2.28", "musl")
	if _, err := locate(f.cache, "freebsd/amd64"); err == nil || !strings.Contains(err.Error(), "not on freebsd/amd64; install DSH") {
		t.Errorf("error = %v", err)
	}
}

func TestCancelEndsTheInstallerAndItsChildren(t *testing.T) {
	f := newFixture(t, "uv", "pip")
	begun, _ := f.stall()
	ctx, cancel := context.WithCancel(t.Context())
	done := f.start(ctx, io.Discard)
	request := <-begun
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || f.downloads.Load() != 1 {
		t.Errorf("error = %v after %d downloads", err, f.downloads.Load())
	}
	<-request.Done()
	f.want(false, 0)
}

func TestSecondInstallWaitsForTheFirst(t *testing.T) {
	f := newFixture(t, "pip")
	begun, release := f.stall()
	first := f.start(t.Context(), io.Discard)
	<-begun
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
	release()
	if err := errors.Join(<-first, <-second); err != nil || f.downloads.Load() != 1 {
		t.Fatalf("error = %v after %d downloads", err, f.downloads.Load())
	}
	f.want(true, 0)
}

func TestSurvivesSIGKILLWithTheInstallerStillRunning(t *testing.T) {
	f := newFixture(t, "uv")
	begun, release := f.stall()
	troupe := exec.Command(must(os.Executable()))
	troupe.Env = append(os.Environ(), "INSTALL_INTO="+f.cache)
	must(0, troupe.Start())
	<-begun
	must(0, troupe.Process.Kill())
	_ = troupe.Wait()
	f.want(false, 1)

	f.install()
	f.want(true, 1)

	orphan := must(os.Open(stages(f.site.parent())[0]))
	release()
	must(0, errors.Join(syscall.Flock(int(orphan.Fd()), syscall.LOCK_EX), orphan.Close()))
	f.install()
	f.want(true, 0)
}

func TestProgressCountsWhatHasArrived(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "part"), make([]byte, 2e6), 0o600))
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		start := time.Now()
		stop := report(w, dir)
		line := must(bufio.NewReader(r).ReadString('\n'))
		stop()
		if line != "  2 MB written, 3s\n" || time.Since(start) != reportEvery {
			t.Errorf("progress = %q after %s", line, time.Since(start))
		}
	})
}
