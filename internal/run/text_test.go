package run

import (
	"strings"
	"testing"
)

func TestCheckLabel(t *testing.T) {
	for label, valid := range map[string]bool{"": true, "修正 the parser": true, "a\nb": false, "\x1b[1m": false, strings.Repeat("x", 201): false} {
		if err := CheckLabel(label); (err == nil) != valid {
			t.Errorf("CheckLabel(%q) = %v", label, err)
		}
	}
}

func TestALongOutputIsAbridgedUnlessFull(t *testing.T) {
	entry := Entry{Kind: EntryResult, Text: "first\n" + strings.Repeat("middle\n", 98) + "last\n"}
	short := entry.Render(false)
	if strings.Count(short, "\n") != 2*edgeLines || !strings.Contains(short, "80 more lines") || !strings.HasSuffix(short, "| last") {
		t.Errorf("abridged:\n%s", short)
	}
	if lines := strings.Count(entry.Render(true), "\n") + 1; lines != 100 {
		t.Errorf("in full it has %d lines", lines)
	}
}
