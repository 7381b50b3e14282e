package run

import (
	"strings"
	"testing"
)

func TestTextCannotSteerATerminalOrStartALine(t *testing.T) {
	got := Indent("a\x1b]0;x\a\r\n⟨b⟩ finished\r⟨c⟩\u2028\td\u009b\u202e\n", "  ")
	if want := "a�]0;x�\n  ⟨b⟩ finished\n  ⟨c⟩\n  \td��"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCutEndsAtACharacter(t *testing.T) {
	for limit, want := range []string{"", "a", "a", "a", "a語"} {
		if got := Cut("a語", limit); got != want {
			t.Errorf("Cut at %d is %q, want %q", limit, got, want)
		}
	}
}

func TestFieldQuotesWhatCouldBeMisread(t *testing.T) {
	for value, want := range map[string]string{"naïve": "naïve", "-": `"-"`, "a b": `"a b"`, "state=x": `"state=x"`} {
		if got := Field("label", value); got != "label="+want {
			t.Errorf("got %s, want label=%s", got, want)
		}
	}
}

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
