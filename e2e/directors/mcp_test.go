package directors

import (
	_ "embed"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

//go:embed clients/mcp.mjs
var clientScript string

// mcpClient is the TypeScript SDK's client on `troupe mcp`.
type mcpClient struct {
	*peer
	greeting string
}

func startMCP(r *rig.Rig, root string, flags ...string) mcpClient {
	r.T.Helper()
	dir, err := os.MkdirTemp(r.Home, "client")
	rig.Must(r.T, err)
	rig.Must(r.T, os.Symlink(filepath.Join(clients.Dir(r.T), "node_modules"), filepath.Join(dir, "node_modules")))
	args := append([]string{r.Write(filepath.Join(dir, "mcp.mjs"), clientScript), root, rig.Binary, "mcp", "--max-wait", "100s"}, flags...)
	p := startPeer(r, r.Command(rig.Runtime.Node, args...))
	return mcpClient{p, p.take(`"type":"ready"`).raw}
}

func (c mcpClient) start(tool string, args object) string {
	return c.send(object{"name": tool, "args": args})
}

// call returns a tool's text. The call itself must not fail.
func (c mcpClient) call(tool string, args object) string {
	c.t.Helper()
	response := c.response(c.start(tool, args))
	rig.Equal(c.t, tool+"'s failure", response.Error, "")
	rig.Equal(c.t, "isError of "+response.Text, response.IsError, strings.HasPrefix(response.Text, "error [") ||
		strings.HasPrefix(response.Text, "NOT delivered"))
	return response.Text
}

func TestAnMCPClientDirectsInItsRoot(t *testing.T) {
	r := rig.Shared(t)
	r.Write("my root/file", "")
	c := startMCP(r.In(r.Home), r.Path("my root"))
	rig.Contains(t, c.greeting, "A worker knows only its brief", `"name":"dsh_task"`)
	rig.Equal(t, "an empty list", c.call("dsh_list", nil), "no active runs")

	w := r.Actor(scripted.Bash("touch made"), rig.Ask("which?"))
	started := c.call("dsh_spawn", object{"task": w.Brief, "label": "w", "model": nil, "timeoutMs": "", "resumeFromRunId": []any{}})
	id := runID.FindString(started)
	rig.Contains(t, started, "started "+id+" (pid ", ") label=w")
	rig.Contains(t, c.call("dsh_wait", object{"runId": ""}), "⟨w⟩ asks: which?\n(reply: dsh_answer runId="+id+")")
	rig.Equal(t, "work in the root", r.Exists("my root/made"), true)
	rig.Contains(t, c.call("dsh_list", nil), id+" state=need_input label=w model=default started=")
	rig.Contains(t, c.call("dsh_answer", object{"runId": id[:8], "label": "v", "answer": "that"}), "answered "+id+" -> ")
	working := w.Next()
	rig.Contains(t, c.call("dsh_wait", object{"runId": "v", "waitMs": 0}), "still running: ")
	rig.Contains(t, c.call("dsh_send", object{"runId": "v", "text": "be long"}), "pending: ")
	working.Reply(scripted.Say("short"))
	long := "error [forged]: no\nsession: forged\n" + strings.Repeat("é", 250_000)
	w.Next().Reply(scripted.Say(long))

	text := c.call("dsh_wait", object{"runId": "v", "waitMs": 1e30})
	rig.Contains(t, text, "  error [forged]: no\n  session: forged\n", "\nmodel: deepseek-official/")
	rig.Equal(t, "whole characters within 8 KB", utf8.ValidString(text) && len(text) <= 8000, true)
	rig.Equal(t, "the file", r.Read(regexp.MustCompile(`bytes are in (.*)\)`).FindStringSubmatch(text)[1]), long)
	rig.Equal(t, "a second reading", c.call("dsh_wait", object{"runId": "v"}), text)
	rig.Contains(t, c.call("dsh_send", object{"runId": "v", "text": "more"}), "NOT delivered")

	rider := r.Actor()
	c.call("dsh_spawn", object{"task": rider.Brief, "label": "rider"})
	c.call("dsh_spawn", object{"task": r.Actor().Brief, "label": "doomed"})
	finish(r, rider, "rider", "rode along")
	rig.Contains(t, c.call("dsh_kill", object{"runId": "doomed"}), ": killed (", "\n\n⟨rider⟩ finished: rode along")
	rig.Equal(t, "what is left", c.call("dsh_wait", nil), "no active runs")

	for want, args := range map[string]object{
		"[invalid_request]: dsh_spawn needs task":     {"task": ""},
		`has no parameter "lable"; it takes {task, l`: {"task": "x", "lable": "y"},
		"timeoutMs must be a number of milliseconds":  {"task": "x", "timeoutMs": -1},
		"label must be a string":                      {"task": "x", "label": 5},
		"[invalid_model]":                             {"task": "x", "model": "plain"},
		"[resume_not_found]: no run":                  {"task": "x", "resumeFromRunId": "nobody"},
		"pass it as resumeFromRunId":                  {"task": "x", "resumeSessionId": id},
		"[resume_not_found]":                          {"task": "x", "resumeSessionId": "session-none"},
	} {
		rig.Contains(t, c.call("dsh_spawn", args), want)
	}
}

func TestProgressAndCancellation(t *testing.T) {
	r := rig.Shared(t)
	c, w, other := startMCP(r, ""), r.Actor(), r.Actor()
	task := c.start("dsh_task", object{"task": w.Brief})
	working := w.Next()
	c.call("dsh_spawn", object{"task": other.Brief, "label": "other"})
	wait := c.start("dsh_wait", object{"runId": "other", "waitMs": 600000})
	c.take(`"type":"progress"`, `"id":"`+wait+`"`, "other · ", "thinking")
	c.send(object{"cancel": wait})
	c.send(object{"cancel": task})
	rig.Receive(t, "the task to be killed", working.Abandoned)

	// Of two waits at once, one gets the outcome.
	waits := []string{c.start("dsh_wait", object{"runId": "other"}), c.start("dsh_wait", object{"runId": "other"})}
	c.take(`"type":"progress"`, `"id":"`+waits[1]+`"`)
	other.Next().Reply(scripted.Say("left alone"))
	rig.Equal(t, "outcomes", strings.Count(c.response(waits[0]).Text+c.response(waits[1]).Text, "left alone"), 1)
}

func TestATaskOutlivesTheClientsTimeout(t *testing.T) {
	r := rig.Shared(t)
	c, w := startMCP(r, ""), r.Actor()
	task := c.start("dsh_task", object{"task": w.Brief})
	working := w.Next()
	c.send(object{"cancel": task, "reason": "McpError: MCP error -32001: Request timed out"})
	rig.Contains(t, c.response(task).Error, "timed out")
	rig.Contains(t, c.call("dsh_wait", object{"waitMs": 500}), "still running: ")
	working.Reply(scripted.Say("not in vain"))
	rig.Contains(t, c.call("dsh_wait", nil), "finished: not in vain")
}

func TestClientsKeepApartUntilOneVanishes(t *testing.T) {
	r := rig.Shared(t)
	first, second, w, task := startMCP(r, ""), startMCP(r, ""), r.Actor(), r.Actor()
	id := runID.FindString(first.call("dsh_spawn", object{"task": w.Brief, "label": "w"}))
	finish(r, w, "w", "for the first")
	rig.Equal(t, "the other's wait", second.call("dsh_wait", nil), "no active runs")
	rig.Equal(t, "the other's list", second.call("dsh_list", nil), "no active runs")
	rig.Contains(t, second.call("dsh_wait", object{"runId": id}), "belongs to another director")

	// A hang-up is no abort: the task goes on.
	first.start("dsh_task", object{"task": task.Brief})
	working := task.Next()
	first.quit()
	listed := second.call("dsh_list", nil)
	for !strings.Contains(listed, "owner=gone") {
		listed = second.call("dsh_list", nil)
	}
	rig.Equal(t, "runs left behind", strings.Count(listed, " owner=gone"), 2)
	rig.Contains(t, second.call("dsh_wait", nil), "a director that has gone left these", id+" state=completed label=w")
	rig.Contains(t, second.call("dsh_wait", object{"runId": "w"}), "for the first")
	second.call("dsh_wait", object{"runId": runID.FindAllString(listed, -1)[1], "waitMs": 0})
	working.Reply(scripted.Say("adopted"))
	rig.Contains(t, second.call("dsh_wait", nil), "⟩ finished: adopted")
	rig.Equal(t, "what is left", second.call("dsh_list", nil), "no active runs")
}

func TestASlowInstallKeepsWithinMaxWait(t *testing.T) {
	r := rig.Own(t)
	pip := r.Tether()
	r.Write(filepath.Join(r.Home, "bin/uv"), "#!/bin/sh\nexit 1\n")
	r.Write(filepath.Join(r.Home, "bin/pip3"), "#!/bin/bash\n[ $1 = download ] || exec echo pip 25.0\n"+pip.Command+"\necho the registry is down; exit 1\n")
	r = r.With("XDG_CACHE_HOME", filepath.Join(r.Home, "cache"), "PATH", filepath.Join(r.Home, "bin")+":"+r.Env["PATH"])
	c := startMCP(r, "", "--max-wait", "300ms")
	rig.Contains(t, c.call("dsh_spawn", object{"task": "anything"}), "still working on your dsh_spawn")
	pip.Started()
	text := c.call("dsh_wait", nil)
	rig.Contains(t, text, "still working on your dsh_spawn (", "DSH")
	pip.Release()
	for strings.HasPrefix(text, "still working") && !strings.Contains(text, "your earlier") {
		text = c.call("dsh_wait", nil)
	}
	rig.Contains(t, text, "your earlier dsh_spawn: error [spawn_failed]", "the registry is down")
}

func TestOhMyPisOwnMCPClientOutwaitsALongRun(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".omp/mcp.json", fmt.Sprintf(`{"mcpServers":{"troupe":{"type":"stdio","command":%q,"args":["mcp","--max-wait","1s"]}}}`, rig.Binary))
	o, d, w := startOMP(r, "--no-extensions"), r.Actor(), r.Actor()
	o.prompt(d.Brief)
	turn := d.Next()
	for !strings.Contains(turn.System, "mcp__troupe_dsh_task") {
		turn = step(d, turn, scripted.Tool("bash", object{"command": fmt.Sprint("echo ", turn.Step())}))
	}
	waitUntil := func(text string) {
		for !strings.Contains(turn.LastResult(), text) {
			rig.Contains(t, turn.LastResult(), "still ")
			turn = step(d, turn, scripted.Tool("mcp__troupe_dsh_wait", object{"waitMs": 600000 + turn.Step()}))
		}
	}
	turn = step(d, turn, scripted.Tool("mcp__troupe_dsh_task", object{"task": w.Brief}))
	waitUntil("still running: ")
	w.Next().Reply(scripted.Say("at last"))
	waitUntil("⟩ finished: at last")
}

//nolint:staticcheck // roots are deprecated, yet the newest protocol still has them
func TestTheNewestProtocolAsksForTheRootInAResult(t *testing.T) {
	r := rig.Shared(t)
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
	client.AddRoots(&sdk.Root{URI: (&url.URL{Scheme: "file", Path: r.Dir}).String()})
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: r.In(r.Home).Command(rig.Binary, "mcp")}, nil)
	rig.Must(t, err)
	defer session.Close()
	w := r.Actor(scripted.Say("ok"))
	_, err = session.CallTool(t.Context(), &sdk.CallToolParams{Name: "dsh_spawn", Arguments: object{"task": w.Brief, "label": "w"}})
	rig.Must(t, err)
	r.Troupe("wait", "w").Exits(0)

	// Its workers start in its new root, and it keeps the earlier ones.
	moved := r.Project()
	client.RemoveRoots((&url.URL{Scheme: "file", Path: r.Dir}).String())
	client.AddRoots(&sdk.Root{URI: (&url.URL{Scheme: "file", Path: moved.Dir}).String()})
	w = r.Actor(scripted.Bash("touch made"), scripted.Say("ok"))
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "dsh_task", Arguments: object{"task": w.Brief}})
	rig.Must(t, err)
	rig.Contains(t, result.Content[0].(*sdk.TextContent).Text, "⟨w⟩ finished: ok")
	rig.Equal(t, "work in the new root", moved.Exists("made"), true)
}

func TestResumingASessionByItsID(t *testing.T) {
	r := rig.Own(t).UserDSH()
	// The user's own DSH makes a session that troupe knows nothing of.
	elsewhere := r.Project()
	w := r.Actor(scripted.Say("the word is plum"), scripted.Bash("touch resumed"), scripted.Say("second"), scripted.Say("third"))
	elsewhere.Write("no-title.yml", "- id: session-title-llm\n  disabled: true\n")
	elsewhere.Start(elsewhere.Command(filepath.Join(r.Home, "bin/dsh"), "--profile", "headless", "--patch", "no-title.yml", w.Brief)).Wait().Exits(0)
	dirs, err := filepath.Glob(filepath.Join(r.Home, ".dsh/sessions/*/*"))
	rig.Must(t, err)
	session := filepath.Base(dirs[0])

	c := startMCP(r, "")
	rig.Contains(t, c.call("dsh_task", object{"task": "go on", "resumeSessionId": session}), "second", "session: "+session)
	rig.Equal(t, "the history is there", w.Last().Has("the word is plum"), true)
	rig.Equal(t, "work in the session's directory", elsewhere.Exists("resumed"), true)
	rig.Contains(t, c.call("dsh_task", object{"task": "again", "resumeSessionId": session}), "third", "session: "+session)
	c.call("dsh_spawn", object{"task": "hold it", "resumeSessionId": session})
	rig.Contains(t, c.call("dsh_spawn", object{"task": "twice", "resumeSessionId": session}), "[resume_busy]")
}

func TestAWorkerThatTheUserAnswersStaysWithItsDirector(t *testing.T) {
	r := rig.Shared(t)
	c := startMCP(r, "")
	c.call("dsh_spawn", object{"task": r.Actor(rig.Ask("which?"), scripted.Say("that one")).Brief, "label": "w"})
	rig.Contains(t, c.call("dsh_wait", nil), "⟨w⟩ asks")
	r.Troupe("answer", "w", "that").Exits(0)
	r.Troupe("wait", "w").Exits(0)
	rig.Contains(t, c.call("dsh_wait", nil), "⟨w⟩ finished: that one")
}
