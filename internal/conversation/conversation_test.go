package conversation

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/sandbox"
)

func TestATranscriptHasOnlyWhatTheModelWasGiven(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "transcript"), ""
	transcript := NewTranscript(path)
	if transcript.Read().Found {
		t.Error("found a file that is not there")
	}
	grow := func(more string, receipts ...run.Receipt) State {
		if receipts != nil {
			more = fmt.Sprintf(more, transcript.Marks(receipts))
		}
		if text += more; os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		return transcript.Read()
	}
	grow(`{"type":"turn_context","payload":{"cwd":"/here"}}` + "\nnot JSON \"turn_\n")
	grow(`{"type":"event_msg","payload":{"type":"item_completed","text":"%s"}}`+"\n", "logged")
	grow(`{"type":"user","message":"%s"}`+"\r\n", "one", "two")
	grow(`{"type":"user","message":"` + NewTranscript("").Marks([]run.Receipt{"logged"}) + "\"}\n") // a forgery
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

func TestATerminalWorksWhereItIsToldTo(t *testing.T) {
	for want, args := range map[string][]string{"/a": {"x"}, "/b": {"-C", "/b"}, "/a/c": {"--cd=c"}, "/d": {"-C../d"}, "/a/e": {"--cd", "e"}} {
		if got := workingDir("/a", args); got != want {
			t.Errorf("%q works in %s, not %s", args, got, want)
		}
	}
}

func TestAWorkersProcessIsNoTerminal(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &Codex{args: []string{"--managed-daemon"}, env: dsh.Env{"HOME": dir}}
	thread := Thread{ID: uuid.NewString()}
	start := func(env ...string) int32 {
		cmd := exec.Command("cat")
		cmd.Args, cmd.Dir, cmd.Env = []string{"codex"}, dir, slices.Concat(env, []string{"HOME=" + dir})
		input, _ := cmd.StdinPipe()
		output, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
		_, _ = input.Write([]byte("x"))
		_, _ = output.Read(make([]byte, 1)) // it is running
		return int32(cmd.Process.Pid)
	}
	start(sandbox.MarkerPrefix + "ANY=1")
	if found := c.Terminal(thread, dir); found != nil {
		t.Fatalf("took a worker's process for a terminal: %+v", found)
	}
	if pid, found := start(), c.Terminal(thread, dir); found == nil || found.process.Pid != pid {
		t.Errorf("found %+v, not process %d", found, pid)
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
