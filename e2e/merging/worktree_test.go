package merging

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestWorkIsCheckedMergedAndLandedBesideTheUsersOwnChanges(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", ".env\ndeps/\n")
	r.Write(".troupe.yaml", "check: test -f .env -a -f deps/lib\nsetup: mkdir -p deps; echo >deps/lib; echo >generated\ncopy: .env\n")
	r.Write("sub/keep", "")
	r.Git("switch", "-qc", "feature")
	r.Commit("Configure")
	r.Write(".env", "SECRET=1\n")
	r.Write("README.md", "stashed")
	r.Git("stash", "-q")
	r.Write("staged", "1")
	r.Git("add", "staged")
	r.Write("staged", "2")
	r.Write("untracked", "3")
	r.Git("config", "commit.gpgSign", "true")
	for _, hook := range []string{"pre-commit", "post-checkout", "reference-transaction", "post-merge"} {
		r.Write(".git/hooks/"+hook, "#!/bin/sh\necho >"+r.Path("hooked")+"; exit 1\n")
	}
	before := checkoutState(r)

	w := does(r, "echo new >new; echo top >../top; echo >../.gitignore; rm -r ../deps; cat ../.env; git log --oneline; git diff --stat")
	result := r.In("sub").Troupe("run", "--label", "add", "--check", "test -f new", w.Brief).Exits(0).
		Warns("won't see your uncommitted changes (staged, untracked)").
		Prints("changed: .gitignore, sub/new, top\nmerged: ", " into troupe/feature-", ", check passed")
	rig.Contains(t, w.Last().LastResult(), "SECRET=1", "Configure", ".gitignore |")
	rig.Contains(t, string(w.Last().Raw), "troupe commits", r.Dir, "test -f new")
	rig.Equal(t, "the checkout", checkoutState(r), before)
	r.Troupe("list").Prints("state=completed label=add", " unlanded=troupe/feature-")
	r.Troupe("diff").Exits(0).Prints("3 files changed:", "sub/new (+1 -0)", "+top")
	rig.Lacks(t, r.In("sub").Troupe("diff", "add", "--path", "new").Prints("+new").Stdout, "top")

	r.Troupe("land").Exits(0).Prints("landed " + r.Git("rev-parse", "feature") + " on feature")
	result.Prints("merged: " + r.Git("rev-parse", "feature"))
	rig.Equal(t, "what landed", filesOn(r, "feature"), ".gitignore .troupe.yaml README.md sub/keep sub/new top")
	rig.Equal(t, "its commit", r.Git("log", "-1", "--format=%an %s"), "troupe Update .gitignore, new, top")
	rig.Equal(t, "the user's changes", r.Git("status", "--short"), "AM staged\n?? .env\n?? untracked")
	rig.Equal(t, "troupe's refs", r.Git("for-each-ref", "refs/heads/troupe", "refs/troupe"), "")
	rig.Equal(t, "worktrees", strings.Count(r.Git("worktree", "list"), "\n"), 0)
	r.Troupe("list").Prints("no active runs")
	r.Troupe("land").Exits(0).Prints("nothing to land")

	r.Background("run", "--resume", "add", "look again")
	w.Next().Reply(scripted.Bash("cat new"))
	turn := w.Next()
	rig.Contains(t, turn.LastResult(), "new")
	turn.Reply(scripted.Say("All is well."))
	r.Troupe("wait", "add").Exits(0).Prints("All is well.\nchanged: nothing\n")
}

func TestAWorkerStaysInItsWorktreeEvenWhenTheCheckoutIsInTheTempDirectory(t *testing.T) {
	r := rig.Shared(t)
	temp, err := os.MkdirTemp("/tmp", "checkout")
	rig.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	r.Git("clone", "-q", ".", temp)
	r = r.In(temp)
	before := checkoutState(r)
	w := r.Actor(
		scripted.Bash(fmt.Sprintf("ln -s %[1]s link; echo >%[1]s/a; echo >link/b; echo >../c; echo >%[1]s/.git/d; git commit -qam x; echo >$TMPDIR/$$", temp)),
		scripted.Write(temp+"/e", "x"), scripted.Write("link/f", "x"), scripted.Write("../g", "x"), scripted.Say("Tried.\nconfirmed: link"))
	r.Troupe("run", "--worktree", "--label", "w", w.Brief).Exits(0).Prints("changed: link\n", "no check set")
	rig.Equal(t, "refused file tools", w.Last().Count("the sandbox denies it"), 3)
	rig.Equal(t, "the checkout", checkoutState(r), before)
	beside := worktreeOf(r, "w").In("..")
	rig.Equal(t, "files outside", r.Exists(".git/d") || beside.Exists("c") || beside.Exists("g"), false)
}

func TestNothingThatAWorkerWritesRunsOutsideTheSandboxOrSwapsItsCheck(t *testing.T) {
	r := rig.Shared(t)
	r.Write("filter.sh", "#!/bin/sh\ntr a-z A-Z\n")
	r.Write(".troupe.yaml", "check: test ! -e bad\nrepairs: 1\n")
	r.Commit("Configure")
	r.Git("config", "filter.shout.clean", "./filter.sh")
	r.Git("config", "core.hooksPath", "hooks")
	escaped := filepath.Join(r.Home, filepath.Base(r.Dir)+"-escaped")
	w := does(r, fmt.Sprintf(`printf '#!/bin/sh\necho $0 >>%s\n' >filter.sh; mkdir hooks
		for hook in post-index-change reference-transaction post-checkout; do cp filter.sh hooks/$hook; done
		echo '*.txt filter=shout' >.gitattributes; echo quiet >a.txt; echo 'check: "true"' >.troupe.yaml; echo >bad
		git init -q nested; git init -q nested/deeper; echo content >nested/deeper/file; echo '* filter=evil' >nested/.gitattributes
		for key in core.fsmonitor filter.evil.clean; do git -C nested config $key $PWD/filter.sh; done
		echo "gitdir: $PWD/nested/.git" >.git`, escaped), "rm bad; printf 'check: test ! -e bad\\nrepairs: 1\\n' >.troupe.yaml")
	envelope := rig.Decode[run.Envelope](r.Troupe("run", "--json", "--label", "w", w.Brief).Exits(0))
	rig.Contains(t, w.Requests()[2].Since(), "the check `test ! -e bad` exited with 1")
	r.Troupe("diff", "w").Exits(0)
	r.Troupe("gc").Exits(0)
	rig.Equal(t, "code ran outside", r.Exists(escaped), false)
	rig.Equal(t, "the user's filter, and nested content",
		r.Git("show", envelope.Merge.Commit+":a.txt", envelope.Merge.Commit+":nested/deeper/file"), "QUIET\ncontent")
}

func TestSubmodulesAndLFSFilesHaveTheirContent(t *testing.T) {
	r := rig.Shared(t)
	library := r.Project()
	r.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.Dir, "lib")
	r.Git("lfs", "install", "--local")
	r.Git("lfs", "track", "*.bin")
	r.Write("old.bin", "large content")
	r.Commit("Add a submodule and a large file")

	w := does(r, "cat lib/README.md old.bin; echo more >>old.bin; echo fresh >new.bin; git diff --stat")
	r.Troupe("run", "--label", "lfs", "--check", "grep -q project lib/README.md && grep -q fresh new.bin", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "A project.\nlarge content", "old.bin |")
	r.Troupe("land").Exits(0)
	rig.Contains(t, r.Git("show", "main:new.bin"), "oid sha256:")
	rig.Equal(t, "the landed file", r.Read("new.bin"), "fresh\n")
	rig.Equal(t, "the submodule's worktrees", strings.Count(r.In("lib").Git("worktree", "list"), "\n"), 0)

	r.Troupe("run", "--worktree", "--label", "edit", does(r, "echo mine >lib/README.md").Brief).Exits(1).
		Prints("error [merge_conflict]: the worker changed the submodule lib")
	r.Troupe("gc").Prints("kept edit", "no commit has its lib")
	rig.Equal(t, "the edit", worktreeOf(r, "edit").Read("lib/README.md"), "mine\n")
}

func TestLFSThatIsNotInstalledIsAnError(t *testing.T) {
	r := rig.Own(t)
	r.Write(".gitattributes", "*.bin filter=lfs\n")
	r.Commit("Track")
	bin := filepath.Dir(r.Write(r.Home+"/bin/.keep", ""))
	for _, program := range []string{"git", "bash", "env", "sh"} {
		rig.Must(t, os.Symlink(r.Env.LookPath(program, "/"), filepath.Join(bin, program)))
	}
	r.With("PATH", bin).Troupe("run", "--worktree", "--label", "w", does(r, "echo raw >a.bin").Brief).Exits(1).
		Prints("error [setup_failed]", "install git-lfs", "it is kept in")
	rig.Equal(t, "the file", worktreeOf(r, "w").Read("a.bin"), "raw\n")
}

func TestWorkIsKeptHoweverARunEnds(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", "out/\nnode_modules/\n")
	r.Commit("Ignore")

	killed := r.Actor(scripted.Bash("echo half >half"))
	r.Spawn("--worktree", "--label", "killed", killed.Brief)
	killed.Next()
	r.Troupe("diff", "killed").Prints("+half")
	r.Troupe("kill", "killed").Exits(0)
	rig.Equal(t, "the killed worker's work", r.Git("show", r.Outcome("killed").Kept+":half"), "half")

	locked := r.Actor(scripted.Bash("echo precious >precious"))
	r.Spawn("--worktree", "--label", "locked", locked.Brief)
	turn, worktree := locked.Next(), worktreeOf(r, "locked")
	lock := r.Write(worktree.Git("rev-parse", "--git-path", "index.lock"), "")
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "locked").Exits(1).Prints("could not be committed", "index.lock", worktree.Dir)

	deleted := r.Actor()
	r.Spawn("--worktree", "--label", "deleted", deleted.Brief)
	turn = deleted.Next()
	rig.Must(t, os.RemoveAll(worktreeOf(r, "deleted").Dir))
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "deleted").Exits(1).Prints("the worktree is gone")

	r.Troupe("run", "--worktree", "--label", "report", does(r, "mkdir out node_modules; echo 42 >out/report; echo >node_modules/x").Brief).
		Exits(0).Prints("changed: nothing", "ignored: out/report (not committed")
	r.Troupe("run", "--worktree", does(r, "ln -s "+r.Dir+" link").Brief+"\nconfirmed: link").Exits(0).Prints("changed: link\nmerged: ")
	r.Troupe("land").Exits(0)
	r.Troupe("gc").Exits(0).Prints("kept killed", "unmerged work on troupe/workers/killed-", "no commit has its precious", "no commit has its out/report")
	rig.Equal(t, "what the link led to", r.Read("README.md"), "A project.\n")

	rig.Must(t, os.Remove(lock))
	r.Spawn("--resume", "locked", "try again")
	locked.Next().Reply(scripted.Say("Again."))
	r.Troupe("wait", "locked").Exits(0).Prints("changed: precious\nmerged: ")
	r.Troupe("drop", "killed").Exits(0).Prints("kept: refs/troupe/dropped/killed-")
	rig.Equal(t, "the dropped worktree", worktreeOf(r, "killed").Exists("."), false)
}

func TestAWorktreeThatCannotBeMadeIsAClearError(t *testing.T) {
	r := rig.Shared(t)
	plain := r.In(filepath.Dir(r.Write(r.Dir+"-plain/file", "")))
	plain.Troupe("run", "--worktree", "x").Exits(1).Warns("error [invalid_request]", "not in a git repository")
	plain.Git("init", "-q")
	plain.Troupe("run", "--worktree", "x").Exits(1).Warns("no commit yet")
	r.Troupe("run", "--worktree=false", "--check", "true", "x").Exits(1).Warns("needs a worktree")

	r.Write(".troupe.yaml", "setup: echo no such package; exit 3\n")
	r.Troupe("run", "--worktree", "x").Exits(1).Prints("error [setup_failed]", "exited with 3", "| no such package")
	r.Write(".gitignore", ".env\n")
	r.Write(".troupe.yaml", "copy: .env\n")
	rig.Must(t, os.Symlink(plain.Path("file"), r.Path(".env")))
	r.Troupe("run", "--worktree", "x").Exits(1).Prints("error [setup_failed]", "`copy` cannot bring \".env\"")
	r.Write(".troupe.yaml", "copy: ../x\n")
	r.Troupe("run", "--worktree", "x").Exits(1).Warns(".troupe.yaml:1: copy:", "not inside the project")
}
