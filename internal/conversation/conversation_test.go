package conversation

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"troupe/internal/run"
)

func TestATranscriptHasOnlyWhatTheModelWasGiven(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "transcript"), ""
	transcript := NewTranscript(path)
	if transcript.Read().Found {
		t.Error("found a file that is not there")
	}
	grow := func(more string, receipts ...run.Receipt) State {
		if receipts != nil {
			more = fmt.Sprintf(more, Marks(receipts))
		}
		if text += more; os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		return transcript.Read()
	}
	grow(`{"type":"turn_context","payload":{"cwd":"/here"}}` + "\nnot JSON \"turn_\n")
	grow(`{"type":"event_msg","payload":{"type":"item_completed","text":"%s"}}`+"\n", "logged")
	grow(`{"type":"user","message":"%s"}`+"\r\n", "one", "two")
	grow(`{"type":"response_item","payload":{"output":"%s"`, "half")
	if transcript.Has("logged") || transcript.Has("half") || !transcript.Has("one") || !transcript.Has("two") {
		t.Errorf("has %v", transcript.marks)
	}
	state := grow("}}\n" + `{"type":"event_msg","payload":{"type":"turn_aborted"}}` + "\n")
	if !transcript.Has("half") || state != (State{Found: true, Turns: 1, Ended: true, Interrupted: true, Dir: "/here"}) {
		t.Errorf("has %v in %+v", transcript.marks, state)
	}
	if state = grow(`{"type":"event_msg","payload":{"type":"task_started"}}` + "\n"); state.Ended || state.Interrupted {
		t.Errorf("a new turn is %+v", state)
	}
}

func TestTheLikeliestTerminal(t *testing.T) {
	thread, loaded := "01a2cf0a-f699-72d3-9daf-4130555899f0", time.Now()
	at := func(lead time.Duration, args ...string) *Terminal {
		return &Terminal{args: append([]string{"codex"}, args...), started: loaded.Add(-lead)}
	}
	// Each is likelier than those before it.
	terminals := []*Terminal{
		at(-time.Hour), at(2 * time.Hour), at(time.Hour), at(-time.Minute, "resume", "--last"), at(time.Second), at(-time.Second, "resume", thread),
	}
	for i, want := range terminals {
		if got := likeliest(terminals[:i+1], thread, loaded); got != want {
			t.Errorf("chose %+v over %+v", got, want)
		}
	}
}

func TestACallIsClaimedOnceAndKeepsItsConversationBusy(t *testing.T) {
	notes := Notes(filepath.Join(t.TempDir(), processName(os.Getpid())))
	caller := Hook{Session: "../s", Dir: "/here"}.Caller()
	if err := notes.Announce(caller, "../*"); err != nil {
		t.Fatal(err)
	}
	notes.Tidy()
	got, done, ok := notes.Claim("../*")
	if _, _, again := notes.Claim("../*"); !ok || again || got != caller || !notes.Busy(caller.Director) {
		t.Fatalf("claimed %+v: %t, and again: %t", got, ok, again)
	}
	if done(); notes.Busy(caller.Director) || len(notes.Opened()) != 1 {
		t.Error("it is still busy, or not open")
	}
	if err := notes.Close(caller.Director); err != nil || notes.IsOpen(caller.Director) {
		t.Error("it is still open:", err)
	}
}
