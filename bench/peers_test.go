package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

type object = map[string]any

// startStock gives a task to DSH as it comes, in a process of its own.
func startStock(r *rig.Rig, task string) *rig.Process {
	return r.Start(r.With("DSH_TELEMETRY_DISABLED", "1").Command(rig.Runtime.Program, "--profile", "headless", task))
}

// director is an oh-my-pi session, and the way in which it delegates.
type director struct {
	r            *rig.Rig
	own, workers *model
	input        io.Writer
	// events are the types of what oh-my-pi reports.
	events chan string
	// woken is when its newest turn began, in Unix nanoseconds.
	woken  atomic.Int64
	start  func(tasks []string) scripted.Reply
	finish func(result string) scripted.Reply
}

// troupeDirector is oh-my-pi in /dvibe.
func troupeDirector(r *rig.Rig) *director {
	d := startDirector(r, clients.OMP(r, "--mode", "rpc"))
	d.slash("/dvibe")
	d.finish = scripted.Say
	d.start = func(tasks []string) (reply scripted.Reply) {
		for _, task := range tasks {
			reply.Calls = append(reply.Calls, scripted.Call{Name: "dsh_spawn", Args: object{"task": task}})
		}
		return reply
	}
	return d
}

// nativeDirector is oh-my-pi without troupe, using its own sub-agents.
func nativeDirector(r *rig.Rig) *director {
	d := startDirector(r, clients.PlainOMP(r, "--mode", "rpc"))
	d.finish = func(result string) scripted.Reply { return scripted.Tool("yield", object{"data": result}) }
	started := 0
	d.start = func(tasks []string) scripted.Reply {
		var items []object
		for _, task := range tasks {
			started++
			items = append(items, object{"name": fmt.Sprint("w", started), "agent": "task", "task": task})
		}
		return scripted.Tool("task", object{"context": "None.", "tasks": items})
	}
	return d
}

func startDirector(r *rig.Rig, omp *exec.Cmd) *director {
	input, err := omp.StdinPipe()
	rig.Must(r.T, err)
	output, writer, err := os.Pipe()
	rig.Must(r.T, err)
	defer writer.Close()
	omp.Stdout = writer
	r.Start(omp)
	d := &director{r: r, own: newModel(r), workers: newModel(r), input: input, events: make(chan string, 1024)}
	go func() {
		defer output.Close()
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			// Decoding every line would take the processor from what is being timed.
			head := string(lines.Bytes()[:min(100, len(lines.Bytes()))])
			if strings.Contains(head, `"type":"agent_start"`) {
				d.woken.Store(time.Now().UnixNano())
			}
			for _, kind := range []string{"ready", "prompt_result", "agent_end"} {
				if strings.Contains(head, `"type":"`+kind+`"`) {
					d.events <- kind
				}
			}
		}
	}()
	d.await("ready")
	return d
}

func (d *director) await(kind string) {
	for rig.Receive(d.r.T, "oh-my-pi's "+kind, d.events) != kind {
	}
}

func (d *director) send(command object) { rig.Must(d.r.T, json.NewEncoder(d.input).Encode(command)) }

func (d *director) slash(command string) {
	d.send(object{"type": "prompt", "message": command})
	d.await("prompt_result")
}

// prompt types a message, and returns the request that it makes.
func (d *director) prompt() arrival {
	d.send(object{"type": "prompt", "message": d.own.brief, "streamingBehavior": "followUp"})
	return d.own.next()
}

// endTurn answers with a text that is new each time, since oh-my-pi takes repeats for a loop.
func endTurn(a arrival) { a.answer(scripted.Say(fmt.Sprintf("Noted, at step %d.", a.Step()))) }

// round is what one delegation took.
type round struct {
	// spawn runs from the director's tool calls to the last worker's first request.
	spawn time.Duration
	// From the workers' answers, delivery runs to the turn that their results start, and reading to its request.
	delivery, reading time.Duration
	request           scripted.Request
}

// delegate has the director start n workers at once and end its turn, then lets them finish.
func (d *director) delegate(n int) round {
	began := d.prompt().answer(d.start(slices.Repeat([]string{d.workers.brief}, n)))
	held, last := d.workers.gather(n)
	endTurn(d.own.next())
	d.await("agent_end")
	settle()

	var unheard []string
	finished := time.Now()
	for _, a := range held {
		unheard = append(unheard, result())
		a.answer(d.finish(unheard[len(unheard)-1]))
	}
	var heard arrival
	for len(unheard) > 0 {
		heard = d.own.next()
		unheard = slices.DeleteFunc(unheard, heard.Has)
		endTurn(heard)
	}
	d.await("agent_end")
	for settle(); len(d.events) > 0; {
		<-d.events
	}
	return round{
		spawn: last.Sub(began), delivery: time.Unix(0, d.woken.Load()).Sub(finished), reading: heard.at.Sub(finished),
		request: held[0].Request,
	}
}
