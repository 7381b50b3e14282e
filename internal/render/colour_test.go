package render

import "testing"

func TestColoursGoAndTextStays(t *testing.T) {
	for output, want := range map[string]string{
		"[\x1b[1;31mERROR\x1b[m] é\x1b[0m\x1b(B":                "[ERROR] é",
		"\x1b[2K\x1b[?25l\x1b]8;;file:///a\x1b\\a\x1b]8;;\a ok": "a ok",
		"\x1b]0;half a title\nthe cause":                        "\x1b]0;half a title\nthe cause",
	} {
		if got := Uncoloured(output); got != want {
			t.Errorf("%q gives %q", output, got)
		}
	}
}
