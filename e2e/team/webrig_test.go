package team

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
)

// web is a running `dsh web`, driven as its browser app drives it.
type web struct {
	*rig.Process
	url string
}

const (
	webPatch  = "/.dsh/profiles/web/cordis.patch.yml"
	homePatch = "/.dsh/cordis.patch.yml"
	// quickBoot leaves out the providers other than DeepSeek, which take a third of a boot.
	quickBoot = "- {id: llm-pi-ai, disabled: true}\n"
)

func usersDSH(t *testing.T) *rig.Rig { return own(t).UserDSH().With("DSH_TELEMETRY_DISABLED", "1") }

func launchWeb(r *rig.Rig) *rig.Process {
	return r.Start(r.Command(r.Home+"/bin/dsh", "web", "--no-open", "--port", "0"))
}

func startWeb(r *rig.Rig) *web {
	r.T.Helper()
	p := launchWeb(r)
	p.Out.Await("http://")
	p.Out.Await("\n")
	return &web{p, regexp.MustCompile(`http://\S+`).FindString(p.Out.String())}
}

func (w *web) stop() rig.Result {
	_ = w.Process.Process.Signal(syscall.SIGTERM) // Wait says if it has gone already
	return w.Wait()
}

// bridge is the pid of this DSH's own child that serves the plugin.
func (w *web) bridge(t testing.TB) int {
	t.Helper()
	children, err := (&process.Process{Pid: int32(w.Process.Process.Pid)}).Children()
	rig.Must(t, err)
	for _, child := range children {
		if line, _ := child.Cmdline(); line == rig.Binary+" bridge" {
			return int(child.Pid)
		}
	}
	t.Fatal("DSH has no bridge")
	return 0
}

type session struct {
	t   testing.TB
	web *web
	id  string
}

func (s *session) call(method string, payload args) json.RawMessage {
	s.t.Helper()
	value, refusal := s.try(method, payload)
	rig.Equal(s.t, method+"'s error", refusal, "")
	return value
}

func (s *session) try(method string, payload args) (value json.RawMessage, refusal string) {
	s.t.Helper()
	body, _ := json.Marshal(args{"type": "client-request", "rpcId": uuid.NewString(), "method": method, "payload": payload})
	response, err := http.Post(s.web.url+"/api/"+method, "application/json", bytes.NewReader(body))
	rig.Must(s.t, err)
	defer response.Body.Close()
	var reply struct {
		Result struct{ Value, Error json.RawMessage }
	}
	rig.Must(s.t, json.NewDecoder(response.Body).Decode(&reply))
	return reply.Result.Value, string(reply.Result.Error)
}

func (w *web) session(r *rig.Rig, preset string) *session {
	r.T.Helper()
	s := &session{t: r.T, web: w}
	var created struct{ SessionID string }
	rig.Must(r.T, json.Unmarshal(s.call("session.create", args{"cwd": r.Dir, "agentPreset": preset}), &created))
	s.id = created.SessionID
	return s
}

func (s *session) prompt(text string) {
	s.t.Helper()
	s.call("session.prompt", promptOf(s.id, text))
}

func promptOf(session, text string) args {
	return args{"sessionId": session, "mode": "steer", "content": []args{{"type": "text", "text": text}}}
}

// readsOnly checks that DSH shows another session, and refuses to write in it.
func (s *session) readsOnly(other, has, refusal string) {
	s.t.Helper()
	rig.Contains(s.t, string(s.call("session.history", args{"sessionId": other, "maxMessages": 500})), has)
	_, got := s.try("session.prompt", promptOf(other, "An intrusion."))
	rig.Contains(s.t, got, refusal)
}

func (s *session) command(line string) string {
	s.t.Helper()
	var reply struct{ Result json.RawMessage }
	rig.Must(s.t, json.Unmarshal(s.call("commands/execute", args{"args": args{"agentId": s.id, "line": line, "images": []any{}}}), &reply))
	return string(reply.Result)
}

// awaitIdle waits until no turn is running and the history has the text. DSH's HTTP interface can only be polled.
func (s *session) awaitIdle(text string) (history string) {
	s.t.Helper()
	running := regexp.MustCompile(`"sessionId":"` + s.id + `"[^{}]*"running":true`)
	for tick, expired := time.Tick(100*time.Millisecond), time.After(rig.Patience); ; {
		if !running.Match(s.call("session.list", args{})) {
			history = string(s.call("session.history", args{"sessionId": s.id, "maxMessages": 500}))
			if strings.Contains(history, text) && !running.Match(s.call("session.list", args{})) {
				return history
			}
		}
		select {
		case <-tick:
		case <-expired:
			s.t.Fatalf("the session never became idle with %q", text)
		}
	}
}
