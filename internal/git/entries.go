package git

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Entry is what a tree or an index has at a path. The zero one is nothing.
type Entry struct{ Mode, ID string }

// IsSubmodule reports whether the entry points at a commit.
func (e Entry) IsSubmodule() bool { return e.Mode == gitlinkMode }

// Differences are the entries of two trees, at each path where those differ.
func (g Git) Differences(ctx context.Context, from, to string) (map[string][2]Entry, error) {
	fields, err := g.list(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	differences := map[string][2]Entry{}
	for ; len(fields) > 1; fields = fields[2:] {
		header := strings.Fields(fields[0][1:])
		var pair [2]Entry
		for i := range pair {
			if header[i] != "000000" {
				pair[i] = Entry{Mode: header[i], ID: header[2+i]}
			}
		}
		differences[fields[1]] = pair
	}
	return differences, err
}

// TreeEntries are all the files of a tree.
func (g Git) TreeEntries(ctx context.Context, tree string) (map[string]Entry, error) {
	records, err := g.list(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	entries := make(map[string]Entry, len(records))
	for _, record := range records {
		header, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header)
		entries[path] = Entry{Mode: fields[0], ID: fields[2]}
	}
	return entries, err
}

// IndexEntry is one of a path's entries in an index. A path with a conflict has several.
type IndexEntry struct {
	Entry
	Stage string
	// Size is that of the file when git last looked at it.
	Size int64
	// Flags has only those in hidingFlags.
	Flags uint64
}

const assumeUnchanged, skipWorktree = 1 << 15, 1 << 30

// hidingFlags keep a file's changes out of git's sight.
const hidingFlags = assumeUnchanged | skipWorktree

// IndexEntries reads an index file.
func (g Git) IndexEntries(ctx context.Context, index string) (map[string][]IndexEntry, error) {
	rest, err := g.withEnv("GIT_INDEX_FILE="+index).read(ctx, "ls-files", "--stage", "--debug", "-z")
	if err != nil {
		return nil, err
	}
	entries := map[string][]IndexEntry{}
	for rest != "" {
		var record, size, flags string
		record, rest, _ = strings.Cut(rest, "\x00")
		header, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header)
		if len(fields) != 3 {
			return nil, fmt.Errorf("git ls-files printed %.100q, which is no entry of an index", record)
		}
		// Indented lines follow each record.
		for strings.HasPrefix(rest, "  ") {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			if after, found := strings.CutPrefix(line, "  size: "); found {
				size, flags, _ = strings.Cut(after, "\tflags: ")
			}
		}
		bytes, _ := strconv.ParseInt(size, 10, 64)  // 0 is unknown to git too
		bits, _ := strconv.ParseUint(flags, 16, 64) // then it has none
		entries[path] = append(entries[path], IndexEntry{Entry: Entry{Mode: fields[0], ID: fields[1]}, Stage: fields[2], Size: bytes, Flags: bits & hidingFlags})
	}
	return entries, nil
}

// SetIndexEntries gives each path these entries, and no other. zero is the id of no object.
func (g Git) SetIndexEntries(ctx context.Context, zero string, entries map[string][]IndexEntry) error {
	var removed, added, assumed, skipped []string
	for path, stages := range entries {
		removed = append(removed, "0 "+zero+"\t"+path)
		for _, e := range stages {
			added = append(added, fmt.Sprintf("%s %s %s\t%s", e.Mode, e.ID, e.Stage, path))
			if e.Stage == "0" && e.Flags&assumeUnchanged != 0 {
				assumed = append(assumed, path)
			}
			if e.Stage == "0" && e.Flags&skipWorktree != 0 {
				skipped = append(skipped, path)
			}
		}
	}
	if err := g.updateIndex(ctx, append(removed, added...), "--add", "--replace", "--index-info"); err != nil {
		return err
	}
	return errors.Join(g.updateIndex(ctx, assumed, "--assume-unchanged", "--stdin"), g.updateIndex(ctx, skipped, "--skip-worktree", "--stdin"))
}

// Ignores reports whether a checkout's git ignores a file, given its path from there.
func (g Git) Ignores(ctx context.Context, checkout, path string) (bool, error) {
	return g.in(checkout).holds(ctx, "check-ignore", "-q", "--", "./"+path)
}
