package dsh

import "testing"

func TestTheCauseOfAFailedBoot(t *testing.T) {
	const (
		outer = "Error: dsh: plugin tree failed to load"
		inner = "Error: failed to import loader entry x: The requested module 'node:zlib' does not provide an export"
	)
	for want, lines := range map[string][]string{
		"":    {"a warning"},
		outer: {"a warning", outer, "Error: another"},
		inner + ", so the Node that runs this DSH is too old for it": {outer, "  " + inner},
	} {
		if got := Cause(lines); got != want {
			t.Errorf("Cause(%q) = %q, want %q", lines, got, want)
		}
	}
}
