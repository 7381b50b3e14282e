package run

import (
	"strings"
	"testing"
)

func TestALongOutputKeepsBothEnds(t *testing.T) {
	usage := func(lines int) string { return strings.Repeat("usage\n", lines) }
	for output, want := range map[string]string{
		"":                              "",
		"cause\n" + usage(30) + "end\n": "cause\n" + usage(30) + "end",
		"cause\n" + usage(99) + "end\n": "cause\n" + usage(9) + "…\n" + usage(24) + "end",
	} {
		if got := (&Fault{Result: CommandResult{Output: output}}).bothEnds(); got != want {
			t.Errorf("%q became %q, want %q", output, got, want)
		}
	}
}
