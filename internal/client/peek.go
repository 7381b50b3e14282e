package client

import (
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/socket"
	"troupe/internal/store"
)

// PeekWorkers is the newest run of each of a project's latest workers, whether or not a daemon runs.
// Connecting could start or replace the daemon, which is too much for a press of Tab.
func PeekWorkers(troupeHome home.Dir, project string) ([]run.Run, error) {
	return store.PeekWorkers(troupeHome.Join(socket.StoreFile), project)
}
