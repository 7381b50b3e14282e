package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	packageRow = regexp.MustCompile("(?m)^\\| `((?:cmd|internal|shims)[^`]*)` \\|")
	// shimImport leaves out the imports of types, which are in comments.
	shimImport = regexp.MustCompile(`(?m)(?:from |import\()'\.\./([^/]+)/[^']*'\)?$`)
)

// core is what only the daemon may use.
var core = []string{
	"internal/daemon", "internal/service", "internal/leads", "internal/directors", "internal/engine",
	"internal/agent", "internal/local", "internal/merge", "internal/node", "internal/nodeprocess", "internal/store",
}

func TestImportsPointDownTheArchitecturesTable(t *testing.T) {
	root := os.DirFS("../..")
	page, err := fs.ReadFile(root, "docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	var table []string
	for _, row := range packageRow.FindAllSubmatch(page, -1) {
		table = append(table, string(row[1]))
	}

	hasCode := map[string]bool{}
	for _, pattern := range []string{"cmd/*/*.go", "internal/*/*.go", "internal/*/*/*.go", "shims/*.go", "shims/*/*.mjs"} {
		files, _ := fs.Glob(root, pattern)
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") || strings.Contains(file, "/testdata/") {
				continue
			}
			dir := path.Dir(file)
			hasCode[dir] = true
			for _, imported := range importsOf(t, root, file) {
				if slices.Index(table, imported) <= slices.Index(table, dir) {
					t.Errorf("%s imports %s, which the table does not have below it", file, imported)
				}
				if strings.HasPrefix(dir, "internal/") && slices.Index(table, dir) < slices.Index(table, "internal/client") && slices.Contains(core, imported) {
					t.Errorf("%s imports %s, and should ask the daemon through api", file, imported)
				}
			}
		}
	}
	for _, dir := range table {
		if !hasCode[dir] {
			t.Errorf("the table has %s, which is no package or is there twice", dir)
		}
		delete(hasCode, dir)
	}
	for dir := range hasCode {
		t.Errorf("the table lacks %s", dir)
	}
}

// importsOf lists the project's own directories that a file imports, whichever system it is built for.
func importsOf(t *testing.T, root fs.FS, file string) (dirs []string) {
	t.Helper()
	source, err := fs.ReadFile(root, file)
	if err != nil {
		t.Fatal(err)
	}
	if path.Ext(file) == ".mjs" {
		for _, match := range shimImport.FindAllSubmatch(source, -1) {
			dirs = append(dirs, "shims/"+string(match[1]))
		}
		return dirs
	}
	parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range parsed.Imports {
		if dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "troupe/"); ours {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
