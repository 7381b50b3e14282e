package leash

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"
)

// Command is the first argument with which the troupe executable must call Main.
const Command = "_leash"

const (
	roleClient         = "client"
	roleReadOnlyClient = "read-only-client"
	roleReaper         = "reaper"
	roleSupervisor     = "supervisor"

	exitRefused     = 125
	exitNotRunnable = 126
	exitNotFound    = 127
)

// relayed are the signals that a client passes on, and that the supervisor and the reaper ignore.
var relayed = []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT}

// Main runs a client, a reaper or a supervisor, given os.Args[2:], and returns its exit code. The arguments are the
// manager's socket and the role, and for a client the token and the command. It overwrites those strings, so pass no others.
func Main(args []string) int {
	switch {
	case len(args) == 2 && args[1] == roleReaper:
		return runReaper(args[0])
	case len(args) == 2 && args[1] == roleSupervisor:
		return runSupervisor()
	case len(args) > 3 && (args[1] == roleClient || args[1] == roleReadOnlyClient):
		return runClient(args[0], args[2], concealed(args[3:]), args[1] == roleReadOnlyClient)
	}
	return complain(exitRefused, fmt.Errorf("%s is for troupe's own use: see troupe --help", Command))
}

// concealed copies the command and blanks it in this process's command line.
// Otherwise a worker that looks for its server by name would find, and kill,
// the client as well.
func concealed(command []string) []string {
	copies := make([]string, len(command))
	for i, arg := range command {
		copies[i] = strings.Clone(arg)
		clear(unsafe.Slice(unsafe.StringData(arg), len(arg)))
	}
	return copies
}

func complain(code int, err error) int {
	fmt.Fprintln(os.Stderr, "troupe:", err)
	return code
}
