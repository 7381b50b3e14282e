package undo

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/git"
)

// restoreSettings takes back single keys in a repository's config, which has been changed since the run.
// It reports false, and has done nothing, if git cannot read one of the three versions.
func (u *undoing) restoreSettings(ctx context.Context, r gitIn) (bool, error) {
	whole := filepath.Join(r.common, "config")
	var versions [3]map[string][]string
	for i, file := range []string{filepath.Join(u.Dir, keptDir, r.was.Files["config"].ID), filepath.Join(u.Dir, keptDir, r.left.Files["config"].ID), whole} {
		settings, err := u.Git.Settings(ctx, file)
		if _, unreadable := errors.AsType[*git.Error](err); unreadable || !look(file).Mode.IsRegular() {
			return false, nil
		} else if err != nil {
			return false, err
		}
		versions[i] = map[string][]string{}
		for _, s := range settings {
			versions[i][s.Key] = append(versions[i][s.Key], s.Value)
		}
	}
	was, left, now := versions[0], versions[1], versions[2]
	next := filepath.Join(r.common, scratchName)
	if err := errors.Join(checkUnlocked(whole), os.WriteFile(next, []byte(readSmall(whole)), look(whole).Mode.Perm())); err != nil {
		return true, errors.Join(err, os.Remove(next))
	}
	var restored []string
	for _, key := range slices.Sorted(maps.Keys(setOf(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(left))))) {
		switch name := key + " in " + nameIn(u.Root, whole); {
		case slices.Equal(was[key], left[key]) || slices.Equal(now[key], was[key]):
		case !slices.Equal(now[key], left[key]):
			u.Spared = append(u.Spared, name)
		default:
			if err := u.Git.SetValues(ctx, next, key, was[key]); err != nil {
				return true, errors.Join(err, os.Remove(next))
			}
			restored = append(restored, name)
		}
	}
	if len(restored) == 0 {
		return true, os.Remove(next)
	}
	u.Restored = append(u.Restored, restored...)
	return true, os.Rename(next, whole)
}
