package dsh

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
)

func TestAHostIsSilentOnlyWhileTheDaemonListens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		defer theirs.Close()
		e := &watchedPipe{ReadWriteCloser: ours}
		silent := func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 10*hangLimit)
			defer cancel()
			return e.awaitSilence(ctx, hangLimit)
		}
		if silent() {
			t.Error("silent, though nobody was reading")
		}
		go func() { _, _ = e.Read(make([]byte, 1)) }()
		if !silent() {
			t.Error("not silent, though a read waited in vain")
		}
	})
}
