package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func requestSizes(b *testing.B, t *table) {
	size := func(r scripted.Request) series { return kilobytes(len(r.Raw)) }
	r, plain := rig.Own(b), rig.Own(b)
	m := newModel(r)
	worker, elsewhere := m.troupeJob().request, newModel(r.Project()).troupeJob().request
	t.compare("A worker's first request", size(worker), "stock DSH", size(m.stockJob().request), atMost(10, "KB"))
	t.compare("The same", size(worker), "oh-my-pi's `task`", size(nativeDirector(plain).delegate(1).request), target{})
	shared := sharedPrefix(b, worker, elsewhere)
	t.add("Of that, a prefix shared with another project's worker",
		fmt.Sprintf("%s, %.0f%%", kilobytes(shared), 100*float64(shared)/float64(len(worker.Raw))), "", "", "", "")

	t.compare("A director's request in `/dvibe`", size(troupeDirector(r).prompt().Request),
		"oh-my-pi's `/vibe`", size(vibeRequest(plain)), ratioAtMost(1))
}

// vibeRequest is a request in oh-my-pi's own director mode, which only its terminal interface has.
func vibeRequest(r *rig.Rig) scripted.Request {
	keyboard, tty, err := pty.Open()
	rig.Must(r.T, err)
	defer keyboard.Close()
	defer tty.Close()
	rig.Must(r.T, pty.Setsize(keyboard, &pty.Winsize{Rows: 60, Cols: 200}))
	m, omp, screen := newModel(r), clients.PlainOMP(r), rig.NewStream(r.T)
	omp.Stdin, omp.Stdout, omp.Stderr = tty, tty, tty
	omp.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	r.Start(omp)
	go func() { _, _ = io.Copy(screen, keyboard) }()
	press := func(keys string) {
		_, err := keyboard.WriteString(keys)
		rig.Must(r.T, err)
	}
	screen.Await("director") // the model's name
	press("/vibe " + m.brief)
	screen.Await(m.brief)
	press("\r")
	request := m.next().Request
	rig.Contains(r.T, strings.Join(request.Tools, " "), "vibe_")
	return request
}

// sharedPrefix counts the bytes that agree, in the order in which a provider reads them: the tools, the system prompt, the messages.
func sharedPrefix(b *testing.B, one, other scripted.Request) (n int) {
	inOrder := func(r scripted.Request) []byte {
		var parts struct{ Tools, System, Messages json.RawMessage }
		rig.Must(b, json.Unmarshal(r.Raw, &parts))
		return slices.Concat(parts.Tools, parts.System, parts.Messages)
	}
	for x, y := inOrder(one), inOrder(other); n < min(len(x), len(y)) && x[n] == y[n]; {
		n++
	}
	return n
}
