package machines

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"
)

// NodeCommand is the first argument with which the troupe executable is a node. The second is the descriptor that has its Start.
const NodeCommand = "_node"

// Start is one line of JSON that tells a node's process what to be. It never travels in arguments, which workers can read.
type Start struct {
	Name string `json:"name"`
	// Slots is 0 if the node chooses.
	Slots int `json:"slots,omitempty"`
	// URL is a cluster's. Without one the broker is at the other end of ssh, on standard input and output.
	URL string `json:"url,omitempty"`
	// Credentials are user:password or a token.
	Credentials string `json:"credentials,omitempty"`
	// Lease is how long ssh may be silent.
	Lease time.Duration `json:"lease,omitempty"`
	// Prove asks only for `troupe doctor` and a look at the key of Provider.
	Prove    bool   `json:"prove,omitempty"`
	Provider string `json:"provider,omitempty"`
}

// ReadyLine is what a node behind ssh prints when the broker may speak. What came before it is the shell's.
const ReadyLine = "\n<troupe node is ready>\n"

// Towards the node, the broker's bytes go in frames that begin with their length. Two lengths have no bytes.
const (
	frameAlive = 0
	frameStop  = math.MaxUint32
)

// ErrSilent means that nothing has come from the daemon for a lease.
var ErrSilent = errors.New("the daemon has been silent for a lease")

// frameWriter is the daemon's end of a node's standard input.
type frameWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *frameWriter) Write(b []byte) (int, error) {
	if err := w.send(uint32(len(b)), b); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (w *frameWriter) send(header uint32, b []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.to.Write(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(b)), header), b...))
	return err
}

// ReadFrames is the node's end. It copies the broker's bytes until the stream ends, and calls stop when the daemon asks
// for that (with nil) or has been silent for a lease. sshd does not notice a client that has vanished.
func ReadFrames(to io.Writer, from io.Reader, lease time.Duration, stop func(error)) error {
	silence := time.AfterFunc(lease, func() { stop(ErrSilent) })
	defer silence.Stop()
	for {
		var length uint32
		if err := binary.Read(from, binary.BigEndian, &length); err != nil {
			return err
		}
		silence.Reset(lease)
		if length == frameStop {
			stop(nil)
		} else if _, err := io.CopyN(to, from, int64(length)); err != nil {
			return err
		}
	}
}

// awaitReady skips what the machine's shell prints.
func awaitReady(from *bufio.Reader) error {
	const maxNoise = 4 << 20
	for skipped := 0; skipped < maxNoise; {
		line, err := from.ReadSlice('\n')
		if string(line) == ReadyLine[1:] {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		skipped += len(line)
	}
	return fmt.Errorf("its shell has printed %d MiB; have it print nothing for a command that ssh runs", maxNoise>>20)
}
