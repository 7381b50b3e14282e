package daemon

import (
	"bufio"
	"encoding/json"
	"io"

	"troupe/internal/run"
)

const (
	// maxRequest leaves room for the longest brief, however much of it JSON escapes.
	maxRequest = 32 << 20
	// maxReply does the same for the longest result.
	maxReply = 256 << 20
)

// lineStream carries one JSON value to a line, and refuses lines past a limit in each direction.
type lineStream struct {
	io.WriteCloser
	lines    *bufio.Scanner
	maxWrite int
}

func newLineStream(conn io.ReadWriteCloser, maxRead, maxWrite int) *lineStream {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxRead)
	return &lineStream{WriteCloser: conn, lines: lines, maxWrite: maxWrite}
}

var errTooLarge = run.Errorf(run.InvalidRequest, "the message is far over the limit on a text; put the bulk in a file and name that")

func (s *lineStream) WriteObject(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(line) >= s.maxWrite {
		return errTooLarge
	}
	_, err = s.Write(append(line, '\n'))
	return err
}

func (s *lineStream) ReadObject(into any) error {
	if s.lines.Scan() {
		return json.Unmarshal(s.lines.Bytes(), into)
	}
	if err := s.lines.Err(); err != nil {
		return err
	}
	return io.EOF
}
