package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/local"
	"troupe/internal/run"
)

// sessionRetention is how long a node keeps a session after its directory has gone, for a follow-up.
const sessionRetention = 30 * 24 * time.Hour

// hosted is a worker's directory on a node, with all that the node needs to send its files home unasked. It is stored as a file.
type hosted struct {
	// Worker has the node's own paths.
	local.Worker
	Checkout string
	// Used is set from when a session has been in it until it is removed.
	Used bool
	// Sent is the tree that the daemon is known to have of it, while its head is SentOn.
	Sent, SentOn string
	// Left is set once the daemon has no more use for it.
	Left bool

	guest   *guest
	project *project
}

func (g *guest) hostedDir() string { return g.Home.Join("workers", run.Digest(g.daemon)) }

func readHosted(file string) (h hosted, _ error) {
	content, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(content, &h)
	}
	return h, err
}

func (h *hosted) file() string {
	return filepath.Join(h.guest.hostedDir(), run.Digest(h.guest.holder)+".json")
}

func (h *hosted) save() error {
	content, err := json.Marshal(h)
	if err := cmp.Or(err, os.MkdirAll(h.guest.hostedDir(), 0o700)); err != nil {
		return err
	}
	if err := os.WriteFile(h.file()+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(h.file()+".new", h.file())
}

// stored is the holder's directory as it was last saved. One that never was, or cannot be read, may hold anything.
func (g *guest) stored() (*hosted, error) {
	p, err := g.project()
	h, unread := readHosted((&hosted{guest: g}).file())
	h.guest, h.project, h.Used = g, p, h.Used || unread != nil && !errors.Is(unread, fs.ErrNotExist)
	return &h, err
}

// enter brings the directory's branch to the daemon's head, and fetches some more commits.
func (g *guest) enter(ctx context.Context, w local.Worker, commits ...string) (*hosted, error) {
	h, err := g.stored()
	if err == nil {
		err = h.project.fetch(ctx, g.peer, append(commits, w.Head, w.Record.Base)...)
	}
	if err != nil {
		return nil, err
	}
	dir := g.Home.Join("worktrees", filepath.Base(w.Run.Worktree))
	w.Run.Worktree, w.Run.Dir, w.Record.Dir = dir, filepath.Join(dir, w.Run.Merge.Subdir), dir
	if len(h.Record.Provided) > 0 { // the daemon may not have heard what the last setup wrote
		provided := map[string]string{}
		maps.Copy(provided, w.Record.Provided)
		maps.Copy(provided, h.Record.Provided)
		w.Record.Provided = provided
	}
	head := w.Head
	w.Head = h.Head
	h.Worker, h.Checkout = w, g.greeting.Checkout
	return h, h.moveHead(ctx, head)
}

func (h *hosted) moveHead(ctx context.Context, head string) error {
	if head == h.Head || head == "" {
		return nil
	}
	if err := h.project.repo.SetRef(ctx, git.Heads+h.Record.Branch, head); err != nil {
		return err
	}
	h.Head = head
	return h.save()
}

// onDirectory answers a call that needs the commit which commitOf names, if any.
func onDirectory[P, R any](g *guest, m method[of[P], R], commitOf func(P) string, do func(context.Context, *hosted, P) (R, error)) {
	m.on(g.peer, func(ctx context.Context, call of[P]) (none R, _ error) {
		var commit string
		if commitOf != nil {
			commit = commitOf(call.Args)
		}
		h, err := g.enter(ctx, call.Worker, commit)
		if err != nil {
			return none, err
		}
		return do(ctx, h, call.Args)
	})
}

func (g *guest) answerForDirectory() {
	onDirectory(g, exists, nil, func(ctx context.Context, h *hosted, _ api.None) (bool, error) { return h.project.Exists(ctx, h.Worker) })
	onDirectory(g, setAside, nil, func(ctx context.Context, h *hosted, suffix string) (string, error) {
		return h.project.SetAside(ctx, h.Worker, suffix)
	})
	makeDir.on(g.peer, g.make)
	onDirectory(g, load, func(l local.Loading) string { return l.Commit }, func(ctx context.Context, h *hosted, l local.Loading) (api.None, error) {
		if err := h.project.Load(ctx, h.Worker, l); err != nil {
			return api.None{}, err
		}
		return api.None{}, h.moveHead(ctx, l.Commit)
	})
	onDirectory(g, provide, nil, func(ctx context.Context, h *hosted, args providing) (p provision, _ error) {
		err := h.project.withCopies(ctx, g.peer, args.Copied, func() (err error) {
			p, err = h.project.Provide(ctx, h.Worker, args.Slot)
			if p.Fault != nil && !h.Record.Made {
				g.suspend(ctx, h.Worker, p.Fault.Cause())
			}
			h.Record.Provided, h.Record.Copied = p.Provided, p.Copied
			return cmp.Or(err, h.save())
		})
		return p, err
	})
	onDirectory(g, stage, nil, func(ctx context.Context, h *hosted, s local.Staging) (staged, error) {
		result, err := h.project.Stage(ctx, h.Worker, s)
		if err == nil {
			err = h.send(ctx, result.Tree, "")
		}
		return result, err
	})
	leave.on(g.peer, func(ctx context.Context, _ api.None) (api.None, error) {
		h, err := g.stored()
		if err == nil {
			_, err = h.leave(ctx)
		}
		return api.None{}, err
	})
}

// make first saves all that an earlier directory of the worker's has.
func (g *guest) make(ctx context.Context, call of[making]) (none provision, _ error) {
	h, err := g.stored()
	var kept bool
	if err == nil {
		kept, err = h.leave(ctx)
	}
	if err == nil {
		h, err = g.enter(ctx, call.Worker, call.Args.Commit)
	}
	if err != nil {
		return none, err
	}
	h.project.name(ctx, g.peer, call.Args.Refs)
	if kept {
		aside, err := h.project.SetAside(ctx, h.Worker, fmt.Sprintf("-before-%s-%d", run.ShortID(h.Run.ID), h.Run.Attempt))
		if err != nil {
			return none, err
		} else if aside != "" {
			g.Note("no commit has some of the files of its last directory on that machine; they are in " + aside + ", for you to delete")
		}
	}
	if gap := h.project.GapNote(h.Run.Dir); gap != "" {
		g.Note(gap)
	}
	h.Used, h.Left, h.SentOn, h.Record.Provided = false, false, "", nil
	if err := h.save(); err != nil {
		return none, err
	}
	p, err := h.project.Make(ctx, h.Worker, call.Args.Making)
	if err != nil {
		g.suspend(ctx, h.Worker, err.Error())
		return p, err
	}
	return p, h.moveHead(ctx, call.Args.Commit)
}

// send gives the daemon a tree of the files, unless it has that. With late, it names the worker of a daemon that has gone on.
func (h *hosted) send(ctx context.Context, tree, late string) (err error) {
	repo, known := h.project.repo, h.Sent
	if h.SentOn != h.Head {
		known, err = repo.Tree(ctx, h.Head)
	}
	if err != nil || tree == known {
		return err
	}
	h.Sent, h.SentOn = "", h.Head // without an answer, it is not known which the daemon has
	d := delivery{Late: late}
	if d.Commit, err = repo.Commit(ctx, tree, "The files of "+h.Record.Name, h.Head); err == nil {
		d.Bundle, err = h.guest.peer.put(ctx, func(to io.Writer) error { return repo.Bundle(ctx, to, []string{d.Commit}, []string{h.Head}) })
	}
	if err = cmp.Or(err, h.save()); err == nil {
		_, err = deliver.call(ctx, h.guest.peer, d)
	}
	if err != nil {
		return err
	}
	h.Sent = tree
	return h.save()
}

// leave sends home what the daemon lacks, and removes the directory unless that has files which no commit can have.
func (h *hosted) leave(ctx context.Context) (kept bool, _ error) {
	if h.Head == "" || h.Left {
		return h.Used, nil
	}
	if known, _ := h.project.Exists(ctx, h.Worker); known && h.Used { // that cannot fail here
		files, err := h.project.Stage(ctx, h.Worker, local.Staging{})
		if err == nil {
			err = h.send(ctx, files.Tree, h.Record.Name)
		}
		if err != nil {
			return true, err
		}
		kept = len(files.Loose()) > 0
	} else if _, gone := os.Lstat(h.Record.Dir); gone == nil {
		kept = h.Used
	}
	if !kept {
		repo := h.project.repo
		if err := repo.RemoveWorktree(ctx, h.Record.Dir); err != nil {
			return false, err
		} else if err := repo.DeleteRefs(ctx, map[string]string{git.Heads + h.Record.Branch: ""}); err != nil {
			return false, err
		}
		h.Head, h.Record.Provided = "", nil
	}
	h.Used, h.Left = kept, true
	return kept, h.save()
}

// listAndPrune lists the daemon's workers that have not left, and forgets those that did long ago.
func (g *guest) listAndPrune() (all []hostedWorker) {
	entries, _ := os.ReadDir(g.hostedDir()) // there may have been none
	for _, entry := range entries {
		file := filepath.Join(g.hostedDir(), entry.Name())
		h, err := readHosted(file)
		info, statErr := entry.Info()
		switch {
		case err != nil || statErr != nil || !strings.HasSuffix(file, ".json"):
		case !h.Left:
			all = append(all, hostedWorker{h.Run.Worker, h.Checkout})
		case !h.Used && time.Since(info.ModTime()) > sessionRetention && dsh.RemovePrivateSession(g.Outer, h.Run.Session, true) == nil:
			_ = os.Remove(file) // the next list tries again
		}
	}
	return all
}
