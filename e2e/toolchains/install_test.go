//go:build toolchains

package toolchains

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
)

// A source installs a program outside the user's PATH, once, and returns the directory that has it.
type source func(t *testing.T) string

func fromNpm(spec string) source {
	return func(t *testing.T) string {
		return installed(t, spec, "node_modules/.bin", "npm", "install", "--no-audit", "--no-fund", spec, "--prefix")
	}
}

func fromConda(spec string) source {
	return func(t *testing.T) string {
		return installed(t, spec, "bin", "micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", spec, "--prefix")
	}
}

// installed runs a command whose last argument is to be the directory.
func installed(t *testing.T, spec, bin string, command ...string) string {
	dir := filepath.Join(rig.DevCache, "toolchains", strings.NewReplacer("/", "-", "=", "-", "@", "-").Replace(spec))
	if _, err := os.Stat(dir + ".done"); err != nil {
		rig.Must(t, os.RemoveAll(dir))
		if output, err := exec.Command(command[0], append(command[1:], dir)...).CombinedOutput(); err != nil {
			t.Fatalf("install %s: %v\n%s", spec, err, output)
		}
		rig.Must(t, os.WriteFile(dir+".done", nil, 0o600))
	}
	return filepath.Join(dir, bin)
}
