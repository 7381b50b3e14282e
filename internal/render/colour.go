package render

import (
	"regexp"
	"strings"
	"sync"
)

// escapes matches whole sequences only: a terminal's parser would drop all that follows a title that was cut in two.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[()][0-9A-Z]|[78=>M])`)
})

// Uncoloured is a command's output without its colours, links and movements of the cursor.
func Uncoloured(output string) string {
	if !strings.Contains(output, "\x1b") {
		return output
	}
	return escapes().ReplaceAllLiteralString(output, "")
}
