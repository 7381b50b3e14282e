package remote

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/api"
	"troupe/internal/home"
	"troupe/internal/local"
)

func TestCopyFilesThatChangeAreNeverSentUnderAnOlderDigest(t *testing.T) {
	project, troupeHome, globs := t.TempDir(), home.Dir(t.TempDir()), []string{"data"}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(exec.CommandContext(t.Context(), "git", "init", "-q", project).Run())
	must(os.WriteFile(filepath.Join(project, ".gitignore"), []byte("data\n"), 0o600))
	must(os.WriteFile(troupeHome.Settings(), []byte("machines:\n  copy: [mini]\n"), 0o600))
	machine := &local.Machine{Home: troupeHome, Context: t.Context()}
	defer machine.Close()
	caller := api.Caller{Dir: project, CacheDir: t.TempDir(), Env: map[string]string{"PATH": os.Getenv("PATH"), "HOME": t.TempDir()}}
	e, _ := machine.Environment(caller, project) // it needs no DSH
	v, version := &visit{env: e, machine: "mini"}, 0

	for _, changes := range []int{1, maxTries} {
		var sent bytes.Buffer
		var label string
		calls := 0
		must(v.offerCopies(t.Context(), globs, func(digest string) error {
			if calls, label = calls+1, digest; calls <= changes {
				version++
				must(os.WriteFile(filepath.Join(project, "data"), fmt.Append(nil, "version ", version), 0o600))
			}
			err := v.packCopies(t.Context(), &sent, digest)
			return failureOf(err).err() // as it comes back from the node
		}))
		now, err := e.Copied(t.Context(), globs)
		must(err)
		if settles := changes < maxTries; settles && label != now || !settles && !strings.HasPrefix(label, unsettled) {
			t.Errorf("after %d changes the files went as %s, and are %s", changes, label, now)
		}
		if strings.Count(sent.String(), "version ") != 1 || !strings.Contains(sent.String(), fmt.Sprint("version ", version)) {
			t.Errorf("after %d changes, not just version %d was sent", changes, version)
		}
	}
}
