package socket

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"

	"troupe/internal/run"
)

const (
	// MaxRequest leaves room for the longest brief, however much of it JSON escapes.
	MaxRequest = 32 << 20
	// MaxReply does the same for the longest result.
	MaxReply = 256 << 20
)

// Stream carries one JSON value to a line, and refuses lines past a limit in each direction.
type Stream struct {
	io.WriteCloser
	lines    *bufio.Scanner
	maxWrite int
}

func NewStream(conn io.ReadWriteCloser, maxRead, maxWrite int) *Stream {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxRead)
	return &Stream{WriteCloser: conn, lines: lines, maxWrite: maxWrite}
}

var ErrTooLarge = run.Errorf(run.InvalidRequest, "the message is far over the limit on a text; put the bulk in a file and name that")

func (s *Stream) WriteObject(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(line) >= s.maxWrite {
		return ErrTooLarge
	}
	_, err = s.Write(append(line, '\n'))
	return err
}

func (s *Stream) ReadObject(into any) error {
	line, err := s.readLine()
	if err != nil {
		return err
	}
	return json.Unmarshal(line, into)
}

// readLine's result lasts until the next call.
func (s *Stream) readLine() ([]byte, error) {
	if s.lines.Scan() {
		return s.lines.Bytes(), nil
	}
	return nil, cmp.Or(s.lines.Err(), io.EOF)
}
