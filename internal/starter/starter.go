// Package starter drafts a project's .troupe.yaml from the files at its root.
package starter

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Draft is the settings that fit a project.
type Draft struct {
	// Kinds are the languages found.
	Kinds        []string
	Setup, Check string
	// Hooks are the commit hooks that the checkout has.
	Hooks []string
}

// commands are one language's share of a draft. Either may be empty.
type commands struct{ setup, check string }

// root is a project's directory.
type root string

func (r root) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(filepath.Join(string(r), name))
		return err == nil && info.Mode().IsRegular()
	})
}

// read is a file's text, which is empty if there is no such file.
func (r root) read(name string) string {
	if !r.has(name) {
		return ""
	}
	text, _ := os.ReadFile(filepath.Join(string(r), name))
	return strings.TrimPrefix(string(text), "\ufeff")
}

// For looks at the project in dir. Of what the project's files say, only plain names of features get into a command.
func For(dir string) (Draft, error) {
	d := Draft{Hooks: hooksOf(dir)}
	for _, kind := range kinds {
		if !root(dir).has(kind.marks...) {
			continue
		}
		found, err := kind.commands(root(dir))
		if err != nil {
			return Draft{}, err
		}
		d.Kinds = append(d.Kinds, kind.name)
		d.Setup, d.Check = then(d.Setup, found.setup), then(d.Check, found.check)
	}
	return d, nil
}

func then(commands ...string) string {
	return strings.Join(slices.DeleteFunc(commands, func(command string) bool { return command == "" }), " && ")
}

// YAML is the file's text.
func (d Draft) YAML() string {
	setting := func(key, value, example string) string {
		if value == "" {
			return "# " + key + ": " + example
		}
		return key + ": " + strconv.Quote(value)
	}
	hooks := "# hooks: true"
	if len(d.Hooks) > 0 {
		hooks = "hooks: true"
	}
	return fmt.Sprintf(`# troupe's settings for this project. Commit this file; your own go in ~/.troupe/config.yaml.

# Must pass, at the repository's root, before a worker's change is merged.
# With a check, each worker gets a worktree of its own.
%s

# Prepares each new worktree.
%s

# Makes your pre-commit and commit-msg hooks part of the check, in the sandbox.
%s

# Files that git ignores and the check needs, to copy into each worktree.
# copy: [.env]

# The most that a setup, a check or one command of a worker may take.
# checkTimeout: 30m

# Tries that a worker gets at a conflict or a red check.
# repairs: 2

# With manual, a directing model only names the branch, and you land it.
# land: auto

# The workers' model; "troupe models" lists the choices.
# model: deepseek-official/deepseek-v4-pro:high
`, setting("check", d.Check, "make test"), setting("setup", d.Setup, "make deps"), hooks)
}
