package protocols

import (
	"bufio"
	"net"
	"path/filepath"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheDaemonsProtocol(t *testing.T) {
	r := rig.Own(t)
	r.Troupe("list").Exits(0)
	conn, err := net.Dial("unix", r.State("run/daemon.sock"))
	rig.Must(t, err)
	defer conn.Close()
	rig.Must(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	p := &peer{transcript: transcript{r: r}, requests: conn, replies: bufio.NewReader(conn)}

	nonce := field(p.call("hello", nil), "nonce").(string)
	p.call("status", nil)
	r.Write(r.State("run/proof/"+nonce), "")
	p.call("attach", object{"caller": object{"dir": r.Dir, "cacheDir": filepath.Join(r.Env["XDG_CACHE_HOME"], "troupe"), "env": r.Env}, "recover": true})
	p.call("status", nil)
	p.call("spawn", object{"requestId": "0", "task": "Anything.", "colour": "red"})

	w := r.Actor(rig.Ask("Which file?"))
	p.call("spawn", object{"requestId": "1", "task": w.Brief, "label": "writer", "check": "test -e a.txt"})
	p.call("wait", object{"run": "writer"})
	p.call("spawn", object{"requestId": "2", "task": "a.txt", "answers": "writer"})
	turn := w.Next()
	p.call("send", object{"requestId": "3", "run": "writer", "text": "Keep it short."})
	turn.Reply(scripted.Write("a.txt", "a\n"))
	w.Next().Reply(scripted.Say("Written."))
	id := field(p.call("wait", object{}), "outcome", "run", "runId")
	p.call("unread", nil)
	p.call("board", "")
	p.call("acknowledge", []any{id.(string) + ":completed"})
	p.call("saveResult", id)
	p.call("list", object{})
	p.call("overview", "")
	p.call("logs", object{"run": "writer"})
	p.call("diff", object{"limit": 1000})
	p.call("wait", object{"run": field(p.call("land", object{"requestId": "4"}), "runId")})
	p.call("wait", object{"run": field(p.call("drop", object{"requestId": "5", "run": "writer"}), "runId")})
	p.call("kill", object{"run": "writer"})
	p.call("usage", object{"days": 1})
	p.call("models", nil)
	p.call("gc", nil)

	p.call("team.obstacle", nil)
	p.call("team.saveState", object{"decision": "solo"})
	p.call("team.state", nil)
	p.call("team.status", 0)
	p.call("team.owner", "session-of-the-user")
	p.call("quit", nil)
	p.compare("daemon")
}
