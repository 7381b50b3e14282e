// Package mcp serves the dsh_* tools to one MCP client, which is one director.
package mcp

import (
	"bufio"
	"context"
	"io"
	"runtime/debug"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/delivery"
	"troupe/internal/tools"
)

type server struct {
	// ctx ends, with delivery.ErrGone, when the client has gone.
	ctx     context.Context
	maxWait time.Duration
	log     io.Writer

	mu       sync.Mutex
	director *director
}

// Serve answers a client until it hangs up or ctx ends. Its runs then go on for the lease.
func Serve(ctx context.Context, in io.Reader, out, log io.Writer, maxWait time.Duration) error {
	connected, gone := context.WithCancelCause(context.Background())
	defer gone(delivery.ErrGone)
	s := &server{ctx: connected, maxWait: maxWait, log: log}
	build, _ := debug.ReadBuildInfo()
	mcp := sdk.NewServer(&sdk.Implementation{Name: "troupe", Version: build.Main.Version}, &sdk.ServerOptions{
		Instructions: tools.PollingDirective,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	for _, t := range tools.All {
		mcp.AddTool(&sdk.Tool{
			Name: t.Name, Description: t.Description, InputSchema: t.Schema(),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.ReadOnly},
		}, s.handle)
	}
	go warm(connected)
	ended := make(chan error, 1)
	go func() {
		answers := &output{to: out}
		reader := input{&requests{lines: bufio.NewReader(in), answers: answers}, gone}
		ended <- mcp.Run(context.Background(), &sdk.IOTransport{Reader: reader, Writer: answers, MaxLineLength: -1})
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
	deadline := time.Now().Add(s.maxWait)
	d, question, err := s.open(ctx, req)
	if question != nil {
		return question, nil
	}
	result := tools.Result{}
	if err != nil {
		result = tools.Refusal(err)
	} else {
		defer d.reportProgress(ctx, req)()
		result = d.answer(ctx, tools.Call{Tool: req.Params.Name, Args: req.Params.Arguments}, deadline)
	}
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result.Text}}, IsError: result.IsError}, nil
}
