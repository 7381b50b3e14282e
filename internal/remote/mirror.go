package remote

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"troupe/internal/git"
	"troupe/internal/local"
	"troupe/internal/run"
)

// receivedRefs, with a commit's first digit, keeps some recent ones. They tell the daemon what it need not send.
const receivedRefs = "refs/troupe/received/"

// mirror is a node's repository for one project of one daemon. Its checkout has only the files from `copy`.
type mirror struct {
	repo *git.Repo
	*mirrorState
}

// mirrorState is what the links that use a mirror share. A kill must not wait for another run, so the long locks take a context.
type mirrorState struct {
	opening sync.Mutex
	origin  git.Origin
	opened  *git.Repo

	// fetching is held for has and tips, so that the first workers fetch the history once between them.
	fetching *semaphore.Weighted
	has      map[string]bool
	// tips are the commits of the receivedRefs, once those have been read.
	tips []string

	// named has where each of the user's refs points.
	named sync.Map

	// copying is held in part while a command may use the files from `copy`, and whole to replace them. copied is their digest.
	copying *semaphore.Weighted
	copied  string
}

const whole = 1 << 20

func (s *server) mirrorOf(ctx context.Context, e *local.Environment, daemon string, greet greeting) (*mirror, error) {
	root := s.Home.Join("mirrors", run.Digest(daemon, greet.Checkout), filepath.Base(greet.Checkout))
	stored, _ := s.mirrors.LoadOrStore(root, &mirrorState{fetching: semaphore.NewWeighted(1), has: map[string]bool{}, copying: semaphore.NewWeighted(whole)})
	m := stored.(*mirrorState)
	m.opening.Lock()
	defer m.opening.Unlock()
	if _, gone := os.Stat(root); gone != nil && m.opened != nil { // the user has cleared it
		s.mirrors.CompareAndDelete(root, m)
		return s.mirrorOf(ctx, e, daemon, greet)
	} else if m.opened == nil || !reflect.DeepEqual(m.origin, greet.Origin) {
		repo, err := e.OpenMirror(ctx, root, greet.Origin)
		if err != nil {
			return nil, err
		}
		m.opened, m.origin = repo, greet.Origin
	}
	return &mirror{m.opened, m}, nil
}

// fetch asks the daemon for what the mirror lacks of some commits.
func (m *mirror) fetch(ctx context.Context, p *peer, commits ...string) (err error) {
	if err := m.fetching.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.fetching.Release(1)
	commits = slices.Compact(slices.DeleteFunc(commits, func(commit string) bool { return commit == "" || m.has[commit] }))
	if len(commits) == 0 {
		return nil
	}
	const remembered = 1000
	if len(m.has) > remembered {
		clear(m.has)
		_ = m.repo.Collect(ctx) // it only saves disk
	}
	if m.tips == nil {
		if m.tips, err = m.repo.Tips(ctx, receivedRefs); err != nil {
			m.tips = nil
			return err
		}
	}
	bundle, err := fetch.call(ctx, p, wanted{commits, m.tips})
	if err == nil {
		err = p.take(ctx, bundle, func(pack io.Reader) error {
			return m.repo.Unbundle(ctx, pack, false, receivedRefs+commits[0][:1], commits[0])
		})
	}
	for _, commit := range commits {
		m.has[commit] = err == nil
	}
	if err != nil {
		m.tips = nil // the ref may have moved all the same
		return err
	}
	m.tips = append(slices.DeleteFunc(m.tips, func(tip string) bool { return tip[0] == commits[0][0] }), commits[0])
	return nil
}

// name gives the mirror those of the user's refs that have changed. A command that needs one reports its lack.
func (m *mirror) name(ctx context.Context, p *peer, refs map[string]string) {
	maps.DeleteFunc(refs, func(ref, id string) bool {
		known, _ := m.named.Load(ref)
		return known == id
	})
	if len(refs) == 0 || m.fetch(ctx, p, slices.Sorted(maps.Values(refs))...) != nil || m.fetching.Acquire(ctx, 1) != nil {
		return
	}
	defer m.fetching.Release(1)
	if err := m.repo.SetRefs(ctx, refs); err != nil {
		slog.Warn("copy the user's refs", "mirror", m.repo.Root, "error", err)
	}
	for ref, id := range refs {
		m.named.Store(ref, id)
	}
}

// withCopies calls use while the checkout has the files with this digest. An empty one needs none.
func (m *mirror) withCopies(ctx context.Context, p *peer, digest string, use func() error) error {
	for digest != "" {
		if err := m.copying.Acquire(ctx, 1); err != nil {
			return err
		} else if m.copied == digest {
			defer m.copying.Release(1)
			break
		}
		m.copying.Release(1)
		if err := m.replaceCopies(ctx, p, digest); err != nil {
			return err
		}
	}
	return use()
}

func (m *mirror) replaceCopies(ctx context.Context, p *peer, digest string) error {
	if err := m.copying.Acquire(ctx, whole); err != nil {
		return err
	}
	defer m.copying.Release(whole)
	if m.copied == digest {
		return nil
	}
	m.copied = ""
	entries, err := os.ReadDir(m.repo.Root)
	for _, entry := range entries {
		if name := entry.Name(); name != ".git" && name != ".gitignore" {
			err = errors.Join(err, git.RemoveAll(filepath.Join(m.repo.Root, name)))
		}
	}
	if err != nil {
		return err
	}
	archive, err := copies.call(ctx, p, digest)
	if err == nil {
		err = p.take(ctx, archive, func(r io.Reader) error { return unpack(tar.NewReader(r), m.repo.Root) })
	}
	if err == nil {
		m.copied = digest
	}
	return err
}

// unpack replaces no file, and follows no link out of dir.
func unpack(archive *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case header.Typeflag == tar.TypeDir:
			err = root.MkdirAll(header.Name, 0o700)
		case header.Typeflag == tar.TypeSymlink:
			err = root.Symlink(header.Linkname, header.Name)
		default:
			var file *os.File
			if file, err = root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()); err == nil {
				_, err = file.ReadFrom(archive)
				err = errors.Join(err, file.Close())
			}
		}
		if err != nil {
			return err
		}
	}
}
