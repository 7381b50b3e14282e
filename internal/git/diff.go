package git

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const gitlinkMode = "160000"

// Change is one path's difference between two trees. Old and New are blobs, and empty where it is absent.
type Change struct {
	Path, Old, New string
	// Submodule is set if the path now points at a commit.
	Submodule bool
}

// Changes compares two trees.
func (g Git) Changes(ctx context.Context, from, to string) ([]Change, error) {
	return g.changes(ctx, from, to, "--no-renames")
}

// Mentioning is the changes that alter how often an extended regular expression matches.
func (g Git) Mentioning(ctx context.Context, from, to, pattern string) ([]Change, error) {
	return g.changes(ctx, from, to, "-M", "--pickaxe-regex", "-S"+pattern)
}

func (g Git) changes(ctx context.Context, from, to string, options ...string) ([]Change, error) {
	fields, err := g.list(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--ignore-submodules=none"}, options, []string{from, to})...)
	if err != nil {
		return nil, err
	}
	present := func(id string) string {
		if strings.Trim(id, "0") == "" {
			return ""
		}
		return id
	}
	var changes []Change
	for ; len(fields) > 0; fields = fields[2:] {
		header := strings.Fields(fields[0]) // the two modes, the two blobs and the status
		if header[4][0] == 'R' {
			fields = fields[1:]
		}
		changes = append(changes, Change{Path: fields[1], Old: present(header[2]), New: present(header[3]), Submodule: header[1] == gitlinkMode})
	}
	return changes, nil
}

// Paths are the paths of changes.
func Paths(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i] = c.Path
	}
	return paths
}

// Deletions are the paths that changes, made in this order, leave deleted.
func Deletions(changes []Change) []string {
	deleted := map[string]bool{}
	for _, c := range changes {
		deleted[c.Path] = c.Old != "" && c.New == ""
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(deleted)), func(path string) bool { return !deleted[path] })
}

// Without is the changes to paths that the others leave alone.
func Without(changes, others []Change) []Change {
	touched := pathSet(others)
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return touched[c.Path] })
}

func pathSet(changes []Change) map[string]bool {
	set := map[string]bool{}
	for _, c := range changes {
		set[c.Path] = true
	}
	return set
}

// Blob is a blob's content. The empty id has none.
func (g Git) Blob(ctx context.Context, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	return g.read(ctx, "cat-file", "blob", id)
}

// FileStat counts a file's changed lines. Both are "-" for a binary file.
type FileStat struct {
	Path    string `json:"path"`
	Added   string `json:"added"`
	Removed string `json:"removed"`
}

// Diff is changes as a person reads them.
type Diff struct {
	Files []FileStat `json:"files"`
	Patch []byte     `json:"patch"`
	// Size is that of the whole patch, which Patch may be the start of.
	Size int `json:"size"`
}

// View says how much of a diff is wanted.
type View struct {
	// Path, from the root, narrows it to a file or a directory.
	Path string
	// Limit is the most bytes of patch.
	Limit int
	// Binary makes a patch that git can apply whole.
	Binary bool
	// AnyEnding overlooks the difference between CRLF and LF.
	AnyEnding bool
}

// AddDiff appends the difference between two trees to d. A file keeps one row.
func (g Git) AddDiff(ctx context.Context, d *Diff, from, to string, view View) error {
	subject := []string{from, to, "--"}
	if view.AnyEnding {
		subject = slices.Insert(subject, 0, "--ignore-cr-at-eol")
	}
	if view.Path != "" && view.Path != "." {
		subject = append(subject, ":(literal)"+view.Path)
	}
	stats, err := g.list(ctx, append([]string{"diff-tree", "-r", "-z", "--numstat", "--no-renames"}, subject...)...)
	if err != nil {
		return err
	}
	rows := map[string]*FileStat{}
	d.Files = slices.Grow(d.Files, len(stats)) // so that the rows stay where they are
	for i, file := range d.Files {
		rows[file.Path] = &d.Files[i]
	}
	for _, stat := range stats {
		parts := strings.SplitN(stat, "\t", 3)
		if row := rows[parts[2]]; row != nil {
			row.Added, row.Removed = sumLines(row.Added, parts[0]), sumLines(row.Removed, parts[1])
		} else {
			d.Files = append(d.Files, FileStat{Added: parts[0], Removed: parts[1], Path: parts[2]})
		}
	}
	args := []string{"diff-tree", "-r", "-p", "-M"}
	if view.Binary {
		args = append(args, "--binary")
	}
	patch := &head{kept: bytes.NewBuffer(d.Patch), limit: view.Limit}
	err = g.withConfig("core.quotePath=false").stream(ctx, "", patch, append(args, subject...)...)
	d.Patch, d.Size = patch.kept.Bytes(), d.Size+patch.size
	return err
}

func sumLines(a, b string) string {
	x, aErr := strconv.Atoi(a)
	y, bErr := strconv.Atoi(b)
	if aErr != nil || bErr != nil {
		return "-"
	}
	return strconv.Itoa(x + y)
}

// head keeps the start of what is written, and counts all of it.
type head struct {
	kept        *bytes.Buffer
	limit, size int
}

func (h *head) Write(p []byte) (int, error) {
	h.size += len(p)
	h.kept.Write(p[:max(0, min(len(p), h.limit-h.kept.Len()))])
	return len(p), nil
}
