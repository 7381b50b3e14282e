package agent

import (
	"strconv"
	"strings"
	"testing"
)

func TestAnInboxRefusesBeyondItsLimit(t *testing.T) {
	var in Inbox
	for i := range maxUnread + 1 {
		if _, err := in.Accept(Message{ID: strconv.Itoa(i), Text: "text"}, func() error { return nil }); (err != nil) != (i == maxUnread) {
			t.Fatalf("with %d unread texts: %v", i, err)
		}
	}
}

func TestATranscriptStopsGrowingFast(t *testing.T) {
	var transcript Transcript
	output, total := strings.Repeat("x", 1<<20), 0
	for range 1000 {
		total += len(transcript.abridge(output))
	}
	if total < maxTranscript || total > maxTranscript+1<<20 {
		t.Errorf("1000 MiB of output made a transcript of %d bytes", total)
	}
}
