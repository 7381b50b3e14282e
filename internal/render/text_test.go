package render

import (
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
