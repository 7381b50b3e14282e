package client

import (
	"cmp"
	"context"
	"os"

	"troupe/internal/api"
	"troupe/internal/socket"
)

// outdated reports whether this program should replace the daemon. Builds are compared by content, so that a new time
// alone interrupts no run. Of two that are both installed the later wins, or their clients would replace each other for ever.
func (l *link) outdated(ctx context.Context) bool {
	if l.greeting.Protocol != api.Version {
		return l.greeting.Protocol < api.Version
	}
	theirs := l.greeting.Build
	ours, err := socket.OwnBuild()
	if err != nil || ours.Path == theirs.Path && ours.Stamp == theirs.Stamp {
		return false
	}
	running, err := api.BuildHash.Call(ctx, l, api.None{})
	switch {
	case err != nil || hashOf(ours.Path) == running:
		return false
	case ours.Path == theirs.Path || hashOf(theirs.Path) != running: // the user has replaced or removed it
		return true
	case ours.Committed == "" || theirs.Committed == "":
		return ours.Modified > theirs.Modified
	}
	return cmp.Or(cmp.Compare(ours.Committed, theirs.Committed), cmp.Compare(ours.Modified, theirs.Modified)) > 0
}

func hashOf(path string) string {
	file, _ := os.Open(path) // a missing one matches no build
	defer file.Close()
	return socket.Hash(file)
}
