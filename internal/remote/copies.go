package remote

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"troupe/internal/git"
)

// unsettled begins a label that stands for no digest, so that the files which a node gets under it serve one call only.
const unsettled = "unsettled-"

var errCopiesChanged = errors.New("the files from `copy` have changed")

// offerCopies makes a call with the digest of the files from `copy`, and again if they change before the node has them.
func (v *visit) offerCopies(ctx context.Context, globs []string, call func(digest string) error) error {
	v.locked(func() { v.copy = globs })
	for range maxTries - 1 {
		digest, err := v.env.Copied(ctx, globs)
		if err == nil {
			err = call(digest)
		}
		if !errors.Is(err, errCopiesChanged) {
			return err
		}
	}
	return call(unsettled + rand.Text())
}

// packCopies sends only the files that have this digest, since the node keeps them under it.
func (v *visit) packCopies(ctx context.Context, to io.Writer, digest string) error {
	var globs []string
	v.locked(func() { globs = v.copy })
	if !slices.Contains(v.env.Config().Machines.Copy, v.machine) {
		return fmt.Errorf("it may not get the project's `copy` files; add it to `machines.copy` in %s", v.env.SettingsFile())
	}
	scratch, err := v.env.ScratchDir()
	if err != nil {
		return err
	}
	defer func() { _ = git.RemoveAll(scratch) }() // the next daemon removes what is left
	archive := tar.NewWriter(to)
	copyErr := v.env.CopyTo(ctx, globs, scratch)
	if now, err := v.env.Copied(ctx, globs); err == nil && now != digest && !strings.HasPrefix(digest, unsettled) {
		return errCopiesChanged
	} else if err := cmp.Or(copyErr, err); err != nil {
		return err
	}
	return errors.Join(archive.AddFS(os.DirFS(scratch)), archive.Close())
}
