package bench

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// zodProject is a project whose check needs what `npm ci` installs, and takes no time.
func zodProject(b *testing.B) *rig.Rig {
	return repository{name: "Zod 3", setup: "npm ci", check: "test -x node_modules/.bin/vitest"}.checkOut(b, fetchZod(b))
}

func readyWithInstall(b *testing.B, t *table) {
	r, files := zodProject(b), 1000*taskCount(b, 20)
	commitFiles(r, files)
	m := newModel(r)
	spawn := func() time.Duration { return m.troupeJob().spawn }
	ready := interleave(1, taskCount(b, 5),
		func() time.Duration {
			syscall.Sync() // or one would wait for the disk to take the other's files
			return spawn()
		},
		spawn,
		func() time.Duration {
			time.Sleep(5 * time.Second) // troupe makes its spares meanwhile, which must not slow its peer
			syscall.Sync()
			dir := fmt.Sprintf("%s/worktree%d", r.Home, time.Now().UnixNano())
			return timeOf(func() {
				r.Git("worktree", "add", "-q", dir)
				runToEnd(r.In(dir), "npm ci")
			})
		})
	const peer = "`git worktree add` and `npm ci`"
	t.compare(fmt.Sprintf("`troupe run` to the first model request, with %d files and `npm ci`", files), ready[0], peer, ready[2], ratioAtMost(0.1))
	t.compare("The same straight after another run", ready[1], peer, ready[2], target{})
}

// callsOf puts a script before a program on PATH, and counts the calls with a text among their arguments: the workers', and the checks'.
func callsOf(r *rig.Rig, program, text string) (_ *rig.Rig, count func() (workers, checks int)) {
	log, err := os.CreateTemp("/tmp", "troupe-calls")
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = log.Close(); _ = os.Remove(log.Name()) })
	script := r.Write(filepath.Join(r.Home, "logged", program), fmt.Sprintf(
		"#!/bin/sh\ncase \"$*\" in *'%s'*) echo \"$XDG_CACHE_HOME\" >>%s;; esac\nPATH='%s' exec %s \"$@\"\n", text, log.Name(), r.Env["PATH"], program))
	rig.Must(r.T, os.Chmod(script, 0o700))
	return r.With("PATH", filepath.Dir(script)+":"+r.Env["PATH"]), func() (workers, checks int) {
		caches := r.Read(log.Name())
		return strings.Count(caches, "/workers/"), strings.Count(caches, "/checks-")
	}
}

// mergeInTurn has n workers each run a command and add a file, one after another, so that each has a check.
func mergeInTurn(r *rig.Rig, n int, command string) {
	for i := range n {
		w := r.Actor(scripted.Bash(fmt.Sprintf("%s && touch task%d", command, i)), scripted.Say(result()))
		r.Troupe("run", "--worktree", w.Brief).Exits(0).Prints("merged: ")
	}
}

func (t *table) once(measure string, count int) {
	t.add(measure, fmt.Sprint(count), "", "", "1", verdictOf(count == 1))
}

func installCounts(b *testing.B, t *table) {
	r, count := callsOf(zodProject(b), "npm", "ci")
	n := taskCount(b, 8)
	mergeInTurn(r, n, "node_modules/.bin/tsc --version")
	workers, checks := count()
	t.once(fmt.Sprintf("Runs of `npm ci` for %d workers", n), workers)
	t.once("The same for their checks", checks)
}

func crateBuilds(b *testing.B, t *table) {
	dir := b.TempDir()
	outputIn(b, dir, "cargo", "init", "--quiet", "--lib", "--name", "app", "--vcs", "none")
	outputIn(b, dir, "cargo", "add", "--quiet", "itoa@=1.0.15")
	r := repository{name: "a crate", setup: "cargo fetch", check: "cargo test --workspace"}.checkOut(b, dir)
	r.Write(".gitignore", "target\n")
	r.Commit("Ignore the build")
	r, count := callsOf(r, "rustc", "--crate-name itoa")
	r = r.With("RUSTC", filepath.Join(r.Home, "logged/rustc"), "CARGO_HTTP_CAINFO", os.Getenv("CARGO_HTTP_CAINFO"),
		"RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	n := taskCount(b, 8)
	mergeInTurn(r, n, "cargo test --workspace")
	workers, checks := count()
	t.once(fmt.Sprintf("Builds of a Rust dependency for %d workers", n), workers)
	t.once("The same for their checks", checks)
}

func idleDisk(b *testing.B, t *table) {
	r, n := rig.Own(b), taskCount(b, 64)
	r.Write(".gitignore", "node_modules\n")
	r.Write(".troupe.yaml", "setup: mkdir -p node_modules; head -c 10000000 /dev/urandom >node_modules/big\ncheck: test -s node_modules/big\n")
	r.Commit("Add a setup")
	for i := range n {
		r.Spawn(r.Actor(scripted.Write(fmt.Sprint("task", i), "x"), scripted.Say(result())).Brief)
	}
	runToEnd(r, "troupe wait --all")
	time.Sleep(5 * time.Second) // worktrees are trimmed in the background
	used := series{"MB", []float64{0}}
	for _, dir := range []string{"worktrees", "spares"} {
		_ = filepath.Walk(r.State(dir), func(_ string, info fs.FileInfo, err error) error { // there may be no spares
			if err == nil {
				used.samples[0] += float64(info.Size()) / 1e6
			}
			return nil
		})
	}
	const bound = 51 // four workers' trees and the queue's
	t.add(fmt.Sprintf("Disk for %d merged workers with 10 MB of dependencies each", n), used.String(), "", "", fmt.Sprint("≤ ", bound, " MB"), verdictOf(used.median() <= bound))
	r.Troupe("land").Exits(0)
	rig.Equal(b, "the tasks that landed", strings.Count(r.Git("ls-files"), "task"), n)
}
