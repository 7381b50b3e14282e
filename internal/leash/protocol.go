package leash

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// A command travels as four open files: its channel, which is one end of a socket pair, and its three streams.
// A client sends them to the manager, and the manager to the supervisor. On the channel the client then sends a request,
// and a byte for each signal. The supervisor answers with an Exit.
const commandFiles = 4

// The reaper and the supervisor inherit two files from the daemon.
const (
	// controlFD brings commands, until the daemon closes it to end the run. The supervisor sends back its pid, and at last allGone.
	controlFD = 3
	lockFD    = 4
)

// allGone vouches that nothing of the run is left.
const allGone = '.'

// A setup is what a supervisor reads from its standard input.
type setup struct {
	Confinement
	// Marker is a variable that every command gets.
	Marker string
}

// Request is a command to start.
type Request struct {
	Path, Dir string
	Args, Env []string
	readOnly  bool
}

// Exit is how a command ended.
type Exit struct {
	Code int
	// Signal is the one that ended it, if any.
	Signal syscall.Signal
	// Problem says why it did not run to its own end.
	Problem string
}

// A requestHeader precedes a request's strings, which are joined by NUL since they need not be UTF-8.
type requestHeader struct {
	Size, Args uint32
	ReadOnly   bool
}

func (r Request) write(w io.Writer) error {
	text := strings.Join(slices.Concat([]string{r.Path, r.Dir}, r.Args, r.Env), "\x00")
	if strings.Count(text, "\x00") != 1+len(r.Args)+len(r.Env) {
		return errors.New("the command or its environment has a NUL byte")
	}
	header, err := binary.Append(nil, binary.NativeEndian, requestHeader{uint32(len(text)), uint32(len(r.Args)), r.readOnly})
	if err == nil {
		_, err = w.Write(append(header, text...))
	}
	return err
}

func readRequest(r io.Reader) (Request, error) {
	var header requestHeader
	if err := binary.Read(r, binary.NativeEndian, &header); err != nil {
		return Request{}, err
	}
	text := make([]byte, header.Size)
	if _, err := io.ReadFull(r, text); err != nil {
		return Request{}, err
	}
	words, env := strings.Split(string(text), "\x00"), 2+int(header.Args)
	if len(words) < env {
		return Request{}, io.ErrUnexpectedEOF
	}
	return Request{Path: words[0], Dir: words[1], Args: words[2:env], Env: words[env:], readOnly: header.ReadOnly}, nil
}

func sendFiles(conn *net.UnixConn, text string, files []*os.File) error {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	_, _, err := conn.WriteMsgUnix([]byte(text), syscall.UnixRights(fds...), nil)
	runtime.KeepAlive(files)
	return err
}

// receiveFiles reads a text of up to size bytes, and the files that came with it. Those may be fewer than count.
func receiveFiles(conn *net.UnixConn, size, count int) (text string, files []*os.File, err error) {
	const fdSize = 4
	data, control := make([]byte, size), make([]byte, syscall.CmsgSpace(count*fdSize))
	raw, err := conn.SyscallConn()
	if err != nil {
		return "", nil, err
	}
	var n int
	waitErr := raw.Read(func(socket uintptr) (done bool) {
		// macOS cannot receive them close-on-exec, so no fork may come in between. Another command would keep them open.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		var controlSize int
		n, controlSize, _, _, err = syscall.Recvmsg(int(socket), data, control, 0) // The socket does not block.
		if err != nil {
			return !errors.Is(err, syscall.EAGAIN)
		}
		messages, _ := syscall.ParseSocketControlMessage(control[:controlSize]) // The caller counts the files.
		for i := range messages {
			fds, _ := syscall.ParseUnixRights(&messages[i])
			for _, fd := range fds {
				syscall.CloseOnExec(fd)
				files = append(files, os.NewFile(uintptr(fd), "received"))
			}
		}
		return true
	})
	if err = cmp.Or(waitErr, err); err != nil {
		return "", nil, err
	} else if n == 0 {
		return "", nil, io.EOF
	}
	return string(data[:n]), files, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// SocketPair returns one end to use, and one to give to another process.
func SocketPair() (*net.UnixConn, *os.File, error) {
	// macOS cannot create them close-on-exec, so no fork may come in between.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "socket")
	ours, err := toConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// toConn takes over a file that is a unix socket.
func toConn(file *os.File) (*net.UnixConn, error) {
	defer closeAll(file)
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	if unix, ok := conn.(*net.UnixConn); ok {
		return unix, nil
	}
	return nil, errors.Join(syscall.ENOTSOCK, conn.Close())
}
