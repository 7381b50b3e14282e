package undo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/home"
)

// buildOutput names the directories that hold dependencies or build output where git ignores them.
var buildOutput = []string{
	"_build", ".build", "htmlcov", "Pods", "DerivedData",
	".cache", ".dart_tool", ".angular", ".stack-work", "dist-newstyle", ".zig-cache", "zig-out", "cmake-build-debug", "cmake-build-release",
}

// addLoose keeps the files that the tree lacks, and returns the directories among them that have a .git.
// Where there are too many it keeps the shallowest and the smallest, which are the settings and the secrets.
func (k *Keeper) addLoose(ctx context.Context, req Request, s *State) (nested []string, _ error) {
	since := cmp.Or(req.Since, &State{})
	ignored, rebuildable, tooLarge := setOf(s.Ignored), setOf(since.Rebuildable), setOf(since.TooLarge)
	queue, room := s.looseRoots(req), allOutput
	for next := 0; next < len(queue) && ctx.Err() == nil; next++ {
		path := queue[next]
		whole := filepath.Join(k.Root, path)
		if filepath.Base(path) == ".git" {
			nested = append(nested, filepath.Dir(path))
			continue
		}
		isRebuildable := rebuildable[path] || req.Rebuildable(whole)
		if path == req.Private || isRebuildable && strings.Contains(filepath.Base(path)[1:], ".") { // such as *.o, which can be very many
			continue
		}
		switch f := look(whole); {
		case !f.Exists:
		case !f.Mode.IsDir():
			if !isRebuildable {
				s.Loose[path] = f
			}
		case isRebuildable || slices.Contains(buildOutput, filepath.Base(path)) && under(ignored, path):
			s.Rebuildable = append(s.Rebuildable, path)
		case ignored[path] && slices.Contains(perhapsOutput, filepath.Base(path)) && !s.keepsOutput(k.Root, path, req.Since, &room):
			s.Rebuildable = append(s.Rebuildable, path)
		default:
			names, fits := listAtMost(whole, maxLoose-len(s.Loose)-(len(queue)-next))
			if !fits || tooLarge[path] {
				s.TooLarge = append(s.TooLarge, path)
				names = []string{".git"}
			} else {
				s.Loose[path] = File{Exists: true, Mode: f.Mode}
			}
			for _, name := range names {
				queue = append(queue, filepath.Join(path, name))
			}
		}
	}
	return nested, k.keepSmallest(ctx, s)
}

// looseRoots are the paths at which the loose files start. None lies below another.
func (s *State) looseRoots(req Request) (roots []string) {
	all := setOf(s.Ignored, s.Submodules, s.Skipped)
	if req.Since != nil {
		maps.Copy(all, setOf(req.Since.Skipped))
	}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		switch {
		case under(all, filepath.Dir(path)):
		case req.Within == "" || home.Contains(req.Within, path):
			roots = append(roots, path)
		case home.Contains(path, req.Within):
			roots = append(roots, req.Within)
		}
	}
	return roots
}

func listAtMost(dir string, most int) (names []string, fits bool) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	names, err = file.Readdirnames(max(most, 0) + 1)
	slices.Sort(names)
	return names, (err == nil || errors.Is(err, io.EOF)) && len(names) <= max(most, 0)
}

func (k *Keeper) keepSmallest(ctx context.Context, s *State) (err error) {
	bytes := int64(0)
	for _, path := range slices.SortedFunc(maps.Keys(s.Loose), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Loose[a].Stamp.Size, s.Loose[b].Stamp.Size), cmp.Compare(a, b))
	}) {
		f := s.Loose[path]
		if bytes += f.Stamp.Size; f.Stamp.Size > maxFile || bytes > maxBytes || ctx.Err() != nil || err != nil {
			break
		} else if !f.Mode.IsDir() {
			s.Loose[path], err = k.keep(filepath.Join(k.Root, path), f)
		}
	}
	return err
}
