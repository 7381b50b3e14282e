package merge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"troupe/internal/render"
	"troupe/internal/store"
)

// signLimit leaves the user time to type a passphrase or touch a key.
const signLimit = 2 * time.Minute

// sign makes the commits that are about to land again with the user's key, if their git would sign. If that fails they stay as they are.
func (b *branch) sign(ctx context.Context, merges []store.Merge, folds []fold) error {
	if signs, err := b.Signs(ctx); err != nil || !signs {
		return err
	}
	b.Report.Activity("signing")
	base := b.stored.Base()
	signed := map[string]string{base: base}
	for _, f := range folds {
		newest := merges[f.places[len(f.places)-1]]
		final := newest.LandsAs
		if final.Commit == final.Parent {
			continue
		}
		tree, err := b.Tree(ctx, final.Commit)
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeoutCause(ctx, signLimit, errors.New("the signer did not answer"))
		commit, err := b.SignedCommit(limited, tree, newest.Message, signed[final.Parent])
		cancel()
		if err != nil {
			merges[0].LandsAs.Unsigned = fmt.Sprintf("the commits are not signed (%v); once your key works, "+
				"`git rebase --force-rebase --gpg-sign %.12s %s` signs them", err, base, render.Word(b.stored.Onto))
			return context.Cause(ctx)
		}
		signed[final.Commit] = commit
	}
	for _, m := range merges {
		*m.LandsAs = store.Final{Parent: signed[m.LandsAs.Parent], Commit: signed[m.LandsAs.Commit], Tip: signed[m.LandsAs.Tip]}
	}
	return nil
}
