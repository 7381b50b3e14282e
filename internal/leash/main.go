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
	roleFront  = "--"
	roleKeeper = "--keep"

	exitRefused     = 125
	exitNotRunnable = 126
	exitNotFound    = 127
)

// relayed are the signals that the front passes on and the keeper ignores.
var relayed = []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT}

// An invocation is the arguments of a front or a keeper.
type invocation struct {
	socket, token string
	command       []string
}

// Main runs the process that a Leash's prefix starts, given os.Args[2:], and
// returns its exit code. It overwrites those strings, so pass no others.
func Main(args []string) int {
	if len(args) < 4 || args[2] != roleFront && args[2] != roleKeeper {
		return complain(exitRefused, fmt.Errorf("%s is for troupe's own use: see troupe --help", Command))
	}
	call := invocation{socket: args[0], token: args[1], command: concealed(args[3:])}
	if err := becomeSubreaper(); err != nil {
		return complain(exitRefused, err)
	}
	if args[2] == roleKeeper {
		return keep(call)
	}
	return front(call)
}

// concealed copies the command and blanks it in this process's command line.
// Otherwise a worker that looks for its server by name would find, and kill,
// the front and the keeper as well.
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
