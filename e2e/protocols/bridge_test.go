package protocols

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheBridgesProtocol(t *testing.T) {
	r := rig.Own(t)
	p := startPeer(r, "bridge")
	call := func(method string, params object) any {
		params["director"], params["dir"] = "omp:session", r.Dir
		return p.call(method, params)
	}

	p.call("open", object{})
	call("open", object{})
	call("warm", object{})
	w := r.Actor(scripted.Say("Finished."))
	call("call", object{"tool": "dsh_spawn", "args": object{"task": w.Brief, "label": "w"}})
	p.notice(`"unread":1`)
	call("next", object{"waitMs": rig.Patience.Milliseconds()})
	call("settle", object{"receipts": []any{}})
	receipts := field(call("take", object{}), "receipts")
	call("confirm", object{"receipts": receipts})
	call("take", object{})
	call("call", object{"tool": "dsh_send", "args": object{"runId": "nobody", "text": "Hello."}})
	call("park", object{})
	call("quit", object{})
	call("dance", object{})
	p.compare("bridge")
}
