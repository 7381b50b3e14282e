package undo

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTrimRemovesTheOldestOfWhatOnlySnapshotsHold(t *testing.T) {
	const size = 2 << 20
	now := time.Now().UTC().Truncate(24 * time.Hour).Add(36 * time.Hour)
	day := func(ago int) string { return now.AddDate(0, 0, -ago).Format(time.DateOnly) }
	for limit, want := range map[int64]string{4 * size: "a b c d", 3 * size: "a b d", size: "d"} {
		dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "pack")
		for _, name := range []string{"a-" + day(0), "b-" + day(1), "c-" + day(2), "d-" + day(3)} {
			path := filepath.Join(dir, name, keptDir, name[:1])
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
				t.Fatal(err)
			}
		}
		if err := errors.Join(os.WriteFile(outside, nil, 0o600), os.Truncate(outside, 100*size), os.Link(outside, filepath.Join(dir, "a-"+day(0), "pack")),
			Trim(dir, limit, now, map[string]bool{"d-" + day(3): true}, os.RemoveAll)); err != nil {
			t.Fatal(err)
		}
		left, _ := filepath.Glob(filepath.Join(dir, "*", keptDir, "*"))
		for i := range left {
			left[i] = filepath.Base(left[i])
		}
		if got := strings.Join(left, " "); got != want {
			t.Errorf("under %d bytes, %q are left, want %q", limit, got, want)
		}
	}
}
