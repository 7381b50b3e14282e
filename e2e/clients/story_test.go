package clients

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
	"troupe/internal/tools"
)

// story is two checked workers, of which one has asked and one still works when their director's program ends.
type story struct {
	*model
	r             *rig.Rig
	asker, slowly *rig.Actor
}

func newStory(r *rig.Rig, prefix string) story {
	return story{model: newModel(r, prefix), r: r, asker: r.Actor(), slowly: r.Actor(scripted.Bash(`echo "$FROM_SHELL/$CLAUDECODE${CLAUDE_CODE_MESSAGING_SOCKET:+1}" >slow`))}
}

// begin goes from the first request to the question, which wakes the model.
func (s story) begin() {
	s.next()
	for _, tool := range tools.All {
		rig.Equal(s.t, "has "+tool.Name, slices.Contains(s.Tools, s.prefix+tool.Name), true)
	}
	for line := range strings.Lines(tools.WokenDirective()) {
		rig.Contains(s.t, string(s.Raw), strings.ReplaceAll(strings.TrimSpace(line), `"`, `\"`))
	}
	for label, w := range map[string]*rig.Actor{"asker": s.asker, "slow": s.slowly} {
		started := s.call("dsh_spawn", object{"label": label, "task": w.Brief, "check": "test -s " + label})
		rig.Contains(s.t, started, "label="+label)
		rig.Lacks(s.t, started, tools.Unwakeable)
	}
	s.endTurn()
	s.asker.Next().Reply(rig.Ask("plum or pear?"))
	rig.Contains(s.t, s.woken(), "⟨asker⟩ asks: plum or pear?")
	s.hasOnce("plum or pear?")
}

// resume goes from the first request of the resumed conversation to the landing. await gets the model one outcome.
func (s story) resume(await func(finish func()) string) (answered string) {
	s.next()
	listed := s.call("dsh_list", nil)
	rig.Contains(s.t, listed, "state=need_input label=asker", "state=running label=slow")
	rig.Lacks(s.t, listed, "owner=gone")
	answered = s.call("dsh_answer", object{"label": "asker", "answer": "plum"})
	s.asker.Next().Reply(scripted.Bash("echo plum >asker"))
	rig.Contains(s.t, await(func() { s.asker.Next().Reply(scripted.Say("chose the plum")) }), "⟨asker⟩ finished: chose the plum")
	rig.Contains(s.t, await(func() { s.slowly.Next().Reply(scripted.Say("got there")) }), "⟨slow⟩ finished: got there")
	rig.Contains(s.t, s.call("dsh_diff", nil), "+plum", "+a value/")
	rig.Lacks(s.t, s.LastResult(), "+a value/1")
	landed := s.call("dsh_land", nil)
	if strings.Contains(landed, "still landing") {
		landed = s.call("dsh_wait", nil)
	}
	rig.Contains(s.t, landed, "landed ")
	rig.Equal(s.t, "the user's file", s.r.Read("asker"), "plum\n")
	for _, words := range []string{"plum or pear?", "chose the plum", "got there"} {
		s.hasOnce(words)
	}
	s.endTurn()
	return answered
}

func TestClaudeCodeIsWokenAndResumes(t *testing.T) {
	r := withClaude(t).With("FROM_SHELL", "a value")
	r.Troupe("install", "claude", "--allow").Exits(0)
	s := newStory(r, tools.ClaudePrefix)
	first := r.Start(claude(r, "-p", "/dvibe "+s.brief))
	s.begin()
	rig.Equal(t, "the command's text", s.Has("From now on you are the director"), true)
	rig.Must(t, first.Process.Signal(syscall.SIGTERM))
	first.Wait()

	second := r.Start(claude(r, "-p", "--continue", "go on"))
	s.resume(func(finish func()) string {
		s.endTurn()
		finish()
		return s.woken()
	})
	second.Wait().Exits(0)
	s.isQuiet()
	r.Troupe("list").Prints("no active runs")
}

func TestCodexIsWokenAndResumes(t *testing.T) {
	r := withCodex(t).With("FROM_SHELL", "a value")
	r.Troupe("install", "codex", "--allow").Exits(0)
	s := newStory(r, codexPrefix)
	first := onTerminal(r, codex(r, "--no-daemon", s.brief))
	s.begin()
	first.hangUp()

	// This program exits when the turn ends, so the model is told to wait.
	second := r.Start(codex(r, "exec", "resume", "--last", "go on"))
	rig.Contains(t, s.resume(func(finish func()) string {
		s.answer <- scripted.Tool(codexPrefix+"dsh_wait", nil)
		finish()
		return s.next()
	}), tools.Unwakeable)
	second.Wait().Exits(0)
	s.isQuiet()
	r.Troupe("list").Prints("no active runs")
}
