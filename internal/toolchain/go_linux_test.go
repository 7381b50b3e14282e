package toolchain_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The fixtures import nothing from the standard library, which a cold cache takes seconds to compile.
const goModule = "corp.invalid/Team/lib"

// A goProxy serves goModule, and stands in for the rest of the network as an HTTPS proxy that refuses.
type goProxy struct {
	t        *testing.T
	mu       sync.Mutex
	latest   string
	status   int
	requests []string
}

func (p *goProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r.Method+" "+r.RequestURI)
	file, found := strings.CutPrefix(r.URL.Path, "/corp.invalid/!team/lib/@v/")
	ext := path.Ext(file)
	version := strings.TrimSuffix(file, ext)
	switch {
	case p.status != 0:
		w.WriteHeader(p.status)
	case !found:
		http.NotFound(w, r)
	case file == "list":
		_, _ = fmt.Fprintln(w, p.latest)
	case ext == ".info":
		_, _ = fmt.Fprintf(w, `{"Version":%q}`, version)
	case ext == ".mod":
		_, _ = fmt.Fprintln(w, "module", goModule)
	default:
		archive := zip.NewWriter(w)
		name := goModule + "@" + version + "/lib.go"
		entry, err := archive.Create(name)
		if err == nil {
			_, err = fmt.Fprint(entry, "package lib\nconst N = 7\n")
		}
		if err := errors.Join(err, archive.Close()); err != nil {
			p.t.Error(err)
		}
	}
}

// reset changes what the proxy answers, and returns the requests since the last reset.
func (p *goProxy) reset(latest string, status int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.latest, p.status, p.requests = latest, status, nil
	return requests
}

// newGoMachine has a project whose one dependency the user has downloaded.
func newGoMachine(t *testing.T) (*machine, *goProxy) {
	t.Helper()
	m, proxy := newMachine(t), &goProxy{t: t, latest: "v1.0.0"}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	m.env = append(m.env, "GOTOOLCHAIN=local", "GOSUMDB=off", "GOFLAGS=-modcacherw", "HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL)
	write(t, m.project, map[string]string{
		"go.mod": "module app\ngo 1.22\n",
		"app.go": fmt.Sprintf("package app\nimport %q\nconst N = lib.N\n", goModule),
	})
	m.asUser("go telemetry off; go env -w GOPROXY=" + server.URL + ",direct; go mod tidy")
	proxy.reset("v1.0.0", 0)
	return m, proxy
}

func TestGoBuildsWithModulesThatOnlyTheUserHas(t *testing.T) {
	for _, setting := range []string{"GOPROXY=off", "GOPROXY=direct", "GOPRIVATE=other.invalid,*.invalid/Team", "GONOPROXY=corp.invalid/ GOPROXY=off"} {
		t.Run(setting, func(t *testing.T) {
			m, proxy := newGoMachine(t)
			const snapshot = `find "$HOME/go" -type f -exec cksum {} + | sort`
			before := m.asUser("go env -w " + setting + "; " + snapshot)
			m.asWorker("go build")
			if requests := proxy.reset("", 0); len(requests) > 0 {
				t.Errorf("the build asked the network for %v", requests)
			}
			_, _ = m.tryAsWorker(`echo x >> "$GOMODCACHE"/cache/download/corp.invalid/!team/lib/@v/v1.0.0.zip`)
			if after := m.asUser(snapshot); after != before {
				t.Errorf("the user's cache changed:\n%s\n%s", before, after)
			}
		})
	}
}

func TestGoSeesPrivateVersionsDownloadedLater(t *testing.T) {
	m, proxy := newGoMachine(t)
	m.env = append(m.env, "GOPRIVATE=corp.invalid")
	m.asWorker("go build")
	m.asUser("GOPRIVATE= go get " + goModule + "@v1.1.0")
	proxy.reset("", http.StatusForbidden)
	if got := m.asWorker("go build 2>/dev/null; go list -m " + goModule); got != goModule+" v1.1.0" {
		t.Errorf("built with %q", got)
	}
	// The links now dangle, and must not block a download.
	m.asUser("go clean -modcache")
	proxy.reset("v1.1.0", 0)
	m.asWorker("GOPRIVATE= go build")
}

func TestGoFallsBackOnTheUsersCacheWhenTheProxyIsDown(t *testing.T) {
	m, proxy := newGoMachine(t)
	proxy.reset("", http.StatusBadGateway)
	m.asWorker("go build")
}

func TestGoLatestIsTheProxysNotTheUsersCaches(t *testing.T) {
	m, proxy := newGoMachine(t)
	proxy.reset("v1.2.0", 0)
	if got := m.asWorker("go list -m " + goModule + "@latest"); got != goModule+" v1.2.0" {
		t.Errorf("latest is %q", got)
	}
}

func TestGoRespectsAProxysRefusal(t *testing.T) {
	m, proxy := newGoMachine(t)
	proxy.reset("", http.StatusForbidden)
	out, err := m.tryAsWorker("go mod download corp.invalid/banned@v1.0.0")
	requests := proxy.reset("", 0)
	if err == nil || len(requests) == 0 || slices.ContainsFunc(requests, func(r string) bool { return strings.HasPrefix(r, "CONNECT") }) {
		t.Errorf("%v after %v:\n%s", err, requests, out)
	}
}

func TestGoInstallsIntoTheCache(t *testing.T) {
	m, _ := newGoMachine(t)
	write(t, m.project, map[string]string{"tool/main.go": "package main\nfunc main() {}\n"})
	for _, setting := range []string{"GOBIN=", `GOBIN="$HOME/bin"`} {
		m.asUser("go env -w " + setting)
		if got := m.asWorker("go list -f {{.Target}} ./tool"); got != m.cache+"/go/bin/tool" {
			t.Errorf("with %s, go install writes %s", setting, got)
		}
	}
}
