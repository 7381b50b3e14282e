package conversation

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"

	"troupe/internal/lazy"
	"troupe/internal/run"
)

const marksLead = "(receipts: "

var marksPattern = lazy.Regexp(`\(receipts: ([0-9a-f ]+)\)`)

// markOf needs mu.
func (t *Transcript) markOf(receipt run.Receipt) string {
	return run.Digest(t.key, string(receipt))[:8]
}

// Marks is the line that ends a result with these outcomes, by which they are found in the transcript. It needs a Read.
func (t *Transcript) Marks(receipts []run.Receipt) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var marks []string
	for _, receipt := range receipts {
		marks = append(marks, t.markOf(receipt))
	}
	return marksLead + strings.Join(marks, " ") + ")"
}

// Transcript follows a client's record of one conversation, a file of JSON lines that only grows.
type Transcript struct {
	path string

	mu     sync.Mutex
	offset int64
	// key is of the first line. No worker can read that, so none can make the mark of an outcome.
	key   string
	marks map[string]bool
	state State
}

// State is what a transcript says so far. All but Found is told only by Codex.
type State struct {
	// Found is false while there is no file, as for a conversation that is not saved.
	Found bool
	// Turns counts those that have ended, and Ended is set until the next begins.
	Turns int
	Ended bool
	// Interrupted is set if the user ended the last.
	Interrupted bool
	Dir         string
	// Directs is set once the model has called a tool of troupe's.
	Directs  bool
	SubAgent bool
}

// NewTranscript has read nothing yet.
func NewTranscript(path string) *Transcript { return &Transcript{path: path, marks: map[string]bool{}} }

// Has reports whether an outcome was in the context at the last Read.
func (t *Transcript) Has(receipt run.Receipt) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.marks[t.markOf(receipt)]
}

// Read takes in the whole lines that have been added.
func (t *Transcript) Read() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	file, err := os.Open(t.path)
	if err != nil {
		return State{}
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() < t.offset {
		t.offset = 0 // it has been rewritten
	}
	if _, err := file.Seek(t.offset, io.SeekStart); err != nil {
		return State{}
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return t.state
		}
		if !t.state.Found {
			t.key, t.state.Found = run.Digest(string(line)), true
		}
		t.offset += int64(len(line))
		t.take(line)
	}
}

func (t *Transcript) take(line []byte) {
	t.state.Directs = t.state.Directs || bytes.Contains(line, []byte(`"namespace":"mcp__troupe"`))
	marked := bytes.Contains(line, []byte(marksLead))
	has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	if !marked && !has(`"task_`) && !has(`"turn_`) && !has(`"session_meta"`) {
		return
	}
	var entry struct {
		Type    string
		Payload *struct {
			Type, Cwd string
			Source    string `json:"thread_source"`
		}
	}
	if json.Unmarshal(line, &entry) != nil {
		return
	}
	// Codex also logs as an event the result that a script was given, and may never have printed.
	if marked && (entry.Payload == nil || entry.Type == "response_item") {
		for _, match := range marksPattern().FindAllSubmatch(line, -1) {
			for mark := range strings.FieldsSeq(string(match[1])) {
				t.marks[mark] = true
			}
		}
	}
	switch p := entry.Payload; {
	case p == nil:
	case entry.Type == "session_meta":
		t.state.SubAgent = t.state.SubAgent || p.Source == "subagent"
	case entry.Type == "turn_context":
		t.state.Dir = p.Cwd
	case p.Type == "task_started":
		t.state.Ended, t.state.Interrupted = false, false
	case p.Type == "task_complete" || p.Type == "turn_aborted":
		t.state.Ended, t.state.Interrupted = true, p.Type == "turn_aborted"
		t.state.Turns++
	}
}
