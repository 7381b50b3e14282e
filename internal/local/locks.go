package local

import (
	"context"
	"sync"
)

// locks are mutexes by name, for which a context can give up waiting.
type locks struct {
	// held has a channel for each name, which closes when it is released.
	held sync.Map
}

// try takes a lock. If another has it, it returns a channel that closes when they let go. release may be called again.
func (l *locks) try(name string) (release func(), busy <-chan struct{}) {
	free := make(chan struct{})
	if other, taken := l.held.LoadOrStore(name, free); taken {
		return nil, other.(chan struct{})
	}
	return sync.OnceFunc(func() {
		l.held.Delete(name)
		close(free)
	}), nil
}

func (l *locks) take(ctx context.Context, name string) (release func(), _ error) {
	for {
		release, busy := l.try(name)
		if busy == nil {
			return release, nil
		}
		select {
		case <-busy:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
