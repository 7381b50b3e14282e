//go:build slow && linux

package ssh

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestANodeJoinsWithAPasswordThatNoWorkerCanRead(t *testing.T) {
	const password = "dummy-fleet-password"
	r := rig.Own(t)
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(), Username: "me", Password: password,
	})
	rig.Must(t, err)
	broker.Start()
	defer broker.Shutdown()
	rig.Equal(t, "the broker is ready", broker.ReadyForConnections(rig.Patience), true)
	address := broker.Addr().String()
	url := "nats://me:" + password + "@" + address

	there := r.With("TROUPE_HOME", filepath.Join(r.Home, "node"), "FLEET", url, "NATS_USER", "dummy-user")
	there.Troupe("node").Exits(2).Warns("give --join")
	there.Troupe("node", "--join", address).Exits(1).Warns("needs credentials", "cluster.creds")
	there.Troupe("node", "--join", "nats://me:wrong@"+address).Exits(1).Warns("refused the credentials")
	rig.Lacks(t, there.Troupe("node", url).Exits(2).Stderr, password)
	signal.Ignore(syscall.SIGHUP) // as nohup does
	node := there.With("BROKER_URL", "nats://m%65:"+strings.ReplaceAll(password, "-", "%2D")+"@"+address).Background("node", "--join", url, "--name", "one", "--slots", "2")
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	node.Err.Await("joined")
	rig.Must(t, node.Process.Signal(syscall.SIGHUP))
	for _, file := range []string{"cmdline", "environ"} {
		rig.Lacks(t, r.Read(fmt.Sprintf("/proc/%d/%s", node.Process.Pid, file)), password, "BROKER_URL")
	}

	r.Configure("cluster: " + address + "\n")
	rig.Contains(t, list(r)[0].Problem, "needs credentials")
	r.Write(r.State("cluster.creds"), "\ufeffme:"+password+"\r\n\r\n")
	rig.Equal(t, "slots", awaitState(r, "present").Slots, 2)
	r.Troupe("__complete", "spawn", "--on", "").Prints("local\none\n")

	theirs := r.Write(filepath.Join(there.Env["TROUPE_HOME"], "cluster.creds"), "me:"+password)
	for on, file := range map[string]string{"one": theirs, "local": r.State("cluster.creds")} {
		worker := r.Actor(scripted.Bash(fmt.Sprintf("env; cat %s; troupe node --join %s; troupe machine add spare", file, address)), scripted.Say("Done."))
		r.With("NATS_URL", url, "NATS_USER", "dummy-user").Troupe("run", "--worktree", "--on", on, worker.Brief).Exits(0)
		saw := worker.Last().LastResult()
		rig.Lacks(t, saw, password, "dummy-user")
		rig.Equal(t, "refusals on "+on, strings.Count(saw, "a worker cannot"), 2)
	}

	rig.Must(t, node.Process.Signal(syscall.SIGTERM))
	rig.Lacks(t, node.Wait().Exits(0).Warns("stopped").Stderr, password)
	awaitState(r, "absent")
}
