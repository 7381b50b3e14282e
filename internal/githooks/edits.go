package githooks

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/lazy"
	"troupe/internal/run"
)

var (
	// setting matches the files of hook managers, and of the tools that they mostly run.
	setting = lazy.Regexp(`(^|/)(\.pre-commit-config\.ya?ml|prek\.toml|\.?lefthook(-local)?(\.\w+|/.+)|\.overcommit\.yml|\.huskyrc(\.\w+)?|` +
		`\.(lintstaged|commitlint|prettier)rc(\.\w+)?|(lint-staged|commitlint|prettier)\.config\.\w+|\.prettierignore|biome\.jsonc?|` +
		`\.gitlint|\.gitleaks(\.toml|ignore)|\.secrets\.baseline)$`)
	// command matches one in the settings of pre-commit or lefthook.
	command = lazy.Regexp(`(?m)^[\s-]*(?:entry|run):\s*["']?(.*?)["']?\s*$`)

	managerFiles = []string{".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml"}
	managerKeys  = []string{"lint-staged", "commitlint", "husky", "simple-git-hooks", "prettier"}
)

// Edits are what a change does to the files that decide what the hooks run, in the terms of git.Repo.Revise.
type Edits struct {
	Whole   []string
	Partial map[string]string
}

// Files names them all.
func (e Edits) Files() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(e.Whole), maps.Keys(e.Partial))))
}

// EditsIn compares the user's commit with a later one.
func (h Hooks) EditsIn(ctx context.Context, repo *git.Repo, base, head string) (Edits, error) {
	found, err := guard.Find(ctx, repo, base, head, h.commands(), nil)
	if err != nil {
		return Edits{}, err
	}
	changes, err := repo.Changes(ctx, base, head)
	edits := Edits{Partial: map[string]string{}}
	for _, c := range changes {
		content, partial := found.Partial[c.Path]
		switch isRunner := slices.Contains(found.Runner, c.Path); {
		case setting().MatchString(c.Path), h.defines(c.Path), isRunner && !partial:
			edits.Whole = append(edits.Whole, c.Path)
			continue
		case isRunner:
			edits.Partial[c.Path] = content
		}
		if path.Base(c.Path) != "package.json" || c.New == "" {
			continue
		}
		old, _, err := repo.File(ctx, base, c.Path)
		if err == nil && !partial {
			content, _, err = repo.File(ctx, head, c.Path)
		}
		if err != nil {
			return Edits{}, err
		}
		if restored, changed := withManagerKeys(old, content); changed {
			edits.Partial[c.Path] = restored
		}
	}
	return edits, err
}

// defines reports whether a file of the checkout is a hook, or lies among them.
func (h Hooks) defines(file string) bool {
	_, inDir := below(h.Dir(), file)
	return inDir && h.Dir() != "" && h.Dir() != "." || slices.Contains(h.files, filepath.Join(h.checkout, file))
}

// commands are the hooks' scripts, and what a manager's settings have them run.
func (h Hooks) commands() (all []run.Check) {
	for _, file := range h.files {
		script, _ := os.ReadFile(file) // running it reports that
		all = append(all, run.Check{Command: string(script)})
	}
	for _, name := range managerFiles {
		settings, _ := os.ReadFile(filepath.Join(h.checkout, name))
		for _, found := range command().FindAllSubmatch(settings, -1) {
			all = append(all, run.Check{Command: string(found[1])})
		}
	}
	return all
}

// withManagerKeys is a package.json with the hook managers' settings of an older one.
func withManagerKeys(old, now string) (_ string, changed bool) {
	var was, is map[string]json.RawMessage
	_ = json.Unmarshal([]byte(strings.TrimPrefix(old, "\ufeff")), &was) // then it had none
	if json.Unmarshal([]byte(strings.TrimPrefix(now, "\ufeff")), &is) != nil || is == nil {
		return "", false
	}
	for _, key := range managerKeys {
		if bytes.Equal(was[key], is[key]) {
			continue
		}
		if changed, is[key] = true, was[key]; was[key] == nil {
			delete(is, key)
		}
	}
	text, _ := json.MarshalIndent(is, "", "  ") // it was JSON
	return string(text) + "\n", changed
}
