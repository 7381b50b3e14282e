package git

import (
	"context"
	"strings"
)

// File is what a commit has at a path.
func (r *Repo) File(ctx context.Context, commit, path string) (content string, exists bool, _ error) {
	entries, err := r.list(ctx, "ls-tree", "-z", "--full-tree", commit, "--", ":(literal)"+path)
	if err != nil || len(entries) == 0 {
		return "", false, err
	}
	fields := strings.Fields(entries[0]) // the mode, the type and the id
	if fields[1] != "blob" {
		return "", false, nil
	}
	var text strings.Builder
	err = r.stream(ctx, "", &text, "cat-file", "blob", fields[2])
	return text.String(), true, err
}

// Revise is a commit's tree with some paths as another commit has or lacks them, and others rewritten.
func (r *Repo) Revise(ctx context.Context, commit, from string, restore []string, rewrite map[string]string) (tree string, _ error) {
	g, discard, err := r.withConfig("core.sparseCheckout=false", "core.splitIndex=false").onCopyOf("", r.Common)
	if err != nil {
		return "", err
	}
	defer discard()
	entries, err := g.list(ctx, "ls-tree", "-r", "-z", "--full-tree", from)
	if err != nil {
		return "", err
	}
	var records []string
	wanted := map[string]bool{}
	for _, path := range restore {
		wanted[path], records = true, append(records, "0 "+strings.Repeat("0", len(commit))+"\t"+path)
	}
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); wanted[path] {
			records = append(records, entry)
		}
	}
	for path, content := range rewrite {
		blob, err := g.feed(ctx, content, "hash-object", "-w", "--no-filters", "--stdin")
		if err != nil {
			return "", err
		}
		records = append(records, "100644 "+blob+"\t"+path)
	}
	if err := g.run(ctx, "read-tree", commit); err != nil {
		return "", err
	}
	if err := g.updateIndex(ctx, records, "--add", "--replace", "--index-info"); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}
