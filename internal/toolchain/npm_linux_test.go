package toolchain_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func TestNpmInstallsFromTheUsersRegistryIntoASharedCache(t *testing.T) {
	m := newMachine(t)
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".tgz") {
			_, _ = fmt.Fprintf(w, `{"name":"seven","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":
				{"name":"seven","version":"1.0.0","dist":{"tarball":"http://%s/seven.tgz"}}}}`, r.Host)
			return
		}
		zipped := gzip.NewWriter(w)
		archive := tar.NewWriter(zipped)
		if err := errors.Join(archive.AddFS(fstest.MapFS{
			"package/package.json": {Data: []byte(`{"name":"seven","version":"1.0.0"}`)},
			"package/index.js":     {Data: []byte(`module.exports = 7`)},
		}), archive.Close(), zipped.Close()); err != nil {
			t.Error(err)
		}
	}))
	defer registry.Close()
	write(t, m.home, map[string]string{".npmrc": "registry=" + registry.URL + "\ncache=~/mine\naudit=false\nupdate-notifier=false\n"})
	write(t, m.project, map[string]string{"package.json": `{"dependencies":{"seven":"1.0.0"}}`})

	if out, err := m.sandboxed(m.env, "npm install"); err == nil {
		t.Fatalf("the sandbox let npm write the user's cache:\n%s", out)
	}
	m.asWorker("npm install")
	registry.Close()
	if got := m.asWorker(`rm -r node_modules; npm install --offline >/dev/null; node -p 'require("seven")'`); got != "7" {
		t.Errorf("the second worker printed %q", got)
	}
}
