package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSecretsAreToldFromHonestFiles(t *testing.T) {
	header, body := "-----BEGIN RSA PRIVATE"+" KEY-----", strings.Repeat("A", 64)
	keys := distinctive([]string{"sk-abc123", "not-needed"})
	for _, c := range []struct {
		path, content string
		want          reason
	}{
		{".env", "", secret}, {"app/.env.production.local", "", secret}, {"prod.env", "", secret}, {"tests/.env", "", secret},
		{".env.example", "", ""}, {"sample.env", "", ""}, {".env.local.template", "", ""}, {".env.d.ts", "", ""}, {"src/env.go", "", ""},
		{".envrc", "use flake", ""}, {".envrc", "export API_TOKEN=abcdefgh12", secret},
		{".npmrc", "//r/:_authToken=${TOKEN}", ""}, {".npmrc", "\ufeff//r/:_authToken=abcdefgh12\r\n", secret},
		{".netrc", "", secret}, {"release.jks", "", secret}, {"src/test/resources/a.jks", "", ""},
		{"id_rsa", header + "\r\n" + body, secret}, {"account.json", `"` + header + `\n` + body, secret},
		{"old.pem", header + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: x\n\n" + body, secret},
		{"pem.go", `const header = "` + header + `"`, ""}, {"cert.pem", "-----BEGIN CERTIFICATE-----\n" + body, ""},
		{"tls_test.go", header + "\n" + body, ""}, {"tests/certs/key.pem", header + "\n" + body, ""}, {"a/__fixtures__/.env", "", ""},
		{".env.example", "KEY=sk-abc123", providerKey}, {"testdata/reply", "sk-abc123", providerKey}, {"client.py", `key="not-needed"`, ""},
	} {
		if got := secretIn(c.path, []byte(c.content), keys); got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.path, c.content, got, c.want)
		}
	}
}

func TestDependenciesAreToldFromSource(t *testing.T) {
	for file, want := range map[string]bool{
		"node_modules/x": true, "any/pyvenv.cfg": true, "target/CACHEDIR.TAG": true, "vendor/modules.txt": true, "a.egg-info/x": true,
		"fixtures/__pycache__/x": true, "fixtures/node_modules/.package-lock.json": true,
		"fixtures/node_modules/x": false, "vendor/lib.js": false, "env/x.go": false, "target/x.go": false, ".yarn/x": false, "dist/x": false,
	} {
		root := t.TempDir()
		if err := os.MkdirAll(filepath.Join(root, file), 0o700); err != nil {
			t.Fatal(err)
		}
		if got := holdsDependencies(root, filepath.Dir(file)); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}
