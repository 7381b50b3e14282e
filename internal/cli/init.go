package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/config"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/starter"
)

func newInitCmd(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a .troupe.yaml with the check and setup that fit this project",
		Long: "Write a commented .troupe.yaml at the project's root, with the check and setup that fit a Go, Node, Rust,\n" +
			"Python, Maven or Gradle project. It runs neither, and never replaces a file.",
		Example: "  troupe init\n  troupe init --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.init(dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the file instead of writing it")
	return cmd
}

func (a *app) init(dryRun bool) error {
	dir, err := home.Canonical(".")
	if err != nil {
		return run.Errorf(run.InvalidRequest, "the current directory is not usable (%v); change to your project", err)
	}
	project := home.Project(dir)
	draft, err := starter.For(project)
	if err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	if dryRun {
		a.print(strings.TrimSpace(draft.YAML()))
		return nil
	}
	path := filepath.Join(project, config.ProjectFile)
	if _, err := os.Lstat(filepath.Join(project, ".git")); err != nil {
		return run.Errorf(run.InvalidRequest, "%s is not in a git repository, which checks need; run `git init` and commit first", dir)
	}
	switch err := create(path, draft.YAML()); {
	case errors.Is(err, fs.ErrExist):
		return run.Errorf(run.InvalidRequest, "%s exists; edit it, or compare it with `troupe init --dry-run`", path)
	case err != nil:
		return run.Errorf(run.InvalidRequest, "%v; check that you may write there, and that the disk has space", err)
	}
	a.print("wrote " + path)
	if draft.Setup != "" {
		a.print("setup: " + draft.Setup)
	}
	if len(draft.Hooks) > 0 {
		a.print("hooks: " + strings.Join(draft.Hooks, ", "))
	}
	if draft.Check == "" {
		a.progress("found no tests at the project's root; set `check` in that file to the command that runs yours")
		return nil
	}
	a.print("check: " + draft.Check)
	a.progress("this is a guess for %s: see that the check passes, then commit the file", strings.Join(draft.Kinds, " and "))
	return nil
}

func create(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
