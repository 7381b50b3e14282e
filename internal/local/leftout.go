package local

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"troupe/internal/git"
	"troupe/internal/home"
	"troupe/internal/lazy"
	"troupe/internal/run"
	"troupe/internal/secrets"
	"troupe/internal/store"
)

// maxNewFile is the size above which a file is taken for a dump.
const maxNewFile = 25 << 20

// reason is why a file is not committed, as a user reads it. A git.Refusal is one too.
type reason string

const (
	secret      reason = "may hold a secret"
	providerKey reason = "holds your provider key"
	dependency  reason = "dependencies or a cache"
	leftover    reason = "a backup, or what a tool or a crash left behind"
	dump        reason = "over 25 MiB, and not in LFS"
	outsideLink reason = "a link that is absolute, or leads out of the repository"
	emptyDir    reason = "git takes no empty directory"
)

// byReason groups paths for an outcome.
func byReason(reasons map[string]reason) (groups []run.LeftOut) {
	byWhy := map[reason][]string{}
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		byWhy[reasons[path]] = append(byWhy[reasons[path]], path)
	}
	for _, why := range slices.Sorted(maps.Keys(byWhy)) {
		confirmable := slices.Contains([]reason{secret, providerKey, dependency, leftover, dump, outsideLink}, why)
		groups = append(groups, run.LeftOut{Files: *run.FilesOf(byWhy[why]), Reason: string(why), Confirmable: confirmable})
	}
	return groups
}

// screen keeps out of one commit the new files that should not land.
type screen struct {
	dir    string
	isWork func(path string) bool
	keys   []string
	// confirmed are the paths that the worker or its director has confirmed, and byDirector the latter's.
	confirmed, byDirector paths

	// leftOut is what it kept out, and letIn what it would have but for a confirmation, or git's tracking it.
	// A directory has a slash at the end.
	leftOut, letIn map[string]reason
}

// stagingFor lets through what the worker has confirmed, and what its director has in the brief.
func (m *Machine) stagingFor(r run.Run, record store.Worktree, confirmed []string) (Staging, error) {
	brief, err := m.Store.Task(r.ID)
	return Staging{Confirmed: confirmed, ByDirector: meanings(run.Confirmed(brief), r, record)}, ignoreNotFound(err)
}

func (e *Environment) screenFor(r run.Run, record store.Worktree, s Staging) *screen {
	return &screen{
		dir: record.Dir, isWork: isWork(record), keys: distinctive(e.launch.ProviderKeys()),
		confirmed: append(meanings(s.Confirmed, r, record), s.ByDirector...), byDirector: s.ByDirector,
		leftOut: map[string]reason{}, letIn: map[string]reason{},
	}
}

// paths are files and directories, from the worktree's root.
type paths []string

func (p paths) cover(path string) bool {
	return slices.ContainsFunc(p, func(c string) bool { return path == c || strings.HasPrefix(path, c+"/") })
}

// meanings are all that the names in a confirmation may stand for.
func meanings(names []string, r run.Run, record store.Worktree) (all paths) {
	for _, path := range names {
		if filepath.Clean(path) == "." {
			continue
		}
		all = append(all, filepath.Clean(path), filepath.Join(r.Merge.Subdir, path))
		for _, root := range []string{record.Dir, record.Project} {
			if inside, ok := strings.CutPrefix(path, root+"/"); ok {
				all = append(all, filepath.Clean(inside))
			}
		}
	}
	return all
}

// pass is a git.Screen.
func (s *screen) pass(ctx context.Context, u git.Unstaged) (passed []string, _ error) {
	// What was moved is tracked still: to leave it out would merge its deletion alone.
	deletedFiles, deletedDirs := map[string]bool{}, map[string]bool{}
	for _, path := range u.Deleted {
		deletedFiles[filepath.Base(path)] = true
		for _, dir := range parents(path) {
			deletedDirs[filepath.Base(dir)] = true
		}
	}
	trackedDirs := sync.OnceValues(func() ([]string, error) { return u.TrackedDirs(ctx) })
	isDependency := map[string]bool{}
	dependencyAbove := func(path string) (string, error) {
		for _, dir := range parents(path) {
			is, known := isDependency[dir]
			if !known && holdsDependencies(s.dir, dir) && !deletedDirs[filepath.Base(dir)] {
				tracked, err := trackedDirs()
				if err != nil {
					return "", err
				}
				is = !slices.Contains(tracked, dir)
			}
			if isDependency[dir] = is; is {
				return dir + "/", nil
			}
		}
		return "", nil
	}

	for _, path := range u.Changed {
		if !s.isWork(path) {
			passed = append(passed, path) // the stage skips it
			continue
		}
		name, why := path, dependency
		dir, err := dependencyAbove(path)
		if dir != "" {
			name = dir
		} else if err == nil {
			why, err = s.judge(ctx, u, path)
		}
		switch {
		case err != nil:
			return nil, err
		case why == "":
		case s.byDirector.cover(path) || why != providerKey && s.confirmed.cover(path):
			if !s.confirmed.cover(filepath.Clean(name)) {
				name = path
			}
			s.letIn[name] = why
		case !u.IsNew(path) || dir == "" && (deletedFiles[filepath.Base(path)] || u.HasDeletedContent(path)):
			if why != dependency {
				s.letIn[path] = why
			}
		default:
			s.leftOut[name] = why
			continue
		}
		passed = append(passed, path)
	}
	return passed, nil
}

// judge gives the reason, if any, why a file should not land.
func (s *screen) judge(ctx context.Context, u git.Unstaged, path string) (reason, error) {
	whole := filepath.Join(s.dir, path)
	info, err := os.Lstat(whole)
	switch {
	case err != nil: // for git to refuse
		return "", nil
	case isDependencyFile(path, info.Mode()):
		return dependency, nil
	case isLeftover(s.dir, path) && u.IsNew(path):
		return leftover, nil
	case info.Mode()&fs.ModeSymlink != 0 && leadsOut(s.dir, path):
		return outsideLink, nil
	case !info.Mode().IsRegular():
		return "", nil
	case info.Size() > maxNewFile:
		if inLFS, err := u.InLFS(ctx, path); err != nil || !inLFS {
			return dump, err
		}
	}
	return secretIn(path, secrets.ReadStart(whole, maxNewFile), s.keys), nil
}

// leadsOut is true of a link that would lead elsewhere, or nowhere, in another checkout.
func leadsOut(root, path string) bool {
	target, _ := os.Readlink(filepath.Join(root, path)) // one that has gone leads nowhere
	if isFixture(path) && !home.Contains(root, target) {
		return false
	}
	if filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(path), target)) {
		return true
	}
	end, err := filepath.EvalSymlinks(filepath.Join(root, path))
	return err == nil && !home.Contains(root, end)
}

// covers reports whether a path is in a directory that was left out.
func (s *screen) covers(path string) bool {
	return slices.ContainsFunc(parents(path), func(dir string) bool { return s.leftOut[dir+"/"] == dependency })
}

// parents are the directories above a path, outermost first.
func parents(path string) (dirs []string) {
	for i := range len(path) {
		if path[i] == '/' {
			dirs = append(dirs, path[:i])
		}
	}
	return dirs
}

var fixtureDir = lazy.Regexp(`(?i)(^|[/_.-])(test[_-]?data|fixtures?|test/resources)_*$`)

// isFixture is true in the directories where tests keep their data, which may look like anything.
func isFixture(path string) bool {
	return slices.ContainsFunc(parents(path), func(dir string) bool { return fixtureDir().MatchString(dir) })
}
