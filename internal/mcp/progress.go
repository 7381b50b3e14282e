package mcp

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const progressEvery = 2 * time.Second

// progressLog keeps the newest line of slow work for the client, and logs them all.
type progressLog struct {
	director *director
	log      io.Writer
}

func (p progressLog) Write(line []byte) (int, error) {
	p.director.mu.Lock()
	p.director.doing = strings.TrimSpace(string(line))
	p.director.mu.Unlock()
	return p.log.Write(line)
}

// reportProgress tells a client that asked for it what the workers are doing, until stop returns.
func (d *director) reportProgress(ctx context.Context, req *sdk.CallToolRequest) (stop func()) {
	token := req.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for step := 1.0; ; step++ {
			select {
			case <-time.After(min(progressEvery, 2*d.margin)):
			case <-ctx.Done():
				return
			}
			d.mu.Lock()
			message := d.doing
			if len(d.board.Panel) > 0 {
				message = strings.Join(d.board.Panel, "; ")
			}
			d.mu.Unlock()
			// The call's answer follows whether or not this arrives.
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: step, Message: message})
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
