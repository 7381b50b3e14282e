//go:build slow

package team

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
)

// web is a running `dsh web`, driven as its browser app drives it.
type web struct {
	*rig.Process
	url    string
	client *http.Client
}

const (
	webPatch  = "/.dsh/profiles/web/cordis.patch.yml"
	homePatch = "/.dsh/cordis.patch.yml"
	// quickBoot leaves out the providers other than DeepSeek, which take a third of a boot.
	quickBoot = "- {id: llm-pi-ai, disabled: true}\n"
)

func usersDSH(t *testing.T) *rig.Rig {
	return withBubblewrap(own(t).UserDSH().With("DSH_TELEMETRY_DISABLED", "1"))
}

func withBubblewrap(r *rig.Rig) *rig.Rig {
	return r.With("PATH", r.Env["PATH"]+":"+filepath.Dir(bubblewrap(r.T)))
}

// bubblewrap is the program that the wheel needs on Linux for its own shell. It is fetched where scripts/test-bubblewrap keeps it.
func bubblewrap(t testing.TB) string {
	if path, err := exec.LookPath("bwrap"); err == nil || runtime.GOOS != "linux" {
		return cmp.Or(path, "/usr/bin/sandbox-exec")
	}
	dir := filepath.Join(rig.DevCache, "bubblewrap")
	lock := flock.New(dir + ".lock")
	rig.Must(t, lock.Lock())
	defer func() { _ = lock.Close() }()
	path := filepath.Join(dir, "bin", "bwrap")
	if _, err := os.Stat(path); err != nil {
		fetch := exec.Command("micromamba", "create", "-q", "-y", "-p", dir, "--override-channels", "-c", "conda-forge", "bubblewrap")
		if output, err := fetch.CombinedOutput(); err != nil {
			t.Fatalf("install bubblewrap, or micromamba to fetch it: %v\n%s", err, output)
		}
	}
	return path
}

// startWeb adds DSH's other editor, which no preset has.
func startWeb(r *rig.Rig) *web {
	r.T.Helper()
	editor := r.Write(r.Home+"/editor.yml", "- insert: [{id: editor, name: '@deepseek-ai/dsh-tool-str-replace-editor'}]\n")
	p := r.Start(r.Command(r.Home+"/bin/dsh", "--profile", "web", "--patch", editor, "--no-open", "--port", "0"))
	p.Out.Await("http://")
	p.Out.Await("\n")
	link := regexp.MustCompile(`(http://[^/?\s]+)\S*`).FindStringSubmatch(p.Out.String())
	jar, err := cookiejar.New(nil)
	rig.Must(r.T, err)
	w := &web{p, link[1], &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}} // Node may close an idle connection just as it is used
	response, err := w.client.Get(link[0])                                                             // the link's token sets a cookie
	rig.Must(r.T, err)
	rig.Must(r.T, response.Body.Close())
	return w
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
	body, _ := json.Marshal(args{"type": "client-request", "rpcId": uuid.NewString(), "method": method, "payload": args{"args": payload}})
	response, err := s.web.client.Post(s.web.url+"/api/"+method, "application/json", bytes.NewReader(body))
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
	rig.Must(r.T, json.Unmarshal(s.call("session/create", request(args{"cwd": r.Dir, "agentPreset": preset})), &created))
	s.id = created.SessionID
	return s
}

func (s *session) prompt(text string) {
	s.t.Helper()
	s.call("session/prompt", promptOf(s.id, text))
}

func promptOf(session, text string) args {
	return request(args{"sessionId": session, "requestId": uuid.NewString(), "mode": "steer", "content": []args{{"type": "text", "text": text}}})
}

func request(fields args) args { return args{"request": fields} }

// history is a session's events, and its projections such as the goal.
func (s *session) history(id string) string {
	s.t.Helper()
	projections := s.call("session/projections", request(args{"sessionId": id}))
	var cursor struct{ AsOfSeq int }
	rig.Must(s.t, json.Unmarshal(projections, &cursor))
	page := s.call("session/page", request(args{"address": args{"kind": "session", "sessionId": id}, "throughSeq": cursor.AsOfSeq, "maxMessages": 500}))
	return string(page) + string(projections)
}

// readsOnly checks that DSH shows another session, and refuses to write in it.
func (s *session) readsOnly(other, has, refusal string) {
	s.t.Helper()
	rig.Contains(s.t, s.history(other), has)
	_, got := s.try("session/prompt", promptOf(other, "An intrusion."))
	rig.Contains(s.t, got, refusal)
}

func (s *session) command(line string) string {
	s.t.Helper()
	var reply struct{ Result json.RawMessage }
	rig.Must(s.t, json.Unmarshal(s.call("commands/execute", args{"agentId": s.id, "line": line, "submittedAttachments": []any{}}), &reply))
	return string(reply.Result)
}

// awaitIdle waits until no turn is running and the history has the text. DSH's HTTP interface can only be polled.
func (s *session) awaitIdle(text string) (history string) {
	s.t.Helper()
	running := regexp.MustCompile(`"sessionId":"` + s.id + `"[^{}]*"running":true`)
	for tick, expired := time.Tick(100*time.Millisecond), time.After(rig.Patience); ; {
		if !running.Match(s.call("session/list", args{"_request": args{}})) {
			history = s.history(s.id)
			if strings.Contains(history, text) && !running.Match(s.call("session/list", args{"_request": args{}})) {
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
