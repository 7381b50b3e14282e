package config

import (
	"strings"
	"testing"
)

func TestLinesOfACheckAreNeverJoinedByAccident(t *testing.T) {
	for text, want := range map[string]string{
		"check:\n  echo a\n  false\n":           "",
		"check: echo a\n  false\n":              "",
		"check: \"echo a\n  false\"\n":          "",
		"check:\n  echo a \\\n  b\n":            "",
		"check: |\n  echo a\n  false\n":         "echo a\nfalse",
		"check: >\n  pytest\n  tests\n":         "pytest tests",
		"check:\n  a &&\n  b\n\n\nrepairs: 1\n": "a && b",
		"check:\n  a\n  --fast\n  && b\n":       "a --fast && b",
		"check:\n\n  a # why\n# more\n":         "a",
		"check: \"a\\nb\"\n\nrepairs: 1":        "a\nb",
	} {
		var c Config
		err := source{path: ProjectFile, project: true, text: text}.apply(&c, keys)
		if want == "" && (err == nil || !strings.Contains(err.Error(), "put | after the colon")) || want != "" && (err != nil || c.Check != want) {
			t.Errorf("%q gives %q (%v), want %q", text, c.Check, err, want)
		}
	}
}
