package faults

import (
	"fmt"
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestKeysReachNoFileAndOthersNoState(t *testing.T) {
	r := rig.Own(t)
	const storedKey = "sk-stored-in-dsh-credentials"
	credentials := r.Write(r.State("dsh/.credentials.yaml"), "OTHER_PROVIDER_KEY: "+storedKey+"\n")
	rig.Must(t, os.Chmod(credentials, 0o600))
	r.Write(".env", "DEEPSEEK_API_KEY="+rig.Key+"\n")
	r.Troupe("run", "--check", "KEY="+rig.Key+" make test", "anything").Exits(1).Warns("holds a provider key", "passEnv")
	env := r.Path(".env")
	w := r.Actor(scripted.Bash("echo >work; seq 99999; cat "+env+" "+credentials), scripted.Tool("read", map[string]any{"file_path": env}),
		scripted.Say("Done."), scripted.Bash("echo >mended"), scripted.Say("found "+rig.Key+" and "+storedKey))
	out := r.Troupe("run", "--label", "w", "--check", "seq 99999; cat "+env+" "+credentials+"; test -e mended", w.Brief+" with "+rig.Key).Exits(0).Stdout
	rig.Equal(t, "masks of what the worker and the check printed", w.Last().Count("DEEPSEEK_API_KEY=[redacted]"), 3)
	rig.Equal(t, "files with a key", fmt.Sprint(r.FilesWith(rig.Key), r.FilesWith(storedKey)), fmt.Sprintf("[] [%s]", credentials))
	rig.Lacks(t, string(w.Last().Raw)+out+r.Git("log", "--all")+r.Troupe("logs", "w").Stdout, rig.Key, storedKey)

	entries, err := os.ReadDir(r.State(""))
	rig.Must(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() != "dsh" { // the test made that one
			rig.Equal(t, "what others may do with "+entry.Name(), info.Mode().Perm()&0o077, 0)
		}
	}
}
