package pinned

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

// The test binary doubles as a troupe that can be killed in the middle of an install.
func TestMain(m *testing.M) {
	if cache := os.Getenv("INSTALL_INTO"); cache != "" {
		if _, err := siteOf(cache, wheelThatPrints(Version)).ensure(context.Background(), os.Stdout); err != nil {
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

const distribution = "deepseek_harness_runtime_bin-0.2.1rc2"

var thisPlatform = platforms[runtime.GOOS+"/"+runtime.GOARCH]

// wheelThatPrints has the layout of DSH's, with a script for an executable.
func wheelThatPrints(version string) []byte {
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	program := thisPlatform.runtimeIn("deepseek_harness_runtime/runtime").Program
	for _, file := range [][2]string{
		{program, "#!/bin/sh\necho " + version},
		{program + "-rg", "#!/bin/sh\n"},
		{distribution + ".dist-info/METADATA", "Metadata-Version: 2.1\nName: deepseek-harness-runtime-bin\nVersion: 0.2.1rc2\nRequires-Python: >=3.10\n"},
		{distribution + ".dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-" + thisPlatform.pipTag + "\n"},
		{distribution + ".dist-info/RECORD", ""},
	} {
		header := &zip.FileHeader{Name: file[0], Method: zip.Deflate}
		header.SetMode(0o755)
		must(io.WriteString(must(archive.CreateHeader(header)), file[1]))
	}
	must(0, archive.Close())
	return wheel.Bytes()
}

// siteOf pins that wheel.
func siteOf(cache string, wheel []byte) site {
	s := must(locate(cache, runtime.GOOS+"/"+runtime.GOARCH))
	s.sha256 = fmt.Sprintf("%x", sha256.Sum256(wheel))
	return s
}

// realPrograms are found before any test changes PATH or HOME, on which a version manager's python3 depends.
var realPrograms = func() map[string]string {
	python, _ := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	uv, _ := exec.LookPath("uv")
	return map[string]string{"python3": strings.TrimSpace(string(python)), "uv": uv}
}()

// fixture is a user with an empty cache, a real installer, and a private package index on loopback.
type fixture struct {
	*testing.T
	home, cache string
	site        site
	wheel       []byte
	downloads   atomic.Int32
	// serve, if set, answers for the wheel.
	serve atomic.Pointer[http.HandlerFunc]
}

// newFixture gives the user "uv", whose Python has no pip, or "pip", or both.
func newFixture(t *testing.T, installers ...string) *fixture {
	f := &fixture{T: t, home: t.TempDir(), wheel: wheelThatPrints(Version)}
	f.cache = filepath.Join(f.home, "a [cache]")
	f.site = siteOf(f.cache, f.wheel)
	index := httptest.NewServer(f)
	t.Cleanup(index.Close)
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if upper := strings.ToUpper(name); strings.HasPrefix(upper, "PIP_") || strings.HasPrefix(upper, "UV_") ||
			strings.HasPrefix(upper, "XDG_") || strings.HasSuffix(upper, "_PROXY") {
			t.Setenv(name, "")
			must(0, os.Unsetenv(name))
		}
	}
	url := strings.Replace(index.URL, "//", "//me:index-password@", 1) + "/simple/"
	t.Setenv("HOME", f.home)
	t.Setenv("TMPDIR", f.home)
	t.Setenv("PATH", filepath.Join(f.home, "bin"))
	t.Setenv("UV_PYTHON_DOWNLOADS", "never")
	t.Setenv("UV_HTTP_RETRIES", "0")
	t.Setenv("PIP_CONFIG_FILE", f.write("settings/pip.conf",
		"[global]\nindex-url = "+url+"\nretries = 0\nrequire-virtualenv = true\nuser = true\ntarget = ~/elsewhere\nno-binary = :all:\n"))
	t.Setenv("UV_CONFIG_FILE", f.write("settings/uv.toml",
		"index-url = '"+url+"'\nlink-mode = 'symlink'\n[pip]\nverify-hashes = false\nrequire-hashes = false\n"))
	for _, name := range installers {
		if realPrograms["python3"] == "" || name == "uv" && realPrograms["uv"] == "" {
			t.Fatal("these tests need python3 with pip, and uv, which scripts/test installs")
		}
		switch name {
		case "uv":
			t.Setenv("UV_PYTHON", realPrograms["python3"])
			f.wrap("uv", realPrograms["uv"])
		case "pip":
			f.wrap("python3", realPrograms["python3"])
		}
	}
	return f
}

func (f *fixture) write(name, text string) string {
	path := filepath.Join(f.home, name)
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// wrap puts a program on PATH as a version manager does, as the child of a script. That also records the environment.
func (f *fixture) wrap(name, program string) {
	f.write("bin/"+name, fmt.Sprintf("#!/bin/sh\nexport -p >~/settings/env\n'%s' \"$@\"\n", program))
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file := distribution + "-py3-none-" + thisPlatform.pipTag + ".whl"
	switch _, password, _ := r.BasicAuth(); {
	case password != "index-password":
		http.Error(w, "who are you", http.StatusUnauthorized)
	case !strings.HasSuffix(r.URL.Path, file):
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(w, `<!DOCTYPE html><a href="%[1]s" data-requires-python="&gt;=3.10">%[1]s</a>`, file)
	case r.Method == http.MethodHead:
	default:
		f.downloads.Add(1)
		if serve := f.serve.Load(); serve != nil {
			(*serve)(w, r)
		} else {
			_, _ = w.Write(f.wheel)
		}
	}
}

func (f *fixture) answer(serve http.HandlerFunc) { f.serve.Store(&serve) }

// stall keeps the next download waiting until release. Its request's context ends when the installer does.
func (f *fixture) stall() (begun <-chan context.Context, release func()) {
	requests, released := make(chan context.Context, 1), make(chan struct{})
	f.answer(func(w http.ResponseWriter, r *http.Request) {
		f.serve.Store(nil)
		requests <- r.Context()
		select {
		case <-released:
			_, _ = w.Write(f.wheel)
		case <-r.Context().Done():
		}
	})
	return requests, func() { close(released) }
}

func (f *fixture) start(ctx context.Context, progress io.Writer) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := f.site.ensure(ctx, progress)
		done <- err
	}()
	return done
}

func (f *fixture) install() (progress string) {
	f.Helper()
	var out strings.Builder
	rt, err := f.site.ensure(f.Context(), &out)
	if found, ok := Find(f.cache); err != nil || !ok || found != rt {
		f.Fatalf("Install = %v, %v; Find = %v, %v", rt, err, found, ok)
	}
	must(0, f.site.verify(f.Context(), f.site.dir))
	return out.String()
}

// fails installs, which must give an error with each text, and leave nothing.
func (f *fixture) fails(texts ...string) {
	f.Helper()
	err := <-f.start(f.Context(), io.Discard)
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "index-password") {
			f.Errorf("error = %v; want %q in it, and no password", err, text)
		}
	}
	f.want(false, 0)
}

// want also checks that nothing was written outside the cache.
func (f *fixture) want(installed bool, leftovers int) {
	f.Helper()
	_, ok := Find(f.cache)
	if left := stages(f.site.parent()); ok != installed || len(left) != leftovers {
		f.Fatalf("installed %v, leaving %q; want %v, %d", ok, left, installed, leftovers)
	}
	for _, entry := range must(os.ReadDir(f.home)) {
		if name := entry.Name(); name != "bin" && name != "settings" && name != filepath.Base(f.cache) {
			f.Errorf("%s is left in the user's home", name)
		}
	}
}
