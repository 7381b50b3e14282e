package shims

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"troupe/internal/home"
)

// Unpack writes a shim where no worker can, in a directory named for its content, which appears whole or not at all.
func Unpack(troupeHome home.Dir, files fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%s\x00%s\x00", path, content)
		return err
	})
	parent, parentErr := troupeHome.Private("shims")
	if err := errors.Join(err, parentErr); err != nil {
		return "", err
	}
	dir := filepath.Join(parent, fmt.Sprintf("%x", hash.Sum(nil)[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	stage, err := os.MkdirTemp(parent, "stage")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if err := os.CopyFS(stage, files); err != nil {
		return "", err
	}
	if err := os.Rename(stage, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}
