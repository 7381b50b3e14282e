package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An archive's refs are plain files, since nothing packs them. Reading and writing those saves starting git.

// Marked is the object that a ref of the archive names, or empty.
func (a Archive) Marked(ref string) (string, error) {
	id, err := os.ReadFile(filepath.Join(a.dir, ref))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(id)), err
}

// Mark points a ref of the archive at an object. Only one run writes each ref.
func (a Archive) Mark(ref, id string) error {
	path := filepath.Join(a.dir, ref)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return replaceFile(path, id+"\n")
}

// replaceFile leaves the whole of the old content or of the new. Git passes over a name that ends in .lock.
func replaceFile(path, content string) error {
	if err := os.WriteFile(path+".lock", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".lock", path)
}
