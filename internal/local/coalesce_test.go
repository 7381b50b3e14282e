package local

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"troupe/internal/undo"
)

func TestRunsShareOnlyASnapshotThatBeganAfterTheyAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, takes, verdicts := new(Machine).snapshotter("dir"), 0, make(chan error)
		take := func(*undo.Keeper) (*undo.State, error) {
			takes++
			return &undo.State{Index: fmt.Sprint(takes)}, <-verdicts
		}
		got := make([]string, 4)
		for i := range got {
			go func() {
				snapshot, err := c.take(t.Context(), "", take)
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
