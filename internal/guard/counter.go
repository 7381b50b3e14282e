package guard

import (
	"bytes"
	"slices"
)

// A Counter keeps up to maxCounted bytes of lines, and the first maxLine of each.
const (
	maxCounted = 8 << 20
	maxLine    = 4 << 10
)

// countedWords has, in lower case, a word of each line that the patterns of a count match. Those are too slow for all of a long output.
var countedWords = []string{" in ", "test", "pass", "fail", "skip", "pending", "todo", "ok", "=== run", "missing script", "no rule", "not found"}

// Counter is given a check's output, and keeps the lines that may say how many tests ran.
type Counter struct {
	kept, line []byte
	cut        bool
}

func (c *Counter) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		c.line = append(c.line, part[:min(len(part), maxLine-len(c.line))]...)
		if part[len(part)-1] == '\n' {
			c.endLine()
		}
	}
	return len(data), nil
}

func (c *Counter) endLine() {
	line := bytes.TrimRight(c.line, "\r\n")
	lower := bytes.ToLower(line)
	if slices.ContainsFunc(countedWords, func(word string) bool { return bytes.Contains(lower, []byte(word)) }) {
		c.kept = append(append(c.kept, line...), '\n')
	}
	if over := len(c.kept) - maxCounted; over > 0 {
		c.kept, c.cut = c.kept[over:], true
	}
	c.line = c.line[:0]
}

// Count adds up the summaries in the output, and the check's Reports.
func (c *Counter) Count(reports Count) Count {
	c.endLine()
	return countIn(colour().ReplaceAllString(string(c.kept), ""), c.cut, reports)
}
