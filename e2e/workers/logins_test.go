package workers

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// logins prints what a command can get of the user's.
const logins = `
echo "helper=$(printf 'protocol=https\nhost=git.example\n\n' | GIT_TERMINAL_PROMPT=0 git credential fill 2>/dev/null | grep -c password)"
echo "agent=$(python3 -c 'import os, socket; socket.socket(socket.AF_UNIX).connect(os.environ["SSH_AUTH_SOCK"]); print(1)' 2>/dev/null)"
for file in .ssh/known_hosts .ssh/id_ed25519 moved/aws .npmrc .dsh/.credentials.yaml; do cat ~/$file >/dev/null 2>&1 && echo "reads=$file"; done
true
`

func TestOnlySetupHasTheUsersLogins(t *testing.T) {
	r := rig.Own(t)
	var requests atomic.Int64
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer remote.Close()
	for file, text := range map[string]string{
		".ssh/known_hosts": "hosts", ".ssh/id_ed25519": "dummy", "moved/aws": "aws_secret_access_key = dummy-aws-s3cret\n",
		".dsh/.credentials.yaml": "{}", ".npmrc": "//npm.example/:_authToken=dummy-npm-t0ken\n",
		".netrc": "machine 127.0.0.1 login me password dummy-n3trc\n", ".gitconfig": "[credential]\nhelper = store\n",
		".git-credentials": "https://me:dummy-g1t@git.example\n",
	} {
		r.Write(r.Home+"/"+file, text)
	}
	agent, err := net.Listen("unix", r.Home+"/.ssh/agent")
	rig.Must(t, err)
	defer agent.Close()
	r = r.With("SSH_AUTH_SOCK", agent.Addr().String(), "AWS_SHARED_CREDENTIALS_FILE", r.Home+"/moved/aws", "DATABASE_URL", "postgres://app:dummy-db0@db/app")
	r.Write("logins.sh", logins)
	r.Write(".gitignore", "*.log\nlocal.json\n")
	r.Write(".troupe.yaml", "setup: bash logins.sh >setup.log\ncopy: [local.json]\n")
	r.Commit("Set up")
	r.Write("local.json", `{"apiKey": "dummy-c0pied"}`)
	const closed, granted = "helper=0\nagent=\nreads=.npmrc\n", "helper=1\nagent=1\n"
	push := scripted.Bash("git push " + remote.URL + "/repo HEAD:main")

	w, call, finish := driven(r, "--check", "test -e fixed || { bash logins.sh; cat setup.log ~/.npmrc local.json; echo $DATABASE_URL; false; }")
	rig.Equal(t, "what setup has", call(scripted.Bash("cat setup.log")), granted+"reads=.ssh/known_hosts\nreads=.npmrc\n")
	rig.Equal(t, "what a worker has", call(scripted.Bash("bash logins.sh; touch work")), closed)
	rig.Contains(t, call(scripted.Bash("cat "+r.State("troupe.db")+" ~/.dsh/.credentials.yaml")), "only the user can open")
	rig.Contains(t, call(push), "logins are closed to you")
	call(scripted.Say("Done."))
	repair := strings.ReplaceAll(w.Last().Since(), "> ", "")
	rig.Contains(t, repair, "helper=0", "helper=1", "_authToken=[redacted:", `"apiKey": "[redacted:`, "app:[redacted:")
	call(scripted.Bash("touch fixed"))
	finish().Exits(0).Prints("denied: git push", "`passEnv`")
	rig.Equal(t, "requests of a push", requests.Load(), 0)
	rig.Lacks(t, string(w.Last().Raw), "dummy-")

	rig.Must(t, os.Remove(r.Path(".troupe.yaml")))
	r.Configure("readable: [~/moved, ~/.git-credentials]\npassEnv: [SSH_AUTH_SOCK]\n")
	w, call, finish = driven(r)
	rig.Equal(t, "what a worker is granted", call(scripted.Bash("bash logins.sh")), granted+"reads=moved/aws\nreads=.npmrc\n")
	rig.Contains(t, call(scripted.Tool("read", toolArgs{"file_path": r.Home + "/moved/aws"})), "aws_secret_access_key = [redacted:")
	call(push)
	finish().Exits(0)
	rig.Equal(t, "a granted push reaches the remote", requests.Load() > 0, true)
	rig.Lacks(t, string(w.Last().Raw), "dummy-")
}
