package cli

import (
	"os"
	"strings"
	"testing"
)

// troupe runs a command line in a new, empty home, and fails if that leaves anything there.
func troupe(t *testing.T, args ...string) (stdout, stderr string, status exitStatus) {
	t.Helper()
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	t.Setenv("TROUPE_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	var out, diagnostics strings.Builder
	status = (&app{stdin: strings.NewReader(""), stdout: &out, stderr: &diagnostics}).execute(t.Context(), args)
	if left, _ := os.ReadDir(userHome); len(left) > 0 {
		t.Errorf("%q made %s", args, left[0].Name())
	}
	return out.String(), diagnostics.String(), status
}

func TestAMistakeIsAnsweredWithTheNextStep(t *testing.T) {
	for remedy, args := range map[string][]string{
		"Did you mean this?\n\tlist":      {"lst"},
		"Did you mean this?\n\tlogs":      {"help", "log"},
		"\tkill\n":                        {"stop", "x"},
		"takes `troupe mcp`":              {"install", "cursor"},
		"the form is `troupe list":        {"list", "x"},
		"the form is `troupe wait [RUN]":  {"wait", "a", "b"},
		"put quotes around a TASK":        {"run", "fix", "it"},
		"such as 90s":                     {"run", "--timeout", "5", "x"},
		"put -- before it":                {"run", "- fix it"},
		"name one shell: bash, fish, zsh": {"completion", "csh"},
		"use `troupe list`":               {"top"},
	} {
		stdout, stderr, status := troupe(t, args...)
		if status != exitUsage || stdout != "" || !strings.Contains(stderr, remedy) || !strings.Contains(stderr, "--help") {
			t.Errorf("%q exited with %d, and printed %q and %q; want %q", args, status, stdout, stderr, remedy)
		}
	}
}

func TestHelpVersionAndCompletionStartNothing(t *testing.T) {
	for want, args := range map[string][]string{
		"pinned DSH":      {"--version"},
		"troupe logs -f":  {"help", "logs"},
		"#compdef troupe": {"completion", "zsh"},
		":36\n":           {"__complete", "logs", ""},
	} {
		if stdout, stderr, status := troupe(t, args...); status != 0 || !strings.Contains(stdout, want) {
			t.Errorf("%q exited with %d, and printed %q and %q; want %q", args, status, stdout, stderr, want)
		}
	}
}
