package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"troupe/internal/crew"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/pinned"
	"troupe/internal/run"
)

// maxLosses is how many daemons in quick succession a request may outlive.
const maxLosses = 8

// Client talks to the daemon. It connects on its first request, and starts or restarts the daemon as needed.
type Client struct {
	Home   home.Dir
	Caller crew.Caller
	// Progress is told of slow work, such as installing the pinned runtime.
	Progress io.Writer
	// LeaveInterrupted keeps the connection from setting the director's interrupted runs going again.
	LeaveInterrupted bool

	mu   sync.Mutex
	link *link
}

// NewClient is a client for this process's shell, directory and environment.
func NewClient(progress io.Writer) (*Client, error) { return NewClientIn(".", progress) }

// NewClientIn is a client with this process's environment, whose workers work in dir.
func NewClientIn(dir string, progress io.Writer) (*Client, error) {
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
	caller := crew.Caller{Dir: dir, CacheDir: cacheDir, Env: dsh.ParseEnv(os.Environ())}
	return &Client{Home: troupeHome, Caller: caller, Progress: progress}, nil
}

// Call makes a request, and repeats it on the next daemon if this one goes. Request ids make that safe.
func Call[P, R any](ctx context.Context, c *Client, method Method[P, R], params P) (result R, err error) {
	installed := false
	for losses := 0; ; {
		began := time.Now()
		var l *link
		if l, err = c.connect(ctx); err == nil {
			result, err = request(ctx, l, method, params)
		}
		switch {
		case errors.Is(err, dsh.ErrNotInstalled) && !installed:
			// The client installs it, so that the user sees it happen and can interrupt it.
			if _, err := pinned.Install(ctx, c.Caller.CacheDir, c.Progress); err != nil {
				return result, run.AsError(err, run.SpawnFailed)
			}
			installed = true
		case !daemonGone(err):
			return result, err
		case losses == maxLosses:
			return result, fmt.Errorf("the daemon keeps going away (%w); see %s", err, c.Home.Join(logFile))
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
func (c *Client) ReadLogs(ctx context.Context, req crew.LogsRequest, show func(run.Entry)) error {
	for {
		page, err := Call(ctx, c, Logs, req)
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
	if _, err := request(ctx, l, attach, attachment{Caller: c.Caller, Recover: !c.LeaveInterrupted}); err != nil {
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
