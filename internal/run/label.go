package run

import (
	"strings"
	"unicode/utf8"

	"troupe/internal/render"
)

const maxLabel = 200

// CheckLabel refuses a label that is not short, printable text. The empty label is none.
func CheckLabel(label string) error {
	switch {
	case utf8.RuneCountInString(label) > maxLabel:
		return Errorf(InvalidRequest, "the label is longer than %d characters; choose a shorter one", maxLabel)
	case strings.ContainsFunc(label, render.IsControl):
		return Errorf(InvalidRequest, "label %q has a control character; use printable text on one line", label)
	}
	return nil
}
