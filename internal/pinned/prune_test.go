package pinned

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

func TestOnlyAnotherRuntimeThatIsLongUnusedIsPruned(t *testing.T) {
	cache, cutoff := t.TempDir(), time.Now().Add(-time.Hour)
	current, err := locate(cache, runtime.GOOS+"/"+runtime.GOARCH)
	const unused, held, lately = "linux-x64-000000000000", "linux-x64-111111111111", "linux-x64-222222222222"
	names := []string{filepath.Base(current.dir), unused, held, lately, "something-else"}
	for _, name := range names {
		dir := filepath.Join(current.parent(), name)
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, "files"), 0o700))
		if name == held {
			defer Hold(current.runtimeIn(dir).Program)()
		}
		err = errors.Join(err, os.Chtimes(dir, time.Time{}, cutoff.Add(-time.Hour)))
		if name == lately {
			Hold(current.runtimeIn(dir).Program)()
		}
	}
	if err = errors.Join(err, Prune(cache, cutoff)); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(current.parent()); len(left) != len(names)-1 || exists(filepath.Join(current.parent(), unused)) {
		t.Errorf("left %v", left)
	}
}
