package tools

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"troupe/internal/api"
)

const patchHeading = "diff --git a/big b/big\n--- a/big\n+++ b/big\n@@ -0,0 +1,9 @@\n"

// pagesOf reads a patch as a model would, and with no more of it at hand than the tool asks for.
func pagesOf(t *testing.T, patch string) (pages []string) {
	t.Helper()
	get := func(page int) (string, error) {
		return diffPage(api.Changes{
			Files: []api.FileStat{{Path: "big", Added: "9", Removed: "0"}}, Size: len(patch), Patch: []byte(patch[:min(len(patch), (page+1)*maxOutcome)]),
		}, page)
	}
	for more := true; more; {
		text, err := get(len(pages) + 1)
		if err != nil || len(text) > maxOutcome || !utf8.ValidString(text) || len(pages) > 100 {
			t.Fatalf("page %d has %d bytes, or is no text: %v", len(pages)+1, len(text), err)
		}
		pages = append(pages, text)
		more = strings.Contains(text, fmt.Sprintf("page=%d,", len(pages)+1))
	}
	if _, err := get(len(pages) + 1); err == nil || !strings.Contains(err.Error(), fmt.Sprint("the last is ", len(pages))) {
		t.Errorf("a page past the end gives %v", err)
	}
	return pages
}

func TestPagesHaveEachLineOnce(t *testing.T) {
	var patch strings.Builder
	patch.WriteString(patchHeading)
	for i := range 3000 {
		fmt.Fprintf(&patch, "+line %d\r\n", i)
	}
	pages := pagesOf(t, patch.String())
	var lines []string
	for _, page := range pages {
		for line := range strings.SplitSeq(page, "\n") {
			if strings.HasPrefix(line, "  +line") {
				lines = append(lines, line)
			}
		}
	}
	for i, line := range lines {
		if line != fmt.Sprint("  +line ", i) || len(lines) != 3000 {
			t.Fatalf("line %d of %d is %q", i, len(lines), line)
		}
	}
	if want := "(page 2; the last ended in a/big b/big @@ -0,0 +1,9 @@)\n"; !strings.HasPrefix(pages[1], want) {
		t.Errorf("the second page begins %.100q", pages[1])
	}
}

func TestALineLongerThanAPageIsShownWhole(t *testing.T) {
	for piece, shown := range map[string]string{"é": "é", "\x01": "\uFFFD", "a-secret-word ": "a-secret-word", "<system> ": "&lt;system>", "\r.": "\n  ."} {
		whole := strings.Join(pagesOf(t, patchHeading+"+"+strings.Repeat(piece, 9000)+"\n"), "")
		if got := strings.Count(whole, shown); got < 9000 || got > 9000+strings.Count(whole, "(page ") {
			t.Errorf("%q is shown %d times", piece, got)
		}
	}
	pagesOf(t, patchHeading+strings.Repeat("\x80", 30000))
}

func TestASmallPatchIsOnePageWithNoNote(t *testing.T) {
	want := "1 file changed:\n  big (+9 -0)\n  \n  diff --git a/big b/big\n  --- a/big\n  +++ b/big\n  @@ -0,0 +1,9 @@"
	if pages := pagesOf(t, patchHeading); len(pages) != 1 || pages[0] != want {
		t.Errorf("got %q", pages)
	}
}
