package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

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
		scripted.Say("Done."), scripted.Bash("echo >fixed"), scripted.Say("found "+rig.Key+" and "+storedKey))
	out := r.Troupe("run", "--label", "w", "--check", "seq 99999; cat "+env+" "+credentials+"; test -e fixed", w.Brief+" with "+rig.Key).Exits(0).Stdout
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

func TestAKeyThatAWorkerMeetsIsInNoSessionFile(t *testing.T) {
	later, err := filepath.Abs("testdata/later.mjs")
	rig.Must(t, err)
	for version, withDSH := range map[string]func(*rig.Rig) *rig.Rig{"pinned": (*rig.Rig).UserDSH, "oldest": (*rig.Rig).OldestDSH} {
		t.Run(version, func(t *testing.T) {
			r := withDSH(rig.Own(t))
			r = r.With("TROUPE_DSH_PATCH", r.Write("later.yml", fmt.Sprintf("- insert: [{id: later, name: %q}]\n", "file://"+later)))
			r.Write("AGENTS.md", "Call the API with "+rig.Key+"\n")
			r.Write("keys.txt", "key="+rig.Key+"\nmode=old\n")
			r.Write("many.txt", strings.Repeat("also=\n", 400)+"also="+rig.Key)
			type args = map[string]any
			w := r.Actor(
				scripted.Tool("read", args{"file_path": "keys.txt"}),
				scripted.Tool("grep", args{"pattern": "key="}),
				scripted.Tool("grep", args{"pattern": "also="}), // too many to show, so DSH keeps them in a file
				scripted.Tool("edit", args{"file_path": "keys.txt", "old_string": "mode=old", "new_string": "mode=new"}),
				scripted.Bash("cat keys.txt >&2; false"),
				scripted.Tool("bash", args{"command": "cat keys.txt", "description": "Print", "run_in_background": true}),
			)
			running := r.Background("run", w.Brief)
			turn := w.Next()
			job := regexp.MustCompile(`bash-\w+`).FindString(turn.LastResult())
			turn.Reply(scripted.Tool("job_output", args{"job_id": job, "wait": true}))
			w.Next().Reply(scripted.Write("keys.txt", "gone\n"))
			w.Next().Reply(scripted.Fail(500, "retry with "+rig.Key))
			w.Next().Reply(scripted.Fail(401, "bad key "+rig.Key))
			running.Wait().Exits(1).Prints("bad key [redacted]")
			rig.Equal(t, "copies of AGENTS.md", w.Last().Count("Call the API with [redacted]"), 1)
			rig.Equal(t, "masks of the file, the job's notice included", w.Last().Count("key=[redacted]"), 5)
			rig.Contains(t, string(w.Last().Raw), "Full grep result stored at")
			rig.Lacks(t, string(w.Last().Raw), rig.Key)
			rig.Equal(t, "files with the key", fmt.Sprint(r.FilesWith(rig.Key)), "[]")

			logs := sessionLogs(t, filepath.Join(r.Home, ".dsh"))
			rig.Contains(t, logs, `"meta"`, "mode=new", "retry with [redacted]")
			for line := range strings.Lines(logs) {
				rig.Lacks(t, line, rig.Key)
			}
		})
	}
}

// sessionLogs is the text of all the sessions in a DSH home.
func sessionLogs(t *testing.T, dshHome string) string {
	paths, err := filepath.Glob(filepath.Join(dshHome, "sessions/*/*/*.zstd"))
	rig.Must(t, err)
	decoder, err := zstd.NewReader(nil)
	rig.Must(t, err)
	defer decoder.Close()
	var text []byte
	for _, path := range paths {
		compressed, err := os.ReadFile(path)
		rig.Must(t, err)
		text, err = decoder.DecodeAll(compressed, text)
		rig.Must(t, err)
	}
	return string(text)
}
