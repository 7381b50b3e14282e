package leash

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// runClient stands in for the command: it passes signals down and the exit up.
func runClient(socket, token string, command []string, readOnly bool) int {
	path, err := exec.LookPath(command[0])
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return complain(exitNotFound, err)
	} else if err != nil {
		return complain(exitNotRunnable, err)
	}
	dir, err := os.Getwd()
	if err != nil {
		return complain(exitNotRunnable, err)
	}
	exit, err := callSupervisor(socket, token, Request{Path: path, Dir: dir, Args: command, Env: os.Environ(), readOnly: readOnly})
	switch {
	case err != nil:
		return complain(exitRefused, err)
	case exit.Problem != "":
		return complain(exit.Code, errors.New(exit.Problem))
	case exit.Signal != 0:
		return dieOf(int(exit.Signal))
	}
	return exit.Code
}

func callSupervisor(socket, token string, request Request) (exit Exit, _ error) {
	manager, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: socket})
	if errors.Is(err, fs.ErrPermission) {
		return exit, fmt.Errorf("%w (%w)", errConfined, err)
	} else if err != nil {
		return exit, fmt.Errorf("command not run: can't reach the daemon at %s: %w", socket, err)
	}
	defer func() { _ = manager.Close() }()
	channel, theirs, err := SocketPair()
	if err != nil {
		return exit, err
	}
	proof, err := os.OpenFile(lockPath(socket), os.O_WRONLY, 0)
	if err != nil {
		return exit, fmt.Errorf("%w (%w)", errConfined, err)
	}
	signals := make(chan os.Signal, len(relayed))
	signal.Notify(signals, relayed...)
	err = sendFiles(manager, token, []*os.File{proof, theirs, os.Stdin, os.Stdout, os.Stderr})
	if err == nil {
		_, err = manager.Read(make([]byte, 1)) // macOS can lose a socket that is closed before it has been received
	}
	closeAll(proof, theirs)
	if err != nil {
		return exit, fmt.Errorf("command not run: can't reach the daemon at %s: %w", socket, err)
	}

	_ = request.write(channel) // A refusal shows in the read below, as a dead supervisor does.
	go func() {
		for sig := range signals {
			if number, ok := sig.(syscall.Signal); ok {
				_, _ = channel.Write([]byte{byte(number)})
			}
		}
	}()
	if json.NewDecoder(channel).Decode(&exit) == nil {
		return exit, nil
	}
	reason, _ := io.ReadAll(manager)
	return exit, errors.New(cmp.Or(string(reason), "the command was stopped because the daemon has gone"))
}

// dieOf ends this process by a signal. It becomes a shell to do so, because the
// Go runtime would ignore some signals and answer others with a stack trace.
func dieOf(sig int) int {
	code := 128 + sig
	script := fmt.Sprintf("ulimit -c 0; kill -%d $$; exit %d", sig, code)
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", script}, nil)
	return code
}
