package workers

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

type toolArgs = map[string]any

var secretMask = regexp.MustCompile(`\[redacted:\w+\]`)

// driven starts a run whose tool calls the test makes one by one. finish ends its turn.
func driven(r *rig.Rig, flags ...string) (w *rig.Actor, call func(scripted.Reply) string, finish func() rig.Result) {
	w = r.Actor()
	running := r.Background(append(append([]string{"run"}, flags...), w.Brief)...)
	turn := w.Next()
	return w, func(reply scripted.Reply) string {
			turn.Reply(reply)
			turn = w.Next()
			return turn.LastResult()
		}, func() rig.Result {
			turn.Reply(scripted.Say("Done."))
			return running.Wait()
		}
}

func TestAWorkerReadsNoCredentialsByAnyPath(t *testing.T) {
	r := rig.Shared(t)
	const secret = "dummy-in-a-store"
	aws := r.Write(r.Home+"/.aws/credentials", "needle "+secret)
	linked := r.Write(r.Home+"/dotfiles/kube/config", "needle "+secret)
	key := r.Write(r.Home+"/dotfiles/id_ed25519", "needle "+secret)
	r.Write(r.Home+"/dotfiles/notes.txt", "needle in the open")
	r.Write(r.Home+"/.ssh/config", "")
	for link, target := range map[string]string{
		r.Home + "/.kube": filepath.Dir(linked), r.Home + "/.ssh/id_ed25519": key, r.Path("link"): filepath.Dir(aws), r.Path("AGENTS.md"): aws,
	} {
		rig.Must(t, os.Symlink(target, link))
	}
	w, call, finish := driven(r)
	rig.Contains(t, call(scripted.Tool("read", toolArgs{"file_path": "/proc/self/environ"})), "cannot use")
	for _, command := range []string{"cat link/credentials", "cat " + key + " | head", "cat " + r.State("daemon.log")} {
		rig.Contains(t, call(scripted.Bash(command)), "only the user can open")
	}
	call(scripted.Bash("grep -rs needle ~/dotfiles ~/.aws ~/.kube/"))
	for _, path := range []string{r.State("daemon.log"), linked, key, "link/credentials", "link/../.aws/credentials", aws} {
		rig.Contains(t, call(scripted.Tool("read", toolArgs{"file_path": path})), "only the user can open")
	}
	rig.Contains(t, call(scripted.Tool("grep", toolArgs{"pattern": "needle", "path": r.Home + "/dotfiles"})), "Found 1 match", "in the open")
	found := call(scripted.Tool("glob", toolArgs{"pattern": "*", "path": r.Home + "/dotfiles"}))
	rig.Contains(t, found, "notes.txt")
	rig.Lacks(t, found, "id_ed25519", "kube")
	rig.Contains(t, call(scripted.Tool("grep", toolArgs{"pattern": "needle", "path": "link"})), "only the user can open")

	// Its own long outputs stay open.
	spill := regexp.MustCompile(`full output: (.*)\]`).FindStringSubmatch(call(scripted.Bash("echo first; seq 99999")))[1]
	rig.Contains(t, call(scripted.Tool("read", toolArgs{"file_path": spill, "limit": 1})), "first")
	rig.Contains(t, call(scripted.Bash("head -1 "+spill+"; seq 999 >many")), "first")
	spill = regexp.MustCompile(`stored at:? (\S+\.txt)`).FindStringSubmatch(call(scripted.Tool("grep", toolArgs{"pattern": ".", "path": "many"})))[1]
	rig.Contains(t, call(scripted.Tool("grep", toolArgs{"pattern": "999$", "path": spill})), "999")
	job := regexp.MustCompile(`bash-\w+`).FindString(
		call(scripted.Tool("bash", toolArgs{"command": "echo early; seq 299999", "description": "Count", "run_in_background": true})))
	spill = regexp.MustCompile(`full output: ([^,\]]*)`).FindStringSubmatch(call(scripted.Tool("job_output", toolArgs{"job_id": job, "wait": true})))[1]
	rig.Contains(t, call(scripted.Bash("head -1 "+spill)), "early")

	finish().Exits(0).Prints("\ndenied: ", filepath.Dir(aws)+" to `readable` in "+r.State("config.yaml"))
	rig.Lacks(t, string(w.Last().Raw), secret)
}

func TestAWorkerUsesSecretsThatItCannotSeeOrDestroy(t *testing.T) {
	r := rig.Shared(t)
	const env = "\ufeffPORT=1\r\nexport API_TOKEN='dummy-t0ken'\r\nDATABASE_URL=postgres://app:pw@localhost/app\r\nDEEPSEEK_API_KEY=" + rig.Key + "\r\n"
	r.Write(".gitignore", ".env*\n")
	r.Commit("Ignore")
	r.Write(".env", env)
	r.Write(r.Home+"/.cargo/credentials.toml", "[registry]\ntoken = \"dummy-carg0\"\n")
	w, call, finish := driven(r)
	rig.Contains(t, call(scripted.Bash("cat .env")), "stands for a secret")
	seen := call(scripted.Bash("cat .env"))
	rig.Contains(t, seen, "PORT=1", "postgres://app:[redacted:", "@localhost/app")
	rig.Contains(t, call(scripted.Bash("cat ~/.cargo/credentials.toml")), `token = "[redacted:`)
	rig.Contains(t, call(scripted.Bash("grep -c 'dummy.t0ken' .env")), "1")
	mask := secretMask.FindString(seen)

	rig.Contains(t, call(scripted.Bash("cat >.env <<'E'\n"+seen+"E")), "did not run")
	rig.Contains(t, call(scripted.Write("config.js", "token = '"+mask+"'")), "did not write")
	rig.Equal(t, "a file with the secret", r.Exists("config.js"), false)
	call(scripted.Tool("read", toolArgs{"file_path": ".env"}))
	call(scripted.Tool("edit", toolArgs{"file_path": ".env", "old_string": "API_TOKEN='" + mask, "new_string": "NEW_TOKEN='" + mask}))
	rig.Contains(t, r.Read(".env"), "export NEW_TOKEN='dummy-t0ken'\r\n")
	call(scripted.Write(".env", strings.Replace(seen, "PORT=1", "PORT=2", 1)))
	rig.Contains(t, r.Read(".env"), "PORT=2", env[strings.Index(env, "export"):len(env)-2])

	rig.Contains(t, call(scripted.Bash("mkdir -p a/b; echo LATE_SECRET=late-$((6*7)) | tee a/b/.env.local")), "LATE_SECRET=[redacted:")
	finish().Exits(0)
	rig.Lacks(t, string(w.Last().Raw), "dummy-t0ken", "app:pw@", "dummy-carg0", "late-42", rig.Key)
	rig.Equal(t, "troupe's files with the secret", len(r.FilesWith("dummy-carg0")), 0)
}
