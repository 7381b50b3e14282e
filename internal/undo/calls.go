package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Calls is a file with the times during which a run's tools were running. A change at another time is not the run's.
type Calls struct {
	Path string
	// The current call began at start, and has the line at offset.
	start, offset int64
}

const callLine = "%019d %019d\n"

// Begin records a call that is taken to last for some time, unless Last says otherwise.
func (c *Calls) Begin(lasts time.Duration) error {
	c.start, c.offset = fileClock().UnixNano(), look(c.Path).Stamp.Size
	return errors.Join(os.MkdirAll(filepath.Dir(c.Path), 0o700), c.Last(lasts))
}

// Last records that the current call ends this long from now.
func (c *Calls) Last(more time.Duration) error {
	file, err := os.OpenFile(c.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(fmt.Appendf(nil, callLine, c.start, time.Now().Add(more).UnixNano()), c.offset)
	return errors.Join(err, file.Close())
}

// Background has the times during which no call was running, but a process that one had left.
func (c *Calls) Background() *Calls { return &Calls{Path: c.Path + "-background"} }

// Spans are the times of calls, from and to.
type Spans [][2]int64

// Spans reads the file.
func (c *Calls) Spans() (spans Spans) {
	for line := range strings.Lines(readSmall(c.Path)) {
		var span [2]int64
		if _, err := fmt.Sscanf(line, "%d %d", &span[0], &span[1]); err == nil {
			spans = append(spans, span)
		}
	}
	return spans
}

// Has reports whether a file that was changed at some time may have been changed by a call.
func (s Spans) Has(at time.Time) bool {
	from, to := at.UnixNano(), at.UnixNano()
	if at.Nanosecond() == 0 { // its file system has only seconds, or even seconds
		to += int64(2 * time.Second)
	}
	return slices.ContainsFunc(s, func(span [2]int64) bool { return span[0] <= to && from <= span[1] })
}
