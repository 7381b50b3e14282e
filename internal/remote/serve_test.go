package remote

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestANodeWaitsForItsNamesakeOnlyAsLongAsThatMayTakeToStop(t *testing.T) {
	file, o := filepath.Join(t.TempDir(), "lock"), Options{Name: "mini"}
	synctest.Test(t, func(t *testing.T) {
		first, err := awaitNamesake(t.Context(), file, o)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := awaitNamesake(t.Context(), file, o); err == nil || !strings.Contains(err.Error(), "another name with --name") {
			t.Fatalf("the second node got %v", err)
		}
		time.AfterFunc(StopLimit, func() { _ = first.Close() })
		next, err := awaitNamesake(t.Context(), file, o)
		if err != nil {
			t.Fatal(err)
		}
		_ = next.Close()
	})
}
