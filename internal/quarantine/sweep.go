package quarantine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"troupe/internal/git"
	"troupe/internal/run"
)

// sweeper takes out of a git directory what has come into it since a scan.
type sweeper struct {
	git git.Git
	// noGit, if set, is why there is none. Only settings, and hooks among the checkout's files, need it.
	noGit error
	// root is the checkout, from which things are named. aside are the directories that get them, one for each run.
	root  string
	aside []string
	// trusted are the user's, from earlier scans. They may have been moved since.
	trusted []scan
	// theirs, if set, is true of a file that the worker cannot have written.
	theirs func(path string, f file) bool
}

// sweep reports whether it found anything.
func (s sweeper) sweep(ctx context.Context, top string, before scan) (found bool, err error) {
	now := scanDir(top)
	// The settings go first: what only the worker's own settings named is then harmless, and stays.
	for _, isSettings := range []bool{true, false} {
		for _, path := range slices.Sorted(maps.Keys(now)) {
			f := now[path]
			if (f.Kind == settings) != isSettings || f == before[path] || s.isTrusted(path, f) || s.theirs != nil && s.theirs(path, f) {
				continue
			}
			took, failure := s.take(ctx, path, f, before[path])
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", s.name(path), failure))
			}
			found = found || took
		}
		if isSettings && found {
			now = scanDir(top)
		}
	}
	return found, err
}

func (s sweeper) isTrusted(path string, f file) bool {
	for _, earlier := range s.trusted {
		for other, known := range earlier {
			if known == f && filepath.Base(other) == filepath.Base(path) {
				return true
			}
		}
	}
	return false
}

// take sets aside a file or a part of it. before is zero if the file is new.
func (s sweeper) take(ctx context.Context, path string, f, before file) (bool, error) {
	if f.Kind == checkoutHook {
		if s.noGit != nil {
			return false, fmt.Errorf("git is needed to tell whether it is ignored: %w", s.noGit)
		} else if ignored, err := s.git.Ignores(ctx, s.root, s.name(path)); !ignored {
			return false, err // the diff shows it
		}
	}
	next, names := before, []string{s.name(path)}
	switch {
	case f.Target != before.Target && f.Target != "" || !f.Mode.IsRegular() && f.Target == "":
		// What a new link leads to can change unseen.
	case f.Kind == settings && s.noGit != nil:
		return false, fmt.Errorf("git is needed to read it: %w", s.noGit)
	case f.Kind == settings:
		// A file that git cannot read goes whole.
		if content, keys, err := s.withoutPrograms(ctx, f.Content, before.Content); err == nil {
			next, names = f, nil
			next.Content = content
			for _, key := range keys {
				names = append(names, key+" in "+s.name(path))
			}
		} else if _, byGit := errors.AsType[*git.Error](err); !byGit {
			return false, err
		}
	case f.Kind == rebaseSteps:
		next = f
		next.Content = withoutCommands(f.Content, before.Content)
	}
	if next == f {
		return false, nil
	}
	var err error
	for _, dir := range s.aside {
		err = errors.Join(err, keep(dir, path, f, names))
	}
	if next.Kind == settings && next.Target != "" && next.Target == f.Target { // the user's link stays
		if target, failure := filepath.EvalSymlinks(path); failure == nil {
			path, next.Target, next.Mode = target, "", 0o600
		}
	}
	// It goes even if no copy could be kept: the transcript has how it was made.
	return true, errors.Join(err, put(path, next))
}

func (s sweeper) name(path string) string { return strings.TrimPrefix(path, s.root+"/") }

// withoutPrograms gives each key that has gained a program the values that it had before.
func (s sweeper) withoutPrograms(ctx context.Context, content, before string) (_ string, keys []string, _ error) {
	beside := filepath.Dir(s.aside[0]) // settings can hold secrets, and the temp directory is open to workers
	if err := os.MkdirAll(beside, 0o700); err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(beside, "settings")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	scratch := filepath.Join(dir, "config")
	parse := func(content string) ([]git.Setting, error) {
		if content == "" {
			return nil, nil
		} else if err := os.WriteFile(scratch, []byte(content), 0o600); err != nil {
			return nil, err
		}
		return s.git.Settings(ctx, scratch)
	}
	earlier, _ := parse(before) // if git could not read them, they ran nothing
	now, err := parse(content)
	if err != nil {
		return "", nil, err
	}
	for _, setting := range now {
		if !runsProgram(setting) || slices.Contains(earlier, setting) || slices.Contains(keys, setting.Key) {
			continue
		}
		var values []string
		for _, old := range earlier {
			if old.Key == setting.Key {
				values = append(values, old.Value)
			}
		}
		if err := s.git.SetValues(ctx, scratch, setting.Key, values); err != nil {
			return "", nil, err
		}
		keys = append(keys, setting.Key)
	}
	if len(keys) == 0 {
		return content, nil, nil
	}
	edited, err := os.ReadFile(scratch)
	return string(edited), keys, err
}

// put makes a path the file, or nothing if that is zero.
func put(path string, f file) error {
	dir := filepath.Dir(path)
	if info, err := os.Stat(dir); err == nil && info.Mode()&0o200 == 0 {
		_ = os.Chmod(dir, info.Mode().Perm()|0o700) // the write reports the failure
		defer func() { _ = os.Chmod(dir, info.Mode().Perm()) }()
	}
	if f == (file{}) {
		return ignoreMissing(os.Remove(path))
	}
	next := path + ".troupe.sample" // git runs no file of such a name
	err := ignoreMissing(os.Remove(next))
	if f.Target != "" {
		err = errors.Join(err, os.Symlink(f.Target, next))
	} else {
		err = errors.Join(err, os.WriteFile(next, []byte(f.Content), 0o600), os.Chmod(next, f.Mode.Perm()))
	}
	if err != nil {
		return err
	}
	return os.Rename(next, path)
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

const (
	namesFile   = "names"
	failureFile = "failure"
)

// keep stores a copy that cannot be run, and adds to the list of what was set aside.
func keep(dir, path string, f file, names []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if f.Target != "" {
		f.Content = "a link to " + f.Target + "\n"
	}
	name := filepath.Base(path) + "-" + run.Digest(path, f.Content)[:8]
	list, err := os.OpenFile(filepath.Join(dir, namesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	for _, what := range names {
		_, failure := list.WriteString(strconv.Quote(what) + "\n")
		err = errors.Join(err, failure)
	}
	return errors.Join(err, list.Close(), os.WriteFile(filepath.Join(dir, name), []byte(f.Content), 0o600))
}

// Keep adds to a directory of what has been set aside a file that the caller is about to take back.
func Keep(aside, path string) error {
	f, _ := scan{}.add(path, hook)
	return keep(aside, path, f, []string{filepath.Base(path)})
}

// Failure is why Recover could not set everything aside in a directory, or nil.
func Failure(aside string) error {
	if text, err := os.ReadFile(filepath.Join(aside, failureFile)); err == nil {
		return errors.New(string(text))
	}
	return nil
}

// Names lists what has been set aside in a directory.
func Names(aside string) (names []string) {
	list, _ := os.ReadFile(filepath.Join(aside, namesFile)) // there is mostly none
	for line := range strings.Lines(string(list)) {
		if name, err := strconv.Unquote(strings.TrimSpace(line)); err == nil && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
