package git

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheOutputOfAGitThatWasStoppedIsNotRead(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "git")
	if err := os.WriteFile(program, []byte("#!/bin/sh\nprintf '? whole\\0001 '; exit 143\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if s, err := New(program, nil, nil).in(dir).status(t.Context(), "sha1"); err == nil || len(s.changed) > 0 {
		t.Errorf("got %v, %v", s, err)
	}
}
