package conversation

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/run"
)

// Notes is the directory through which the hooks and the server of one Claude Code process, both its children, tell each
// other things. No worker can write there. A conversation's files share a stem, and have these endings:
//
//	.open       it directs workers, so the server should connect as it
//	.call-ID    it is about to make this call
//	.busy-ID    the server has that call, or its result is on its way to the context
//	.turn       a word that is new each time its model stops or is woken
//	.told       how often it has been woken for each outcome
type Notes string

const notesDir = "conversations"

// FindNotes names the notes of this process's parent. They need not exist.
func FindNotes() (Notes, error) {
	troupeHome, err := home.Find()
	return Notes(troupeHome.Join(notesDir, processName(os.Getppid()))), err
}

// processName is not given to a later process with the same pid.
func processName(pid int) string {
	started, _ := leash.Started(pid) // zero for one that has gone
	return fmt.Sprintf("%d-%d", pid, started)
}

// Tidy is for a server that starts. It removes the notes of processes that have gone, and the calls of a server that crashed.
func (n Notes) Tidy() {
	all, _ := os.ReadDir(filepath.Dir(string(n))) // what stays does no harm
	for _, other := range all {
		word, _, _ := strings.Cut(other.Name(), "-")
		if pid, err := strconv.Atoi(word); err == nil && strings.HasSuffix(processName(pid), "-0") {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(string(n)), other.Name()))
		}
	}
	for _, path := range n.matching("*.busy-*") {
		_ = os.Remove(path)
	}
}

func (n Notes) path(director, ending string) string {
	return filepath.Join(string(n), run.Digest(director)+ending)
}

func (n Notes) matching(pattern string) (paths []string) {
	entries, _ := os.ReadDir(string(n)) // there are none until a conversation directs
	for _, entry := range entries {
		if matches, _ := filepath.Match(pattern, entry.Name()); matches {
			paths = append(paths, filepath.Join(string(n), entry.Name()))
		}
	}
	return paths
}

func (n Notes) write(path string, value any) error {
	content, err := json.Marshal(value)
	if err = errors.Join(err, os.MkdirAll(string(n), 0o700)); err != nil {
		return err
	}
	draft := filepath.Join(string(n), rand.Text())
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func read[T any](path string) (value T, ok bool) {
	content, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(content, &value) == nil
	return value, ok
}

// Open notes that a conversation directs workers.
func (n Notes) Open(c Caller) error { return n.write(n.path(c.Director, ".open"), c) }

// IsOpen reports whether it does.
func (n Notes) IsOpen(director string) bool {
	_, err := os.Stat(n.path(director, ".open"))
	return err == nil
}

// Opened are all that do.
func (n Notes) Opened() (callers []Caller) {
	for _, path := range n.matching("*.open") {
		if c, ok := read[Caller](path); ok {
			callers = append(callers, c)
		}
	}
	return callers
}

// Close notes that a conversation has ended, and with it its sub-agents.
func (n Notes) Close(director string) (err error) {
	for _, c := range n.Opened() {
		if run.IsSubAgent(c.Director, director) {
			err = errors.Join(err, n.Close(c.Director))
		}
	}
	for _, path := range n.matching(run.Digest(director) + ".*") {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// Announce notes whose call this will be.
func (n Notes) Announce(c Caller, toolUse string) error {
	c.Turn += n.Turn(c.Director)
	return errors.Join(n.Open(c), n.write(n.path(c.Director, ".call-"+run.Digest(toolUse)), c))
}

// Claim finds whose call this is. Its conversation is Busy until done is called.
func (n Notes) Claim(toolUse string) (c Caller, done func(), ok bool) {
	for _, path := range n.matching("*.call-" + run.Digest(toolUse)) {
		c, ok = read[Caller](path)
		if busy := n.path(c.Director, ".busy-"+run.Digest(toolUse)); ok && os.Rename(path, busy) == nil {
			return c, func() { _ = os.Remove(busy) }, true
		}
	}
	return Caller{}, nil, false
}

// Busy reports whether a call may be about to bring the conversation its outcomes.
func (n Notes) Busy(director string) bool {
	return len(n.matching(run.Digest(director)+".busy-*")) > 0
}

// NextTurn gives the conversation a new Turn, and returns it.
func (n Notes) NextTurn(director string) (string, error) {
	turn := rand.Text()
	return turn, n.write(n.path(director, ".turn"), turn)
}

// Turn is empty before the first, and once the conversation has ended.
func (n Notes) Turn(director string) string {
	turn, _ := read[string](n.path(director, ".turn"))
	return turn
}

// Told counts the times that a conversation has been woken for each outcome.
func (n Notes) Told(director string) map[run.Receipt]int {
	if told, ok := read[map[run.Receipt]int](n.path(director, ".told")); ok && told != nil {
		return told
	}
	return map[run.Receipt]int{}
}

// SaveTold stores those counts.
func (n Notes) SaveTold(director string, told map[run.Receipt]int) error {
	return n.write(n.path(director, ".told"), told)
}
