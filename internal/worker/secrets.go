package worker

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/secrets"
)

// Secrets are those that a run in a project may meet before it has a place.
func Secrets(salt string, launch dsh.Launch, cfg config.Config, project string) *secrets.Set {
	env := launch.Environment()
	set := secrets.NewSet(salt, launch.ProviderKeys(), env)
	// `setup` reads git's logins, and every command what the user has opened.
	opened := slices.DeleteFunc(secrets.Stores(env), func(store string) bool { return !within(cfg.Readable, store) })
	readable := slices.DeleteFunc(slices.Clone(cfg.Readable), func(path string) bool { return path == env["HOME"] })
	// What is writable is readable, but a store below it stays hidden.
	writable := slices.DeleteFunc(slices.Clone(cfg.Writable), func(path string) bool {
		return !within(slices.Concat(secrets.Stores(env), secrets.DSHHomes(env)), path)
	})
	watchStores(set, slices.Concat(secrets.GitLogins(env), opened, readable, writable))
	if project != "" {
		set.WatchFiles(filepath.Join(project, ".git", "config"))
		set.WatchTree(project, copied(cfg.Copy))
	}
	return set
}

// watchStores also takes the directories in which AWS keeps the tokens of its sessions.
func watchStores(set *secrets.Set, stores []string) {
	for _, path := range stores {
		if set.WatchFiles(path); filepath.Base(path) == ".aws" {
			set.WatchFiles(filepath.Join(path, "sso", "cache"), filepath.Join(path, "cli", "cache"))
		}
	}
}

// builtFiles are the extensions of what a wide glob of `copy` brings by the thousand.
var builtFiles = []string{".js", ".mjs", ".cjs", ".ts", ".map", ".css", ".html", ".svg", ".png", ".jpg", ".o", ".class", ".go"}

// copied picks the files that `copy` names, and those at the top of a directory that it names.
func copied(globs []string) func(path string) bool {
	return func(path string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool {
			if glob = filepath.Clean(glob); glob == path {
				return true
			}
			return !slices.Contains(builtFiles, filepath.Ext(path)) && (doublestar.MatchUnvalidated(glob, path) || glob == filepath.Dir(path))
		})
	}
}

// tracked returns those of texts that the project's tracked files have. Without git's answer there are none, and so all are masked.
func (p Place) tracked(texts []string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	found, _ := git.New(p.Launch.Env.LookPath("git", "/"), p.Launch.Env.List(), nil).TrackedTexts(ctx, p.root(), texts)
	return found
}

// watchSecrets adds the files of the place itself.
func (p Place) watchSecrets(ownStores []string) {
	if p.Worktree != nil {
		p.Secrets.WatchFiles(filepath.Join(p.Worktree.GitDir, "config"))
	}
	watchStores(p.Secrets, ownStores)
	p.Secrets.WatchTree(p.root(), copied(p.Config.Copy))
}
