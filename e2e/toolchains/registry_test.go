//go:build toolchains

package toolchains

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
)

type files = map[string]string

// registry serves version 1.0.0 of a package named seven, as npm, the Go proxy, crates.io, PyPI and Maven Central would.
type registry struct {
	url       string
	downloads atomic.Int32
}

func startRegistry(t *testing.T, wrappers ...func(http.Handler) http.Handler) *registry {
	mux := http.NewServeMux()
	var handler http.Handler = mux
	for _, wrap := range wrappers {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	reg := &registry{url: server.URL}
	index := func(path, kind, format string, args ...any) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			_, _ = fmt.Fprintf(w, format, args...)
		})
	}
	archive := func(path string, content []byte) string {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				reg.downloads.Add(1)
			}
			w.Header().Set("Cache-Control", "max-age=31536000, immutable")
			_, _ = w.Write(content)
		})
		return server.URL + path
	}

	npm := tarred(t, files{"package/package.json": `{"name":"seven","version":"1.0.0"}`, "package/index.js": "module.exports = 7"})
	integrity := sha512.Sum512(npm)
	index("/npm/seven", "application/json", `{"name":"seven","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},
		"versions":{"1.0.0":{"name":"seven","version":"1.0.0","dist":{"tarball":%q,"integrity":"sha512-%s"}}}}`,
		archive("/npm/seven/-/seven-1.0.0.tgz", npm), base64.StdEncoding.EncodeToString(integrity[:]))

	const module = "example.invalid/seven"
	index("/go/"+module+"/@v/v1.0.0.info", "application/json", `{"Version":"v1.0.0"}`)
	index("/go/"+module+"/@v/v1.0.0.mod", "text/plain", "module %s\n", module)
	archive("/go/"+module+"/@v/v1.0.0.zip", zipped(t, files{module + "@v1.0.0/seven.go": "package seven\n\nconst N = 7\n"}))

	crate := tarred(t, files{
		"seven-1.0.0/Cargo.toml": "[package]\nname = \"seven\"\nversion = \"1.0.0\"\n", "seven-1.0.0/src/lib.rs": "pub const N: u8 = 7;",
	})
	archive("/cargo/seven.crate", crate)
	index("/cargo/config.json", "application/json", `{"dl":%q,"auth-required":%t}`, reg.url+"/cargo/{crate}.crate", len(wrappers) > 0)
	index("/cargo/se/ve/seven", "text/plain", `{"name":"seven","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256(crate))
	for name, content := range moreCrates {
		inDir := files{}
		for file, text := range content {
			inDir[name+"-1.0.0/"+file] = strings.Replace(text, "PACKAGE", fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\nedition = \"2021\"\n", name), 1)
		}
		crate := tarred(t, inDir)
		archive("/cargo/"+name+".crate", crate)
		index("/cargo/"+name[:2]+"/"+name[2:4]+"/"+name, "text/plain", `{"name":%q,"vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, name, sha256.Sum256(crate))
	}

	wheel := zipped(t, files{
		"seven.py":                       "N = 7\n",
		"seven-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: seven\nVersion: 1.0.0\n",
		"seven-1.0.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"seven-1.0.0.dist-info/RECORD":   "seven.py,,\n",
	})
	const wheelName = "seven-1.0.0-py3-none-any.whl"
	index("/pypi/seven/", "text/html", `<!DOCTYPE html><a href="%s#sha256=%x">%s</a>`, archive("/wheels/"+wheelName, wheel), sha256.Sum256(wheel), wheelName)

	const artifact = "/maven/invalid/example/seven/1.0.0/seven-1.0.0"
	index(artifact+".pom", "text/xml", "%s", strings.Replace(pom("seven", ""), ">1<", ">1.0.0<", 1))
	archive(artifact+".jar", zipped(t, files{"seven.txt": "7"}))
	return reg
}

func tarred(t *testing.T, content files) []byte {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for name, text := range content {
		rig.Must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
		_, err := io.WriteString(archive, text)
		rig.Must(t, err)
	}
	rig.Must(t, errors.Join(archive.Close(), compressed.Close()))
	return out.Bytes()
}

func zipped(t *testing.T, content files) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range content {
		file, err := archive.Create(name)
		rig.Must(t, err)
		_, err = io.WriteString(file, text)
		rig.Must(t, err)
	}
	rig.Must(t, archive.Close())
	return out.Bytes()
}
