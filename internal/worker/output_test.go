package worker

import (
	"io"
	"strings"
	"testing"
)

func TestALongOutputKeepsBothEndsAndNoPartOfAWord(t *testing.T) {
	const key = "sk-0123456789abcdef"
	for _, lines := range []int{1, 4000, 100_000} {
		whole := "the cause\n" + strings.Repeat(key+"\n", lines) + "the end\n"
		var output bothEnds
		if _, err := io.CopyBuffer(&output, struct{ io.Reader }{strings.NewReader(whole)}, make([]byte, 1000)); err != nil {
			t.Fatal(err)
		}
		got, want := output.String(), "the cause\nthe end\n"
		if len(whole) > headSize+tailSize {
			want = "the cause\n…\nthe end\n"
		}
		if rest := strings.ReplaceAll(got, key+"\n", ""); rest != want || len(got) > headSize+tailSize+10 {
			t.Errorf("%d lines: %d bytes, with %q around the whole words", lines, len(got), rest)
		}
	}
}
