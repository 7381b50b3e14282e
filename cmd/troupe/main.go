//go:build !windows

// Command troupe lets one capable model direct many cheap ones.
package main

import (
	"os"

	"troupe/internal/cli"
	"troupe/internal/client"
	"troupe/internal/daemon"
	"troupe/internal/leash"
	"troupe/internal/machines"
	"troupe/internal/nodeprocess"
	"troupe/internal/socket"
)

func main() {
	args := os.Args[1:]
	switch {
	case len(args) > 0 && args[0] == leash.Command:
		os.Exit(leash.Main(args[1:]))
	case len(args) > 0 && args[0] == socket.DaemonCommand:
		os.Exit(daemon.Main())
	case len(args) > 0 && args[0] == machines.NodeCommand:
		os.Exit(nodeprocess.Main(args[1:]))
	case len(args) > 0 && args[0] == socket.WatchdogCommand:
		os.Exit(client.Watchdog(os.Stdin))
	}
	os.Exit(cli.Main(args))
}
