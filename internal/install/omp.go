// Package install wires troupe into other programs, and keeps whatever else their files hold.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/run"
	"troupe/shims"
)

// ompMark is in every version of the loader, and tells it from a file of the user's.
const ompMark = "// Written by `troupe install omp`."

// OMP is troupe's extension in one oh-my-pi agent directory.
type OMP struct {
	// Dir is the agent directory. Empty means the one that oh-my-pi would use in this environment.
	Dir    string
	DryRun bool
}

// Install writes the loader for this troupe program, and says what it did.
func (o OMP) Install(program string) (string, error) {
	loader, present, err := o.inspect()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(loader)
	old := filepath.Join(filepath.Dir(dir), "dsh-task")
	if _, err := os.Lstat(old); err == nil {
		return "", run.Errorf(run.InvalidRequest, "omp-dsh-workers is installed at %s, and has the same tools. Remove it with "+
			"`scripts/install-omp-links.sh --uninstall` in its checkout, or move that path away; then install again", old)
	}
	if others, _ := os.ReadDir(dir); present == "" && len(others) > 0 {
		return "", notOurs(dir)
	}
	content := loaderFor(shims.OMPLoader, program)
	switch {
	case content == present:
		return "already installed: " + loader, nil
	case o.DryRun:
		return "would write " + loader, nil
	}
	if err := writeWhole(loader, content, 0o644); err != nil {
		return "", run.Errorf(run.InvalidRequest, "%v; make that writable, or name another with --omp-dir", err)
	}
	return "installed " + loader + "\nStart oh-my-pi afresh, and type /dvibe.", nil
}

// Uninstall removes the loader, and says what it did.
func (o OMP) Uninstall() (string, error) {
	loader, present, err := o.inspect()
	switch {
	case err != nil:
		return "", err
	case present == "":
		return "not installed: " + loader, nil
	case o.DryRun:
		return "would remove " + loader, nil
	}
	if err := os.Remove(loader); err != nil {
		return "", err
	}
	if dir, err := os.Lstat(filepath.Dir(loader)); err == nil && dir.IsDir() {
		_ = os.Remove(filepath.Dir(loader)) // it stays if the user has put something in it
	}
	return "removed " + loader, nil
}

// inspect finds where the loader belongs, and reads it if it is there. Any other file there is an error.
func (o OMP) inspect() (loader, present string, err error) {
	dir, err := o.agentDir()
	if err != nil {
		return "", "", err
	}
	loader = filepath.Join(dir, "extensions", "troupe", "index.js")
	info, err := os.Lstat(loader)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return loader, "", nil
	case err != nil:
		return "", "", run.Errorf(run.InvalidRequest, "%v; fix that, or name another directory with --omp-dir", err)
	case !info.Mode().IsRegular():
		return "", "", notOurs(loader)
	}
	content, err := os.ReadFile(loader)
	if err == nil && !strings.Contains(string(content), ompMark) {
		err = notOurs(loader)
	}
	return loader, string(content), err
}

func (o OMP) agentDir() (string, error) {
	profile := strings.TrimSpace(os.Getenv("OMP_PROFILE"))
	dir := cmp.Or(o.Dir, os.Getenv("OMP_DIR"))
	if profile == "" || profile == "default" {
		dir, profile = cmp.Or(dir, os.Getenv("PI_CODING_AGENT_DIR")), ""
	} else {
		profile = filepath.Join("profiles", profile)
	}
	if dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; name oh-my-pi's agent directory with --omp-dir", err)
	}
	return filepath.Join(user, cmp.Or(os.Getenv("PI_CONFIG_DIR"), ".omp"), profile, "agent"), nil
}
