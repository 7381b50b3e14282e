package workers

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestSendDuringACommandIsPendingThenReadOnce(t *testing.T) {
	r := rig.Shared(t)
	command := r.Tether()
	w := r.Actor(scripted.Bash(command.Command))
	id := r.Spawn(w.Brief)
	command.Started()
	r.Troupe("send", id, "mind the gap").Exits(0).Prints("pending: ")
	command.Release()
	turn := w.Next()
	rig.Equal(t, "copies in the next request", turn.Count("mind the gap"), 1)
	turn.Reply(scripted.Say("minded"))
	r.Troupe("wait", id).Exits(0)
	r.Troupe("logs", id).Prints("director: mind the gap")
	r.Troupe("send", id, "late").Exits(1).Prints("NOT delivered: run ended before reading; message lost")
}

func TestAPendingTextIsReadBeforeTheRunCompletesOrAsks(t *testing.T) {
	r := rig.Shared(t)
	for _, last := range []scripted.Reply{scripted.Say("too early"), rig.Ask("too early?")} {
		w := r.Actor()
		id := r.Spawn(w.Brief)
		turn := w.Next()
		r.Troupe("send", id, "one more thing").Exits(0).Prints("pending: ")
		turn.Reply(last)
		turn = w.Next()
		rig.Equal(t, "copies", turn.Count("one more thing"), 1)
		turn.Reply(scripted.Say("did that too"))
		r.Troupe("wait", id).Exits(0).Prints("did that too")
	}
}

func TestATextThatAFailedRunDidNotReadIsNamedAndDropped(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	id := r.Spawn(w.Brief)
	turn := w.Next()
	r.Troupe("send", id, "never read").Exits(0).Prints("pending: ")
	turn.Reply(scripted.Fail(401, "no"))
	r.Troupe("wait", id).Exits(1).Prints(`the text "never read" was not read`)
	r.Spawn("--resume", id, "again")
	rig.Equal(t, "the resume has it", w.Next().Has("never read"), false)
}

func TestReceiptsAreTrueWhenSendsRaceTheEnd(t *testing.T) {
	r := rig.Shared(t)
	for round := range 6 {
		finish := make(chan struct{})
		w := r.Scripted(func(context.Context, scripted.Request) scripted.Reply {
			<-finish
			return scripted.Say("done")
		})
		id := r.Spawn(w.Brief)
		var sends []*rig.Process
		for i := range 5 {
			if i == round%5 {
				close(finish)
			}
			sends = append(sends, r.Background("send", id, fmt.Sprintf("text %d.", i)))
		}
		r.Troupe("wait", id).Exits(0)
		for i, send := range sends {
			receipt, copies := send.Wait().Stdout, 1
			if strings.HasPrefix(receipt, "NOT delivered") {
				copies = 0
			}
			rig.Equal(t, "copies after "+receipt, w.Last().Count(fmt.Sprintf("text %d.", i)), copies)
		}
	}
}
