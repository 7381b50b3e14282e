package crew

import (
	"strconv"
	"strings"
	"testing"

	"troupe/internal/run"
)

func TestTheQueueAndTheInboxRefuseBeyondTheirLimits(t *testing.T) {
	c := &Crew{live: map[string]*liveRun{}}
	for i := range maxLive + 1 {
		if err := c.checkRoom(); run.HasCode(err, run.InvalidRequest) != (i == maxLive) {
			t.Fatalf("with %d live runs: %v", i, err)
		}
		c.live[strconv.Itoa(i)] = nil
	}
	var in inbox
	for i := range maxUnread + 1 {
		if _, err := in.accept(strconv.Itoa(i), "text", func() error { return nil }); (err != nil) != (i == maxUnread) {
			t.Fatalf("with %d unread texts: %v", i, err)
		}
	}
}

func TestATranscriptStopsGrowingFast(t *testing.T) {
	var l liveRun
	output, total := strings.Repeat("x", 1<<20), 0
	for range 1000 {
		total += len(l.abridge(output))
	}
	if total < maxTranscript || total > maxTranscript+1<<20 {
		t.Errorf("1000 MiB of output made a transcript of %d bytes", total)
	}
}
