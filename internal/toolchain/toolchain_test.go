package toolchain_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"troupe/internal/toolchain"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func workerVars(t testing.TB, cache string, env ...string) map[string]string {
	t.Helper()
	return varsIn(t, cache, t.TempDir(), env...)
}

func varsIn(t testing.TB, cache, dir string, env ...string) map[string]string {
	t.Helper()
	vars, err := toolchain.Env(cache, dir, env)
	must(t, err)
	return vars
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestUsersOwnDirectoriesAreReplaced(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "new", "cache")
	custom := []string{"GOCACHE", "GOBIN", "GOTMPDIR", "NPM_CONFIG_CACHE", "NPM_CONFIG_STORE_DIR", "YARN_CACHE_FOLDER", "CARGO_HOME", "CARGO_TARGET_DIR"}
	var env []string
	for _, name := range custom {
		env = append(env, name+"="+t.TempDir())
	}
	vars := workerVars(t, cache, env...)
	for _, name := range custom {
		if !strings.HasPrefix(vars[name], cache) {
			t.Errorf("%s is %q", name, vars[name])
		}
	}
	if info, err := os.Stat(cache); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the cache directory: %v, %v", info, err)
	}
}

func TestGoStartsNoTelemetryThatTheSandboxWouldRefuse(t *testing.T) {
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "go", "env", "GOOS")
	cmd.Env = []string{"HOME=" + home, "GOTOOLCHAIN=local"}
	for name, value := range workerVars(t, t.TempDir()) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	must(t, cmd.Run())
	must(t, filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "upload.token" {
			t.Errorf("go wrote %s", path)
		}
		return err
	}))
}

func TestCachesChosenInSettingsFilesAreReplaced(t *testing.T) {
	for _, c := range []struct {
		file, text, variable string
		want                 bool
	}{
		{".npmrc", "\ufeffstore-dir = /mine\r\n", "npm_config_store_dir", true},
		{".config/pnpm/rc", "a=b\nstore-dir=/mine\n", "npm_config_store_dir", true},
		{".npmrc", "# store-dir=/mine\nvirtual-store-dir=.store\n", "npm_config_store_dir", false},
		{".yarnrc", `cache-folder "/mine"`, "YARN_CACHE_FOLDER", true},
	} {
		home := write(t, t.TempDir(), map[string]string{c.file: c.text})
		if _, got := workerVars(t, t.TempDir(), "HOME="+home)[c.variable]; got != c.want {
			t.Errorf("with %q in %s, %s set: %v", c.text, c.file, c.variable, got)
		}
	}
}

func TestSettingsThatWorkInTheSandboxAreLeft(t *testing.T) {
	vars := workerVars(t, t.TempDir(), "HOME="+t.TempDir(), "PLAYWRIGHT_BROWSERS_PATH=0", "CARGO_TARGET_DIR=out")
	for _, name := range []string{"PATH", "PLAYWRIGHT_BROWSERS_PATH", "CARGO_TARGET_DIR", "YARN_CACHE_FOLDER", "GOBIN", "GOPROXY"} {
		if value, ok := vars[name]; ok {
			t.Errorf("%s was set to %q", name, value)
		}
	}
}

func TestUnusableCacheIsAnError(t *testing.T) {
	file := filepath.Join(write(t, t.TempDir(), map[string]string{"file": ""}), "file")
	if _, err := toolchain.Env(file, t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadsAndSettingsFollowTheUsers(t *testing.T) {
	home := write(t, t.TempDir(), map[string]string{
		".cargo/config.toml":                      "registry",
		"browsers [all]/chromium-1100/chrome":     "old",
		".cache/node/corepack/lastKnownGood.json": "9",
	})
	cache, browsers := t.TempDir(), filepath.Join(home, "browsers [all]")
	env := []string{"HOME=" + home, "PLAYWRIGHT_BROWSERS_PATH=" + browsers}
	vars := workerVars(t, cache, env...)
	oldBrowser := filepath.Join(vars["PLAYWRIGHT_BROWSERS_PATH"], "chromium-1100")
	wantFile(t, filepath.Join(oldBrowser, "chrome"), "old")
	wantFile(t, filepath.Join(vars["CARGO_HOME"], "config.toml"), "registry")
	wantFile(t, filepath.Join(vars["COREPACK_HOME"], "lastKnownGood.json"), "9")

	must(t, os.RemoveAll(filepath.Join(browsers, "chromium-1100")))
	write(t, home, map[string]string{"browsers [all]/chromium-1200/chrome": "new", ".cache/node/corepack/lastKnownGood.json": "10"})
	must(t, os.Chtimes(filepath.Join(home, ".cache/node/corepack/lastKnownGood.json"), time.Time{}, time.Now().Add(time.Minute)))
	workerVars(t, cache, env...)
	wantFile(t, filepath.Join(vars["PLAYWRIGHT_BROWSERS_PATH"], "chromium-1200/chrome"), "new")
	wantFile(t, filepath.Join(vars["COREPACK_HOME"], "lastKnownGood.json"), "10")
	if _, err := os.Lstat(oldBrowser); err == nil {
		t.Error("the link to a removed browser is still there")
	}
}

func TestSymlinksInTheCacheLeadNoWriteOutside(t *testing.T) {
	home := write(t, t.TempDir(), map[string]string{
		".cargo/config.toml":                                     "",
		".cache/node/corepack/lastKnownGood.json":                "{}",
		"go/pkg/mod/cache/download/corp.invalid/a/@v/v1.0.0.zip": "",
	})
	for _, name := range []string{"cargo", "corepack", "corepack/lastKnownGood.json", "go", "go/pkg/mod/cache/download/corp.invalid/a/@v"} {
		cache, outside := t.TempDir(), t.TempDir()
		target := outside
		if filepath.Ext(name) == ".json" {
			target = filepath.Join(outside, "file")
		}
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(cache, name)), 0o700))
		must(t, os.Symlink(target, filepath.Join(cache, name)))
		workerVars(t, cache, "HOME="+home, "GOPRIVATE=corp.invalid")
		if entries, _ := os.ReadDir(outside); len(entries) > 0 {
			t.Errorf("a symlink at %s let %v be written", name, entries)
		}
	}
}

func TestGoProxyComesFromTheUsersSettings(t *testing.T) {
	home := write(t, t.TempDir(), map[string]string{
		"go/pkg/mod/cache/download/lock": "",
		"goenv":                          "\r\nGOPROXY=off\r\n",
		"sdk/bin/go":                     "",
		"sdk/go.env":                     "# the installation's\nGOPROXY=https://a.invalid,direct\n",
	})
	theirs := "file://" + home + "/go/pkg/mod/cache/download"
	for setting, want := range map[string]string{
		"GOENV=off":                 "https://a.invalid|" + theirs + ",https://a.invalid,direct",
		"GOENV=" + home + "/goenv":  theirs + ",off",
		"GOPROXY=b.invalid|direct":  "b.invalid|" + theirs + ",b.invalid|direct",
		"GOPROXY=direct":            "",
		"GOPATH=" + home + "/other": "",
	} {
		if got := workerVars(t, t.TempDir(), "HOME="+home, "PATH="+home+"/sdk/bin", setting)["GOPROXY"]; got != want {
			t.Errorf("with %s GOPROXY is %q, want %q", setting, got, want)
		}
	}
}

func BenchmarkEnv(b *testing.B) {
	cache, dir, env := b.TempDir(), b.TempDir(), os.Environ()
	for b.Loop() {
		varsIn(b, cache, dir, env...)
	}
}
