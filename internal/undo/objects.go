package undo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"troupe/internal/run"
)

const (
	// maxCopied is how much of a repository's objects is copied where they cannot be linked.
	maxCopied = 2 << 30
	// A file over this size is copied while the worker works.
	copyLater = 4 << 20
)

// objectStores are the directories of a repository whose files never change, and so can be kept as hard links.
var objectStores = []string{"objects", "lfs/objects"}

// heldDir is where an archive has a repository's store.
func heldDir(common, store string) string { return filepath.Join("held", run.Digest(common), store) }

// objectKeeper keeps every object that a repository has had, whatever then prunes or removes it.
type objectKeeper struct {
	dir, earlier string
	// listings has each directory whose files are all kept, for as long as it keeps its stamp.
	listings map[string]listing
	copied   map[string]int64
	// copying has the large copies that are under way, by their destinations.
	copying sync.Map
	failed  atomic.Bool
}

type listing struct {
	stamp Stamp
	dirs  []string
}

func (o *objectKeeper) reset(dir, earlier string) {
	o.dir, o.earlier, o.listings, o.copied = dir, earlier, map[string]listing{}, map[string]int64{}
}

// hold reports whether all of a repository's objects are kept, or will be.
func (o *objectKeeper) hold(ctx context.Context, common string) (all bool) {
	if o.failed.Swap(false) {
		clear(o.listings)
	}
	all = true
	for _, store := range objectStores {
		all = o.holdDir(ctx, common, filepath.Join(common, store), heldDir(common, store)) && all
	}
	// A copy is safe from a crash only once it is whole. Until its source has gone, the next snapshot would make it again.
	o.copying.Range(func(_, value any) bool {
		if c := value.(*largeCopy); !look(c.from).Exists {
			<-c.done
		}
		return true
	})
	return all && !o.failed.Load()
}

func (o *objectKeeper) holdDir(ctx context.Context, common, from, to string) (all bool) {
	dir := look(from)
	if dir.Mode&fs.ModeSymlink != 0 {
		dir = look(from + "/.")
	}
	known, all := o.listings[from], true
	if dir.Exists && known.stamp != dir.Stamp {
		known = listing{stamp: dir.Stamp}
		settled := dir.Stamp.settled()
		entries, err := os.ReadDir(from)
		all = (err == nil || errors.Is(err, fs.ErrNotExist)) && os.MkdirAll(filepath.Join(o.dir, to), 0o700) == nil
		for _, entry := range slices.Backward(entries) { // git takes a pack for whole once it has its .idx
			switch name := entry.Name(); {
			case !isObject(name):
			case entry.IsDir():
				known.dirs = append(known.dirs, name)
			default:
				all = ctx.Err() == nil && o.holdFile(common, filepath.Join(from, name), filepath.Join(to, name)) && all
			}
		}
		if all && settled {
			o.listings[from] = known
		}
	}
	for _, name := range known.dirs {
		all = (!dir.Exists || o.holdDir(ctx, common, from+"/"+name, to+"/"+name)) && all
	}
	return all
}

// isObject is false of what git rewrites in place or makes again.
func isObject(name string) bool {
	if strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".") {
		return false
	}
	return name == "pack" || strings.Trim(name, "0123456789abcdef") == "" ||
		slices.Contains([]string{".pack", ".idx", ".promisor", ".mtimes"}, filepath.Ext(name))
}

type largeCopy struct {
	from string
	done chan struct{}
}

func (o *objectKeeper) holdFile(common, from, held string) bool {
	to := filepath.Join(o.dir, held)
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return true
	}
	// It is on another file system, or another user's.
	if _, copying := o.copying.Load(to); copying || look(to).Exists || o.earlier != "" && os.Link(filepath.Join(o.earlier, held), to) == nil {
		return true
	}
	size := look(from).Stamp.Size
	if o.copied[common]+size > maxCopied {
		return false
	}
	source, err := os.Open(from)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	if o.copied[common] += size; size <= copyLater {
		return copyTo(to, source) == nil
	}
	// The open file keeps its content, whatever the worker removes.
	c := &largeCopy{from: from, done: make(chan struct{})}
	o.copying.Store(to, c)
	go func() {
		defer close(c.done)
		defer o.copying.Delete(to)
		if copyTo(to, source) != nil {
			o.failed.Store(true)
		}
	}()
	return true
}

// Wait returns once the copies that went on after a snapshot are done.
func (k *Keeper) Wait() {
	k.objects.copying.Range(func(_, value any) bool {
		<-value.(*largeCopy).done
		return true
	})
}

// copyTo closes source.
func copyTo(path string, source *os.File) error {
	defer source.Close()
	next := filepath.Join(filepath.Dir(path), "tmp_"+filepath.Base(path))
	_ = os.Remove(next) // a crash may have left it
	file, err := os.OpenFile(next, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return os.Rename(next, path)
}

// giveBack puts into a repository every kept object that it lacks.
func giveBack(archive, common string) error {
	for _, store := range objectStores {
		if err := giveBackDir(filepath.Join(archive, heldDir(common, store)), filepath.Join(common, store)); err != nil {
			return err
		}
	}
	return nil
}

func giveBackDir(from, to string) error {
	entries, _ := os.ReadDir(from) // most have no LFS
	if len(entries) > 0 {
		if err := os.MkdirAll(to, 0o777); err != nil {
			return err
		}
	}
	for _, entry := range slices.Backward(entries) {
		held, path := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		var err error
		switch {
		case entry.IsDir():
			err = giveBackDir(held, path)
		case !isObject(entry.Name()) || look(path).Exists || os.Link(held, path) == nil:
		default:
			var source *os.File
			if source, err = os.Open(held); err == nil {
				err = copyTo(path, source)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
