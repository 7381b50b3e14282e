package bridge

import (
	"context"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/daemon"
	"troupe/internal/director"
	"troupe/internal/run"
	"troupe/internal/team"
	"troupe/internal/tools"
)

// seat is one host session's standing connection to the daemon.
type seat struct {
	dir     string
	client  *daemon.Client
	session *director.Session
	// lead is set for a DSH session, and has a delivery of its own.
	lead   *team.Lead
	vacate context.CancelFunc
	// users are the requests in progress, any of which would connect again if the client closed under it.
	users sync.WaitGroup
}

// seat finds the director's seat, or gives it a new one if it has none, has moved, or is being parked or brought back.
// The caller holds mu.
func (b *bridge) seat(conn *jsonrpc2.Conn, p params, parked bool) (*seat, error) {
	old := b.seats[p.Director]
	if old != nil && old.dir == p.Dir && old.client.Caller.Parked == parked {
		return old, nil
	}
	if p.Director == "" || p.Dir == "" {
		return nil, run.Errorf(run.InvalidRequest, "name the director and its directory")
	}
	client, err := daemon.NewClientIn(p.Dir, notices{conn})
	if err != nil {
		return nil, err
	}
	client.Caller.Director, client.Caller.Parked = p.Director, parked
	ctx, vacate := context.WithCancel(b.ctx)
	s := &seat{dir: p.Dir, client: client, session: director.NewSession(client), vacate: vacate}
	b.seats[p.Director] = s
	// The old seat goes only once the new one holds the lease.
	replace := sync.OnceFunc(func() {
		if old != nil {
			go old.close()
		}
	})
	if strings.HasPrefix(p.Director, leadPrefix) {
		s.seatLead(ctx, conn, p)
		replace()
		return s, nil
	}
	s.users.Go(func() {
		defer replace()
		director.Follow(ctx, client, func(board tools.Board) {
			replace()
			if !parked {
				_ = conn.Notify(ctx, "board", boardNotice{p.Director, board})
			}
		})
	})
	return s, nil
}

func (s *seat) close() {
	s.vacate()
	s.users.Wait()
	if s.lead != nil {
		s.lead.Close()
	}
	s.client.Close()
}

type boardNotice struct {
	Director string      `json:"director"`
	Board    tools.Board `json:"board"`
}

// notices sends the user what troupe says of slow work, such as installing DSH.
type notices struct{ conn *jsonrpc2.Conn }

func (n notices) Write(text []byte) (int, error) {
	return len(text), n.conn.Notify(context.Background(), "notice", map[string]string{"text": strings.TrimSpace(string(text))})
}
