package bridge

import (
	"context"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/client"
	"troupe/internal/delivery"
	"troupe/internal/run"
)

// director is one host session's persistent connection to the daemon.
type director struct {
	dir     string
	client  *client.Client
	session *delivery.Session
	// lead is set for a DSH session, and has a delivery of its own.
	lead   *autoteam.Lead
	cancel context.CancelFunc
	// users are the requests in progress, any of which would connect again if the client closed under it.
	users sync.WaitGroup
}

// director finds a director's connection, or makes a new one if it has none, has moved, or is being parked or brought back.
// The caller holds mu.
func (b *bridge) director(conn *jsonrpc2.Conn, p params, parked bool) (*director, error) {
	old := b.directors[p.Director]
	if old != nil && old.dir == p.Dir && old.client.Caller.Parked == parked {
		return old, nil
	}
	if p.Director == "" || p.Dir == "" {
		return nil, run.Errorf(run.InvalidRequest, "name the director and its directory")
	}
	daemon, err := client.NewIn(p.Dir, notices{conn})
	if err != nil {
		return nil, err
	}
	daemon.Caller.Director, daemon.Caller.Parked = p.Director, parked
	ctx, cancel := context.WithCancel(b.ctx)
	s := &director{dir: p.Dir, client: daemon, session: delivery.NewSession(daemon), cancel: cancel}
	b.directors[p.Director] = s
	// The old connection goes only once the new one holds the lease.
	replace := sync.OnceFunc(func() {
		if old != nil {
			go old.close()
		}
	})
	if strings.HasPrefix(p.Director, leadPrefix) {
		s.attachLead(ctx, conn, p)
		replace()
		return s, nil
	}
	s.users.Go(func() {
		defer replace()
		delivery.Follow(ctx, daemon, func(board api.Board) {
			replace()
			if !parked {
				_ = conn.Notify(ctx, "board", boardNotice{p.Director, board})
			}
		})
	})
	return s, nil
}

func (s *director) close() {
	s.cancel()
	s.users.Wait()
	if s.lead != nil {
		s.lead.Close()
	}
	s.client.Close()
}

type boardNotice struct {
	Director string    `json:"director"`
	Board    api.Board `json:"board"`
}

// notices sends the user what troupe says of slow work, such as installing DSH.
type notices struct{ conn *jsonrpc2.Conn }

func (n notices) Write(text []byte) (int, error) {
	return len(text), n.conn.Notify(context.Background(), "notice", map[string]string{"text": strings.TrimSpace(string(text))})
}
