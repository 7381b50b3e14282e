package scripted_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"troupe/internal/scripted"
)

const (
	openAI    = "/chat/completions"
	anthropic = "/v1/messages?beta=true"
)

func start(t *testing.T, script func(context.Context, scripted.Request) scripted.Reply) *scripted.Server {
	t.Helper()
	server, err := scripted.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

func always(t *testing.T, reply scripted.Reply) string {
	t.Helper()
	return start(t, func(context.Context, scripted.Request) scripted.Reply { return reply }).URL()
}

func post(ctx context.Context, url, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(url, anthropic) {
		req.Header.Set("X-Api-Key", "k")
	} else {
		req.Header.Set("Authorization", "Bearer k")
	}
	return http.DefaultClient.Do(req)
}

type response struct {
	status  int
	header  http.Header
	body    string
	readErr error
}

func ask(t *testing.T, url, body string) response {
	t.Helper()
	resp, err := post(t.Context(), url, body)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, resp.Header, string(data), err}
}

func TestBothDialectsReadAlike(t *testing.T) {
	want := scripted.Request{Model: "m", Effort: "max", Key: "k", System: "be brief", Tools: []string{"bash"}, Messages: []scripted.Message{
		{Role: "user", Text: "go on"},
		{Role: "assistant", Text: "looking", Calls: []scripted.Call{{Name: "bash", Args: map[string]any{"command": "ls"}}}},
		{Role: "tool", Text: "a.go"},
		{Role: "user", Text: "stop"},
	}}
	for path, body := range map[string]string{
		openAI: `{"model":"m","reasoning_effort":"max","tools":[{"function":{"name":"bash"}}],"messages":[
			{"role":"developer","content":"be brief"},{"role":"user","content":[{"type":"text","text":"go on"}]},
			{"role":"assistant","content":"looking","tool_calls":[{"function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}}]},
			{"role":"tool","content":"a.go"},{"role":"user","content":"stop"}]}`,
		anthropic: `{"model":"m","output_config":{"effort":"max"},"system":[{"type":"text","text":"be brief"}],"tools":[{"name":"bash"}],"messages":[
			{"role":"user","content":"go on"},
			{"role":"assistant","content":[{"type":"text","text":"looking"},{"type":"tool_use","name":"bash","input":{"command":"ls"}}]},
			{"role":"user","content":[{"type":"tool_result","content":"a.go"},{"type":"text","text":"stop"}]}]}`,
	} {
		requests := make(chan scripted.Request, 1)
		server := start(t, func(_ context.Context, r scripted.Request) scripted.Reply {
			requests <- r
			return scripted.Say("ok")
		})
		if got := ask(t, server.URL()+path, body); got.status != http.StatusOK {
			t.Fatalf("%s: %+v", path, got)
		}
		got := <-requests
		want.Raw = []byte(body)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", path, got.Messages, want.Messages)
		}
		if got.Step() != 1 || got.Count("go") != 2 || got.Has("be brief") || got.LastResult() != "a.go" || got.Since() != "a.go\nstop" {
			t.Errorf("%s: step %d, count %d, result %q, since %q", path, got.Step(), got.Count("go"), got.LastResult(), got.Since())
		}
		ask(t, server.URL()+path, `{"thinking":{"type":"disabled"},"messages":[{"role":"assistant","content":null}]}`)
		if effort := (<-requests).Effort; effort != "off" {
			t.Errorf("%s: effort with thinking disabled is %q", path, effort)
		}
	}
}

func TestRepliesOnTheWire(t *testing.T) {
	counted := scripted.Reply{Text: "hi", Usage: scripted.Usage{Input: 200, Cached: 800, Output: 7}}
	for _, c := range []struct {
		path  string
		reply scripted.Reply
		want  []string
	}{
		{openAI, counted, []string{`"content":"hi"`, `"stop"`, `"prompt_tokens":1000`, `"cached_tokens":800`, `"completion_tokens":7`, "data: [DONE]\n\n"}},
		{anthropic, counted, []string{`"text":"hi"`, `"end_turn"`, `"input_tokens":200`, `"cache_read_input_tokens":800`, `"output_tokens":7`, "event: message_stop\n"}},
		{openAI, scripted.Tool("ls", nil), []string{`"arguments":"{}"`, `"finish_reason":"tool_calls"`}},
		{anthropic, scripted.Tool("ls", nil), []string{`"partial_json":"{}"`, `"stop_reason":"tool_use"`}},
		{openAI, scripted.Reply{Text: "h", CutOff: true}, []string{`"length"`, `"completion_tokens":1`}},
		{anthropic, scripted.Reply{Text: "h", CutOff: true}, []string{`"max_tokens"`}},
	} {
		got := ask(t, always(t, c.reply)+c.path, "{}")
		for _, want := range c.want {
			if got.readErr != nil || !strings.Contains(got.body, want) {
				t.Errorf("%s lacks %s: %+v", c.path, want, got)
			}
		}
	}
}

func TestCallIDsDifferAcrossServers(t *testing.T) {
	seen := map[string]bool{}
	for _, path := range []string{openAI, openAI, anthropic} {
		body := ask(t, always(t, scripted.Reply{Calls: []scripted.Call{{Name: "a"}, {Name: "b"}}})+path, "{}").body
		for _, id := range regexp.MustCompile(`"id":"call_\w+`).FindAllString(body, -1) {
			seen[id] = true
		}
	}
	if len(seen) != 6 {
		t.Errorf("six calls had the ids %v", seen)
	}
}

func TestFailures(t *testing.T) {
	limited := scripted.Fail(http.StatusTooManyRequests, "slow down")
	limited.Header = http.Header{"Retry-After": {"30"}}
	url := always(t, limited)
	if got := ask(t, url+openAI, "{}"); got.status != 429 || got.header.Get("Retry-After") != "30" || !strings.Contains(got.body, `"message":"slow down"`) {
		t.Errorf("scripted failure: %+v", got)
	}
	if got := ask(t, url+openAI, "{"); got.status != 400 {
		t.Errorf("malformed request: %+v", got)
	}
	if got := ask(t, url+"/embeddings", "{}"); got.status != 404 {
		t.Errorf("unknown path: %+v", got)
	}
	got := ask(t, always(t, scripted.Reply{Text: "half", Drop: true})+openAI, "{}")
	if !errors.Is(got.readErr, io.ErrUnexpectedEOF) || !strings.Contains(got.body, "half") || strings.Contains(got.body, "[DONE]") {
		t.Errorf("dropped answer: %+v", got)
	}
}

func TestStallSendsNothingUntilClose(t *testing.T) {
	server := start(t, func(context.Context, scripted.Request) scripted.Reply { return scripted.Reply{Stall: true} })
	resp, err := post(t.Context(), server.URL()+openAI, "{}")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	server.Close()
	if data, err := io.ReadAll(resp.Body); len(data) > 0 || err == nil {
		t.Errorf("read %q, %v", data, err)
	}
}

func TestBlockedScriptIsReleased(t *testing.T) {
	for _, cause := range []string{"hang-up", "close"} {
		entered, released, failed := make(chan struct{}), make(chan struct{}), make(chan error)
		server := start(t, func(ctx context.Context, _ scripted.Request) scripted.Reply {
			close(entered)
			<-ctx.Done()
			close(released)
			return scripted.Say("too late")
		})
		ctx, hangUp := context.WithCancel(t.Context())
		go func() {
			resp, err := post(ctx, server.URL()+openAI, "{}")
			if err == nil {
				_ = resp.Body.Close()
			}
			failed <- err
		}()
		<-entered
		if cause == "close" {
			server.Close()
		} else {
			hangUp()
		}
		<-released
		if <-failed == nil {
			t.Errorf("after %s the client still got an answer", cause)
		}
		hangUp()
	}
}
