// Package mcp serves the dsh_* tools to one MCP client. Each of its conversations that can be told apart is a director.
package mcp

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"github.com/google/uuid"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/conversation"
	"troupe/internal/delivery"
	"troupe/internal/tools"
)

// The clients that `troupe install` sets up.
const (
	Claude = "claude"
	Codex  = "codex"
)

type server struct {
	// ctx ends, with delivery.ErrGone, when the client has gone.
	ctx      context.Context
	maxWait  time.Duration
	log      io.Writer
	requests *requests
	// client is Claude, Codex or empty.
	client string
	notes  conversation.Notes
	codex  func() *conversation.Codex
	// anonymous is the director of the calls that name no conversation.
	anonymous string

	mu        sync.Mutex
	directors map[string]*director
	// lastRoot is the client's last answer.
	lastRoot string
}

// Serve answers a client until it hangs up or ctx ends. Its runs then go on for the lease.
func Serve(ctx context.Context, in io.Reader, out, log io.Writer, maxWait time.Duration, installedIn string) (err error) {
	connected, gone := context.WithCancelCause(context.Background())
	answers := &output{to: out}
	s := &server{
		ctx: connected, maxWait: maxWait, log: log, requests: &requests{lines: bufio.NewReader(in), answers: answers},
		client: installedIn, codex: sync.OnceValue(conversation.FindCodex),
		anonymous: "mcp:" + uuid.NewString(), directors: map[string]*director{},
	}
	defer s.leaveAll()
	defer gone(delivery.ErrGone)
	instructions, capabilities := tools.WokenDirective(), &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}
	switch installedIn {
	case Claude:
		if s.notes, err = conversation.FindNotes(); err != nil {
			return err
		}
		go s.followNotes()
	case Codex:
		s.codex().UseEnvironment(nil)
		// With the tools in its cache, Codex would start a resumed thread's server only at the first call.
		capabilities.Experimental = map[string]any{"codex/tool-catalog-cache": map[string]any{"cacheable": false}}
	default:
		instructions = tools.PollingDirective()
	}
	build, _ := debug.ReadBuildInfo()
	mcp := sdk.NewServer(&sdk.Implementation{Name: "troupe", Version: build.Main.Version}, &sdk.ServerOptions{
		Instructions: instructions,
		Capabilities: capabilities,
	})
	if installedIn == Codex {
		mcp.AddReceivingMiddleware(s.rejoinOnListing)
	}
	for _, t := range tools.All {
		mcp.AddTool(&sdk.Tool{
			Name: t.Name, Description: t.Description, InputSchema: t.MCPSchema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.ReadOnly},
		}, s.handle)
	}
	// Under Codex's daemon, the workers' environment is known only at the first call.
	if installedIn != Codex || !s.codex().Shared() {
		go warm(connected)
	}
	ended := make(chan error, 1)
	go func() {
		ended <- mcp.Run(context.Background(), &sdk.IOTransport{Reader: input{s.requests, gone}, Writer: answers, MaxLineLength: -1})
	}()
	select {
	case err := <-ended:
		if connected.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return nil
}

// warm boots DSH while the model is still reading, so that its first spawn finds a host.
// That spawn reports whatever is wrong.
func warm(ctx context.Context) {
	daemon, err := client.New(io.Discard)
	if err != nil {
		return
	}
	defer daemon.Close()
	daemon.LeaveInterrupted = true // they are the shell's
	_, _ = api.Warm.Call(ctx, daemon, api.None{})
}

// input notes a hang-up before the SDK cancels the calls in progress, which would look like aborts.
type input struct {
	io.Reader
	gone context.CancelCauseFunc
}

func (i input) Read(b []byte) (int, error) {
	n, err := i.Reader.Read(b)
	if err != nil {
		i.gone(delivery.ErrGone)
	}
	return n, err
}

func (input) Close() error { return nil }

func (s *server) handle(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	began := time.Now()
	a, question, err := s.admit(ctx, req)
	if question != nil {
		return question, nil
	}
	result := tools.Result{}
	if err != nil {
		result = tools.Refusal(err)
	} else {
		defer a.director.reportProgress(ctx, req)()
		limit := s.maxWait
		if _, isClaude := req.Params.Meta[toolUseKey]; isClaude {
			limit = min(limit, cmp.Or(conversation.ForegroundLimit(), limit))
		}
		call := tools.Call{Tool: req.Params.Name, Args: req.Params.Arguments, Wakes: s.client != "" && !a.caller.Unwakeable}
		result = a.director.answer(ctx, call, a.caller.Turn, began.Add(limit))
	}
	if s.client != "" && a.caller.Unwakeable && tools.LeavesRunning(req.Params.Name) && !result.IsError {
		result.Text += "\n" + tools.Unwakeable
	}
	if a.done != nil {
		go func() {
			a.director.awaitRecording(result.Receipts)
			a.done()
		}()
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result.Text}}, IsError: result.IsError}, nil
}
