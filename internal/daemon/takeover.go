package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gofrs/flock"

	"troupe/internal/awake"
	"troupe/internal/home"
	"troupe/internal/socket"
)

// takeoverLimit is how long a new daemon waits for the one that is stopping.
const takeoverLimit = 90 * time.Second

// errTwin means that another daemon serves. Its starter was killed before it was ready, and so let ours start one too.
var errTwin = errors.New("another daemon serves")

func takeOver(ctx context.Context, troupeHome home.Dir, path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, takeoverLimit)
	defer cancel()
	lock := flock.New(troupeHome.Join(socket.Dir, socket.DaemonLock))
	for {
		if locked, err := lock.TryLock(); locked || err != nil {
			return lock, err
		}
		if twin, err := (&net.Dialer{}).DialContext(ctx, "unix", path); err == nil {
			_ = twin.Close()
			return nil, errTwin
		}
		if !awake.Sleep(ctx, 10*time.Millisecond) {
			return nil, fmt.Errorf("another daemon holds %s and does not answer (%w); end it: %s has its pid",
				lock.Path(), ctx.Err(), troupeHome.Join(socket.LogFile))
		}
	}
}
