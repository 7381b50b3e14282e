package nodeprocess

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestALoginShellThatHangsIsEndedWithWhatItWaitsFor(t *testing.T) {
	dir := t.TempDir()
	shell, pipe := filepath.Join(dir, "shell"), filepath.Join(dir, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(shell, []byte("#!/bin/sh\n(sleep 20; echo survived) >\"$PIPE\"\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go loginEnvironment(ctx, shell, "", []string{"PATH=/usr/bin:/bin", "PIPE=" + pipe})
	output, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cancel()
	if said, err := io.ReadAll(output); len(said) > 0 || err != nil {
		t.Errorf("the shell's child said %q (%v)", said, err)
	}
}
