package dsh

import (
	"os"
	"path/filepath"
	"testing"

	"troupe/internal/home"
)

func TestASessionGoesWithItsFreshOnesAndNoOther(t *testing.T) {
	dir := home.Dir(t.TempDir())
	stays := map[string]bool{"a": false, SessionID("a", 1): false, SessionID("a", 12): false, AsideID("a", "review-1"): false, "a-b": true, "ab-2": true, "2": true}
	group := filepath.Join(privateHome(dir), "sessions", "project")
	for session := range stays {
		if err := os.MkdirAll(filepath.Join(group, session), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := RemovePrivateSession(dir, "a", false); err != nil {
		t.Fatal(err)
	}
	for session, want := range stays {
		if _, err := os.Stat(filepath.Join(group, session)); (err == nil) != want {
			t.Errorf("%s: %v", session, err)
		}
	}
}
