package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"troupe/internal/git"
)

func TestRunsShareOnlyASnapshotThatBeganAfterTheyAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, takes, verdicts := new(Machine).snapshotter("dir"), 0, make(chan error)
		take := func(context.Context) (git.Snapshot, error) {
			takes++
			return git.Snapshot{Index: fmt.Sprint(takes)}, <-verdicts
		}
		got := make([]string, 4)
		for i := range got {
			go func() {
				snapshot, err := c.take(t.Context(), take)
				got[i] = fmt.Sprint(snapshot.Index, " ", err)
			}()
			synctest.Wait()
		}
		for _, verdict := range []error{nil, errors.New("killed"), nil} {
			verdicts <- verdict
		}
		synctest.Wait()
		if want := []string{"1 <nil>", "2 killed", "3 <nil>", "3 <nil>"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
