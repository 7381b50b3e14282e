// Package render makes text safe to show to a terminal, a shell or a model, and figures short.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"troupe/internal/lazy"
)

// IsControl reports whether a character could steer a terminal or start a line.
func IsControl(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || breaksLine(r)
}

func breaksLine(r rune) bool { return r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029' }

// Printable keeps text from steering a terminal: every line ends in \n, and other controls show as U+FFFD.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case breaksLine(r):
			return '\n'
		case r != '\t' && IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Cut returns at most limit bytes from the start of text, ending at a character.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Abridge is Cut, with a mark at the end if anything was cut.
func Abridge(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	return Cut(text, limit) + mark
}

// Excerpt is the start of text on one printable line of about limit bytes.
func Excerpt(text string, limit int) string {
	line := strings.Join(strings.Fields(Printable(Cut(text, 4*limit))), " ")
	if len(line) > limit || len(text) > 4*limit {
		return Cut(line, limit) + "…"
	}
	return line
}

// Indent makes text printable and indents every line but the first, so that none can pass for troupe's.
func Indent(text, prefix string) string {
	return strings.ReplaceAll(strings.TrimRight(Printable(text), "\n"), "\n", "\n"+prefix)
}

// hostTag matches the tags with which hosts give their models orders, even inside a user's message.
var hostTag = lazy.Regexp(`(?i)<(\s*/?\s*(?:system|critical)\b)`)

// Quote is a worker's text for another model, in a form that can pass for neither troupe's nor the host's.
func Quote(text string) string { return hostTag().ReplaceAllString(Indent(text, "  "), "&lt;$1") }

// ShellWord is a text as one word of a shell command.
func ShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Some names the first few of count things, on one line.
func Some(names []string, count int) string {
	const few = 8
	var shown []string
	for _, name := range names[:min(len(names), few)] {
		if strings.ContainsFunc(name, func(r rune) bool { return r == ',' || !unicode.IsPrint(r) }) {
			name = strconv.Quote(name)
		}
		shown = append(shown, Cut(name, 200))
	}
	if count > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), count-len(shown))
	}
	return strings.Join(shown, ", ")
}

// List is some of all the names.
func List(names []string) string { return Some(names, len(names)) }

// Field is key=value, with the value quoted where it could be misread.
func Field(key, value string) string {
	if value == "-" || strings.ContainsFunc(value, func(r rune) bool { return strings.ContainsRune(` "=\`, r) || !unicode.IsPrint(r) }) {
		value = strconv.Quote(value)
	}
	return key + "=" + value
}
