package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/run"
)

// loaderFor is a loader that runs this troupe program.
func loaderFor(template, program string) string {
	quoted, _ := json.Marshal(program) // a string always encodes
	return strings.Replace(template, "'TROUPE_PROGRAM'", string(quoted), 1)
}

func notOurs(path string) error {
	return run.Errorf(run.InvalidRequest, "%s is not troupe's, so it was left alone; move it away and try again", path)
}

// writeWhole never lets a program that is starting see half a file.
func writeWhole(path, content string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".troupe")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(content)
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// rewrite keeps a file's mode, and a symbolic link to it.
func rewrite(path, text string) error {
	target, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		return writeWhole(path, text, 0o644)
	}
	info, statErr := os.Stat(target)
	if err := cmp.Or(err, statErr); err != nil {
		return err
	}
	return writeWhole(target, text, info.Mode().Perm())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
