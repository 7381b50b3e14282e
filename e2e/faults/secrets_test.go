package faults

import (
	"io/fs"
	"os"
	"path/filepath"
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
	w := r.Actor(scripted.Bash("cat .env "+credentials), scripted.Tool("read", map[string]any{"file_path": ".env"}),
		scripted.Say("found "+rig.Key+" and "+storedKey))
	out := r.Troupe("run", "--label", "w", w.Brief).Exits(0).Stdout
	rig.Contains(t, w.Last().LastResult(), "DEEPSEEK_API_KEY=[redacted]")
	rig.Lacks(t, string(w.Last().Raw)+out+r.Troupe("logs", "w").Stdout, rig.Key, storedKey)

	rig.Must(t, filepath.WalkDir(r.State(""), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == r.State("dsh"): // DSH's own files
			return fs.SkipDir
		case err != nil || path == r.State(""):
			return err
		case entry.Type().IsRegular():
			rig.Lacks(t, path+r.Read(path), rig.Key, storedKey)
		}
		if info, err := entry.Info(); err == nil && filepath.Dir(path) == r.State("") {
			rig.Equal(t, "what others may do with "+path, info.Mode().Perm()&0o077, 0)
		}
		return nil
	}))
}
