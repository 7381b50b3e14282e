package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/run"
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

// NoteSettings is for before Begin. It records the git directories whose settings have been changed between calls,
// since a call that changes them again leaves no sign of that.
func (c *Calls) NoteSettings(start *State) (err error) {
	for _, dir := range start.GitDirs() {
		if at := time.Unix(0, look(filepath.Join(dir, "config")).Stamp.Changed); at.After(start.Taken) && !c.Spans().Has(at) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(c.Path), 0o700), os.WriteFile(c.settingsNote(dir), nil, 0o600))
		}
	}
	return err
}

func (c *Calls) settingsNote(gitDir string) string { return c.Path + "-settings-" + run.Digest(gitDir) }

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
