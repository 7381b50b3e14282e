package dsh

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnythingOfTheUsersGetsAHostWithEveryRow(t *testing.T) {
	const manifest, stock = "profiles/headless/package.json", `"@deepseek-ai/dsh-base","@deepseek-ai/dsh-headless"`
	for _, c := range []struct {
		file, text string
		bare       bool
	}{
		{"profiles/headless/" + PatchFile, "# Your patch layer\n[]\n", true},
		{manifest, `{"dsh":{"profile":{"bundles":[` + stock + `]}}}`, true},
		{manifest, `{"dsh":{"profile":{"bundles":[` + stock + `,"theirs"]}}}`, false},
		{"settings.yaml", "llm-pi-ai: {}\n", false},
		{".credentials.yaml", "version: 1\n", false},
		{PatchFile, "- insert: [{name: theirs}]\n", false},
		{"profiles/web/" + PatchFile, "- {id: llm-pi-ai, config: {}}\n", false},
		{"profiles/headless/" + PatchFile, "- [", false},
	} {
		launch := Launch{Private: true, Home: t.TempDir()}
		before, path := launch.Key(), filepath.Join(launch.Home, c.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if sameHost := launch.Key() == before; launch.bare() != c.bare || sameHost != c.bare {
			t.Errorf("with %q in %s: bare is %t, and the same host %t", c.text, c.file, launch.bare(), sameHost)
		}
	}
}
