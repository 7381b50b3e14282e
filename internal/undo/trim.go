package undo

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// largeCopySize is the size from which Trim takes single copies out of an archive.
const largeCopySize = 1 << 20

// Trim brings a directory of archives, whose names end in their days, under a size. The oldest days go first, and
// then today's oldest large copies. What is in use stays, and so does the last hour's.
func Trim(dir string, limit int64, now time.Time, inUse map[string]bool, remove func(archive string) error) (err error) {
	entries, _ := os.ReadDir(dir) // there may never have been one
	day := func(entry fs.DirEntry) string { return entry.Name()[max(0, len(entry.Name())-len(time.DateOnly)):] }
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(day(a), day(b)) })
	size, recent := ownSize(dir), now.Add(-time.Hour)
	var copies []string
	for _, entry := range entries {
		archive := filepath.Join(dir, entry.Name())
		began, foreign := time.Parse(time.DateOnly, day(entry))
		switch {
		case size <= limit || inUse[entry.Name()] || foreign != nil:
		case began.AddDate(0, 0, 1).Before(recent):
			err = errors.Join(err, remove(archive))
			size = ownSize(dir)
		default:
			kept, _ := os.ReadDir(filepath.Join(archive, keptDir)) // an earlier troupe's has none
			for _, file := range kept {
				copies = append(copies, filepath.Join(archive, keptDir, file.Name()))
			}
		}
	}
	stamps := map[string]Stamp{}
	for _, path := range copies {
		stamps[path] = look(path).Stamp
	}
	slices.SortFunc(copies, func(a, b string) int { return cmp.Compare(stamps[a].Changed, stamps[b].Changed) })
	for _, path := range copies {
		if stamp := stamps[path]; size > limit && stamp.Size > largeCopySize && stamp.Changed < recent.UnixNano() && !isIndex(path) {
			err, size = errors.Join(err, os.Remove(path)), size-stamp.Size
		}
	}
	return err
}

// isIndex is true of a copy without which no file of its runs could be restored.
func isIndex(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 4)
	_, err = file.Read(start)
	return err == nil && string(start) == "DIRC"
}

// ownSize counts the files that have no hard link outside a directory.
func ownSize(dir string) (size int64) {
	links := map[uint64]int64{}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // what cannot be read cannot be counted
		}
		if info, err := entry.Info(); err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			if links[stat.Ino]++; links[stat.Ino] == int64(stat.Nlink) {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
