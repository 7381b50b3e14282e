package faults

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
	"troupe/internal/socket"
)

// rawClient speaks the daemon's protocol by hand.
type rawClient struct {
	net.Conn
	r     *rig.Rig
	lines *bufio.Reader
}

func dialRaw(r *rig.Rig) *rawClient {
	r.Troupe("list").Exits(0)
	conn, err := net.Dial("unix", r.State("run/daemon.sock"))
	rig.Must(r.T, err)
	rig.Must(r.T, conn.SetDeadline(time.Now().Add(rig.Patience)))
	r.T.Cleanup(func() { _ = conn.Close() })
	return &rawClient{Conn: conn, r: r, lines: bufio.NewReader(conn)}
}

func (c *rawClient) post(method string, params any) {
	rig.Must(c.r.T, json.NewEncoder(c).Encode(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

func (c *rawClient) call(method string, params any) string {
	c.post(method, params)
	line, err := c.lines.ReadString('\n')
	rig.Must(c.r.T, err)
	return line
}

func (c *rawClient) attach() *rawClient {
	var hello struct{ Result struct{ Nonce string } }
	rig.Must(c.r.T, json.Unmarshal([]byte(c.call("hello", nil)), &hello))
	c.r.Write(c.r.State("run/proof/"+hello.Result.Nonce), "")
	caller := map[string]any{"dir": c.r.Dir, "cacheDir": filepath.Join(c.r.Env["XDG_CACHE_HOME"], "troupe"), "env": c.r.Env}
	rig.Contains(c.r.T, c.call("attach", map[string]any{"caller": caller}), `"result"`)
	return c
}

func TestARequestRepeatedAfterALostReplyActsOnce(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	spawn := map[string]any{"requestId": r.Dir, "task": w.Brief, "label": "once"}
	lost := dialRaw(r).attach()
	lost.post("spawn", spawn)
	turn := w.Next()
	rig.Must(t, lost.Close())

	again := dialRaw(r).attach()
	reply := again.call("spawn", spawn)
	runs := rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json"))
	rig.Equal(t, "runs", len(runs), 1)
	rig.Contains(t, reply, runs[0].ID)
	for range 2 {
		rig.Contains(t, again.call("send", map[string]any{"requestId": "send" + r.Dir, "run": "once", "text": "a steer"}), "pending")
	}
	turn.Reply(scripted.Say("ok"))
	rig.Equal(t, "copies of the steer", w.Next().Count("a steer"), 1)
}

func TestBadAndStuckClientsDelayNobody(t *testing.T) {
	r := rig.Shared(t)
	unproven := dialRaw(r)
	unproven.call("hello", nil)
	for _, method := range []string{"attach", "stop", "spawn"} {
		rig.Contains(t, unproven.call(method, nil), "workers cannot command troupe")
	}
	for _, junk := range []string{"not json\n", strings.Repeat("[", 100_000) + "\n", strings.Repeat("x", 33<<20)} {
		client := dialRaw(r)
		_, _ = io.WriteString(client, junk)
		_, err := client.lines.ReadByte()
		rig.Equal(t, "hung up on", err != nil && !os.IsTimeout(err), true)
	}

	id := r.Spawn(r.Actor(scripted.Say(strings.Repeat("long ", 200_000))).Brief)
	r.Troupe("wait", id).Exits(0)
	stuck := dialRaw(r).attach()
	for range 3 {
		stuck.post("wait", map[string]any{"run": id}) // and never reads
	}
	r.Troupe("run", r.Actor(scripted.Say("served")).Brief).Exits(0)
}

func TestANewerBinaryReplacesTheDaemonAndKeepsItsRuns(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor()
	waiting := r.Background("run", w.Brief)
	old := w.Next()
	before := r.Status().PID
	sh := func(script string) rig.Result {
		return r.Start(r.Command("sh", "-ec", script, "sh", rig.Binary, filepath.Join(r.Home, "troupe"))).Wait().Exits(0)
	}

	sh(`cp "$1" "$2"; "$2" list`)
	rig.Equal(t, "the daemon after a newer copy of the same build", r.Status().PID, before)
	sh(`rm "$2"; cp "$1" "$2"; echo >>"$2"; "$2" list`).Prints("state=")
	rig.Receive(t, "the old host's end", old.Abandoned)
	w.Next().Reply(scripted.Say("upgraded"))
	waiting.Wait().Exits(0).Prints("upgraded")
	second := r.Status().PID
	rig.Equal(t, "a new daemon", second != before, true)

	sh(`touch "$2"; "$2" list`)
	rig.Equal(t, "the daemon after a touch", r.Status().PID, second)
	sh(`cp "$2" "$2.new"; echo >>"$2.new"; touch -t 200001010000 "$2.new"; mv "$2.new" "$2"; "$2" list`)
	rig.Equal(t, "a new daemon after an upgrade with an older time", r.Status().PID != second, true)
}

func TestADamagedStoreIsNamedAndLeftAlone(t *testing.T) {
	r := rig.Own(t)
	junk := strings.Repeat("junk", 5000)
	path := r.Write(r.State("troupe.db"), junk)
	r.Troupe("list").Exits(1).Warns(path, "is damaged")
	rig.Equal(t, "the file", r.Read(path), junk)
}

func TestAnOutcomeThatCannotBeStoredIsThereAsSoonAsItCan(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	tamper(r, `CREATE TRIGGER refuse BEFORE UPDATE OF ended_ms ON runs WHEN NEW.ended_ms BEGIN SELECT raise(ABORT, 'no room'); END`)
	w.Next().Reply(scripted.Say("precious"))
	r.Troupe("wait", id).Exits(1).Warns("unsaved until it can be stored", "no room")
	tamper(r, `DROP TRIGGER refuse`)
	r.Troupe("wait", id).Exits(0).Prints("precious")
}

func TestADaemonThatIsStartedBesideAnotherGivesWayAtOnce(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("list").Exits(0)
	serving := r.Status().PID
	report, err := os.Create(r.Path("report"))
	rig.Must(t, err)
	defer report.Close()
	twin := r.Command(rig.Binary, socket.DaemonCommand)
	twin.ExtraFiles = []*os.File{report}
	r.Start(twin).Wait().Exits(0)
	rig.Equal(t, "what its starter hears", r.Read("report"), "ready")
	rig.Equal(t, "the daemon", r.Status().PID, serving)
}
