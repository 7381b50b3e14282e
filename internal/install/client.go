package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/run"
)

// longestCall is how long an installed server may take over a call. It is below what either client can be told to allow.
const longestCall = 12 * time.Hour

// Client installs troupe in Claude Code or Codex. Each of its methods says what it did.
type Client struct{ DryRun bool }

// change is what one file is to hold. Empty means that it is not there.
type change struct{ path, from, to string }

// clientDir is a client's directory: that which a variable names, or else the default in the user's home.
func clientDir(variable, name string) (string, error) {
	if dir := os.Getenv(variable); dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set HOME or %s", err, variable)
	}
	return filepath.Join(user, name), nil
}

// ownFile is the change to a file that is troupe's alone, and has mark in every version. Any other file there is an error.
func ownFile(path, mark, content string) (change, error) {
	c := change{path: path, to: content}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, nil
	case err != nil:
		return c, run.Errorf(run.InvalidRequest, "%v; fix that, and try again", err)
	case !info.Mode().IsRegular():
		return c, notOurs(path)
	}
	present, err := os.ReadFile(path)
	if c.from = string(present); err == nil && !strings.Contains(c.from, mark) {
		return change{path: path}, notOurs(path)
	}
	return c, err
}

// apply makes the changes in order. It ends its report with next, or if there were none says just unchanged.
func (c Client) apply(changes []change, unchanged, next string) (string, error) {
	var lines []string
	for _, ch := range changes {
		var err error
		switch {
		case ch.from == ch.to:
		case c.DryRun && ch.to == "":
			lines = append(lines, "would remove "+ch.path)
		case c.DryRun:
			lines = append(lines, "would write "+ch.path)
		case ch.to == "" && !isLink(ch.path):
			lines, err = append(lines, "removed "+ch.path), os.Remove(ch.path)
		default:
			lines, err = append(lines, "wrote "+ch.path), rewrite(ch.path, ch.to)
		}
		if err != nil {
			return "", run.Errorf(run.InvalidRequest, "%v; make that writable, and run this again", err)
		}
	}
	if len(lines) == 0 {
		return unchanged, nil
	} else if !c.DryRun && next != "" {
		lines = append(lines, next)
	}
	return strings.Join(lines, "\n"), nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func askingNote(allow bool) string {
	if allow {
		return "All the tools run unasked, and workers run commands outside that program's sandbox, in troupe's own."
	}
	return "Only the read-only tools run unasked; for all, as an unattended run needs, install again with --allow."
}
