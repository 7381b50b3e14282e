package local

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"troupe/internal/git"
)

func TestADirectoryThatGitCannotEnterIsNamed(t *testing.T) {
	for _, mode := range []os.FileMode{0, 0o400} {
		root := t.TempDir()
		dir := filepath.Join(root, "dir")
		if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(dir+"/x", nil, 0o600), os.Chmod(dir, mode)); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.Chmod(dir, 0o700) })
		want := reason(git.Unreadable)
		if os.Geteuid() == 0 { // root enters any
			want = ""
		}
		if _, strays := looseFiles(root, git.Staged{}); strays["dir"] != want {
			t.Errorf("mode %o: got %q", mode, strays)
		}
	}
}
