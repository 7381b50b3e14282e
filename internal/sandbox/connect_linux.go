package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// bound has the addresses of the Unix sockets that this process's commands have made.
var bound sync.Map

// noteBind passes over a bind that will fail because the address is taken.
func noteBind(address string) {
	if filepath.IsAbs(address) && !exists(address) || isAbstract(address) && !isServed(address) {
		bound.Store(address, true)
	}
}

func (m *monitor) mayConnect(address string) bool {
	if _, own := bound.Load(address); own || address == "" || isAbstract(address) && !m.abstractSockets {
		return true
	}
	// With no server, the kernel gives the error by which programs know to start one.
	return !isServed(address) || slices.ContainsFunc(m.policy.sockets(), func(granted string) bool { return contains(granted, address) })
}

func isAbstract(address string) bool { return strings.HasPrefix(address, "@") }

func isServed(address string) bool {
	if isAbstract(address) {
		table, _ := os.ReadFile("/proc/net/unix")
		return bytes.Contains(table, []byte(" "+address+"\n"))
	}
	file, err := unix.Open(address, unix.O_PATH|unix.O_CLOEXEC, 0) // The path may be too long for an address.
	if err != nil {
		return !errors.Is(err, unix.ENOENT)
	}
	defer func() { _ = unix.Close(file) }()
	// No server notices the connection of a datagram socket.
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer func() { _ = unix.Close(socket) }()
	return !errors.Is(unix.Connect(socket, &unix.SockaddrUnix{Name: fmt.Sprint("/proc/self/fd/", file)}), unix.ECONNREFUSED)
}

// address is the Unix socket of a bind or a connect: a path without symlinks, or @ and an abstract name. For others it is empty.
func (c call) address() string {
	const familySize = 2
	data := c.memory(1, int(min(uint32(c.args[2]), unix.SizeofSockaddrUnix)))
	if len(data) <= familySize || binary.NativeEndian.Uint16(data) != unix.AF_UNIX {
		return ""
	}
	if data = data[familySize:]; data[0] == 0 {
		return strings.ReplaceAll(string(data), "\x00", "@") // as /proc/net/unix spells it
	}
	path := c.path(unix.AT_FDCWD, unix.ByteSliceToString(data))
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return inResolvedDir(path)
}
