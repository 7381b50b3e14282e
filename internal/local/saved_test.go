package local

import (
	"os"
	"path/filepath"
	"testing"

	"troupe/internal/home"
)

func mustDo(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saveSeven saves deps/seven under a key.
func saveSeven(t *testing.T, s *spares, key string) (_ *saved, source string) {
	source = t.TempDir()
	mustDo(t, os.Mkdir(filepath.Join(source, "deps"), 0o755))
	mustDo(t, os.WriteFile(filepath.Join(source, "deps/seven"), []byte("7"), 0o755))
	entry, first, err := s.find(t.Context(), user{}, key)
	if mustDo(t, err); !first {
		t.Fatalf("%s was saved already", key)
	}
	mustDo(t, s.save(t.Context(), entry, source, []string{"deps"}))
	s.finish(user{}, entry, true)
	return entry, source
}

func TestNoWriteReachesTheNextCopyOfSavedFiles(t *testing.T) {
	s := newSpares(t.Context(), home.Dir(t.TempDir()))
	defer s.close()
	entry, dir := saveSeven(t, s, "a")
	original, err := os.Stat(filepath.Join(dir, "deps/seven"))
	mustDo(t, err)
	for range 3 {
		mustDo(t, os.WriteFile(filepath.Join(dir, "deps/seven"), []byte("8"), 0)) // in place, as would pass a hard link
		dir = t.TempDir()
		mustDo(t, s.restore(t.Context(), user{}, entry, dir))
		content, _ := os.ReadFile(filepath.Join(dir, "deps/seven"))
		info, err := os.Stat(filepath.Join(dir, "deps/seven"))
		if mustDo(t, err); string(content) != "7" || info.Mode() != original.Mode() || !info.ModTime().Equal(original.ModTime()) {
			t.Fatalf("the copy has %q, with mode %v and time %v", content, info.Mode(), info.ModTime())
		}
	}
	if _, first, _ := s.find(t.Context(), user{checks: true}, "a"); !first {
		t.Error("the checks got what the workers had saved")
	}
}

func TestSavedFilesThatHaveGoneAreNotRestored(t *testing.T) {
	s := newSpares(t.Context(), home.Dir(t.TempDir()))
	defer s.close()
	entry, _ := saveSeven(t, s, "a")
	mustDo(t, os.RemoveAll(s.dir))
	if dir := t.TempDir(); s.restore(t.Context(), user{}, entry, dir) == nil || exists(filepath.Join(dir, "deps")) {
		t.Fatal("something was restored")
	}
	saveSeven(t, s, "a")
}

func TestSparesAreBoundedAndOutliveNoDaemon(t *testing.T) {
	state := home.Dir(t.TempDir())
	crashed := newSpares(t.Context(), state)
	oldest, _ := saveSeven(t, crashed, "a")
	saveSeven(t, crashed, "b")
	newest, _ := saveSeven(t, crashed, "c")
	crashed.stop()
	if crashed.jobs.Wait(); exists(oldest.dir) || !exists(newest.dir) {
		t.Errorf("the oldest is kept: %v, the newest: %v", exists(oldest.dir), exists(newest.dir))
	}
	next := newSpares(t.Context(), state)
	saveSeven(t, next, "c")
	next.close()
	if left, _ := os.ReadDir(state.Join(sparesDir)); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}
