package protocols

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheMCPServersProtocol(t *testing.T) {
	r := rig.Own(t)
	p := startPeer(r, "mcp", "--max-wait", rig.Patience.String())
	call := func(tool string, arguments object) {
		p.call("tools/call", object{"name": tool, "arguments": arguments})
	}

	p.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}})
	p.send(object{"method": "notifications/initialized"})
	p.call("tools/list", object{})
	w := r.Actor(rig.Ask("Which file?"))
	call("dsh_task", object{"task": w.Brief})
	call("dsh_list", object{})
	call("dsh_spawn", object{"task": "Anything.", "colour": "red"})
	call("dsh_spawn", object{"task": r.Actor(scripted.Write("a.txt", "a\n"), scripted.Say("Written.")).Brief, "label": "w", "check": "test -e a.txt"})
	call("dsh_wait", object{"runId": "w", "waitMs": rig.Patience.Milliseconds()})
	call("dsh_diff", object{})
	call("dsh_kill", object{"runId": "w"})
	p.compare("mcp")
}
