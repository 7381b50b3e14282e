// Package client is the daemon's client: it connects, starts or replaces the daemon, and repeats a request on the next one.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/pinned"
	"troupe/internal/run"
	"troupe/internal/socket"
)

// maxLosses is how many daemons in quick succession a request may outlive.
const maxLosses = 8

// Client talks to the daemon. It connects on its first request, and starts or restarts the daemon as needed.
type Client struct {
	Home   home.Dir
	Caller api.Caller
	// Progress is told of slow work, such as installing the pinned runtime.
	Progress io.Writer
	// LeaveInterrupted keeps the connection from setting the director's interrupted runs going again.
	LeaveInterrupted bool

	mu   sync.Mutex
	link *link
}

// New is a client for this process's shell, directory and environment.
func New(progress io.Writer) (*Client, error) { return NewIn(".", progress) }

// NewIn is a client with this process's environment, whose workers work in dir.
func NewIn(dir string, progress io.Writer) (*Client, error) {
	troupeHome, err := home.Open()
	if err != nil {
		return nil, err
	}
	cacheDir, err := home.Cache()
	if err != nil {
		return nil, err
	}
	dir, err = home.Canonical(dir)
	if err != nil {
		return nil, fmt.Errorf("the current directory is not usable (%w); change to one that exists", err)
	}
	caller := api.Caller{Dir: dir, CacheDir: cacheDir, Env: dsh.ParseEnv(git.OutsideHook(os.Environ())).Only(isShells)}
	return &Client{Home: troupeHome, Caller: caller, Progress: progress}, nil
}

// Call makes a request, and repeats it on the next daemon if this one goes. Request ids make that safe.
func (c *Client) Call(ctx context.Context, method string, params, result any) (err error) {
	installed := false
	for losses := 0; ; {
		began := time.Now()
		var l *link
		if l, err = c.connect(ctx); err == nil {
			err = l.Call(ctx, method, params, result)
		}
		switch {
		case errors.Is(err, dsh.ErrNotInstalled) && !installed:
			// The client installs it, so that the user sees it happen and can interrupt it.
			if _, err := pinned.Install(ctx, c.Caller.CacheDir, c.Progress); err != nil {
				return run.AsError(err, run.SpawnFailed)
			}
			installed = true
			l.close() // attaching again sets going the runs that an upgrade interrupted
		case !daemonGone(err):
			return err
		case losses == maxLosses:
			return fmt.Errorf("the daemon keeps going away (%w); see %s", err, c.Home.Join(socket.LogFile))
		default:
			if l != nil {
				l.close()
			}
			losses++
			if time.Since(began) > time.Second {
				losses = 0
			}
			time.Sleep(time.Duration(losses*losses) * 5 * time.Millisecond)
		}
	}
}

// ReadLogs shows each entry of a transcript, page after page.
func (c *Client) ReadLogs(ctx context.Context, req api.LogsRequest, show func(run.Entry)) error {
	for {
		page, err := api.Logs.Call(ctx, c, req)
		if err != nil || len(page.Entries) == 0 {
			return err
		}
		for _, entry := range page.Entries {
			show(entry)
		}
		req.Run, req.After = page.RunID, page.Entries[len(page.Entries)-1].Seq
	}
}

func (c *Client) connect(ctx context.Context) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil && c.link.connected() {
		return c.link, nil
	}
	l, err := dialOrStart(ctx, c.Home)
	if err != nil {
		return nil, err
	}
	if _, err := api.Attach.Call(ctx, l, api.Attachment{Caller: c.Caller, Recover: !c.LeaveInterrupted}); err != nil {
		l.close()
		return nil, err
	}
	c.link = l
	return l, nil
}

// Close hangs up. A later request connects again.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		c.link.close()
	}
}
