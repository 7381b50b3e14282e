package run

import (
	"strings"
	"testing"
)

func TestDeletionsBeyondTheNamedFilesAreCounted(t *testing.T) {
	w := Work{Changed: FilesOf(strings.Fields("a,1 b c d e f g h i j k"))}
	w.SetDeleted([]string{"a,1", "i", "k"})
	if got, want := w.Changes(), `"a,1" (deleted), b, c, d, e, f, g, h and 3 more (2 deleted)`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
