package directors

import (
	"fmt"
	"slices"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// omp is oh-my-pi in rpc mode.
type omp struct{ *peer }

func startOMP(r *rig.Rig, args ...string) omp {
	r.T.Helper()
	o := omp{startPeer(r, clients.OMP(r, append([]string{"--mode", "rpc"}, args...)...))}
	o.take(`"type":"ready"`)
	return o
}

// do sends a command, which must succeed.
func (o omp) do(kind string, fields ...string) event {
	o.t.Helper()
	command := object{"type": kind}
	for i := 0; i < len(fields); i += 2 {
		command[fields[i]] = fields[i+1]
	}
	response := o.response(o.send(command))
	rig.Equal(o.t, kind+"'s error", response.Error, "")
	return response
}

// prompt types a message. If a turn is still ending, it follows that.
func (o omp) prompt(text string) {
	o.t.Helper()
	o.do("prompt", "message", text, "streamingBehavior", "followUp")
}

func (o omp) slash(command string) {
	o.t.Helper()
	o.prompt(command)
	o.take(`"type":"prompt_result"`)
}

// end answers a request with text, and waits for the director's turn to be over.
func (o omp) end(turn rig.Turn) {
	o.t.Helper()
	text := fmt.Sprintf("Noted, at step %d after command %d.", turn.Step(), o.lastID)
	turn.Reply(scripted.Say(text))
	o.take(`"type":"agent_end"`, text)
}

// step answers a request, and returns the director's next.
func step(d *rig.Actor, turn rig.Turn, reply scripted.Reply) rig.Turn {
	turn.Reply(reply)
	return d.Next()
}

// begin has a director start workers and end its turn.
func (o omp) begin(d *rig.Actor, workers ...any) {
	o.t.Helper()
	o.prompt(d.Brief)
	o.end(step(d, d.Next(), spawns(workers...)))
}

// killBridge kills the troupe process that this oh-my-pi started.
func killBridge(o omp) {
	o.t.Helper()
	children, err := (&process.Process{Pid: int32(o.Process.Process.Pid)}).Children()
	rig.Must(o.t, err)
	for _, child := range children {
		if args, _ := child.CmdlineSlice(); slices.Equal(args, []string{rig.Binary, "bridge"}) {
			rig.Must(o.t, child.Kill())
			return
		}
	}
	o.t.Fatal("oh-my-pi has no bridge")
}
