package git

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheArchivesFileAsItWas(t *testing.T) {
	a := Archive{dir: t.TempDir()}
	exclude := filepath.Join(a.dir, "info", "exclude")
	if err := a.create(layout{format: "sha1"}, "old", "held"); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("missing/file", exclude+".lock"); err != nil {
		t.Fatal(err)
	}
	if err := a.create(layout{format: "sha1"}, "new", "held"); err == nil {
		t.Error("the failed write passed for a success")
	}
	if got, err := os.ReadFile(exclude); string(got) != "old" {
		t.Errorf("the file has %q, %v", got, err)
	}
}
