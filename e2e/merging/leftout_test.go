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

// makeKey is a shell function that writes what looks like a private key.
const makeKey = `key() { printf -- '-----BEGIN %s KEY-----\n%064d\n' PRIVATE 0 >$1; }
`

func leftOut(e run.Envelope) string {
	var lines []string
	for _, left := range e.LeftOut {
		lines = append(lines, left.Reason+": "+strings.Join(left.Paths, " "))
	}
	return strings.Join(lines, "\n")
}

func TestSecretsDependenciesDumpsAndLinksStayOutUntilConfirmed(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash(makeKey + fmt.Sprintf(`echo work >work; echo A=1 | tee .env .env.local >.env.example; key deploy
		echo %s%s >notes; mkdir -p node_modules/a/empty web py/bin src/__pycache__; touch node_modules/a/index.js py/pyvenv.cfg py/bin/x src/__pycache__/a.pyc
		ln -s ../node_modules web/node_modules; truncate -s 26M dump.sql; ln -s $PWD/work absolute; ln -s ../x out; ln -s ../work web/inside`,
		rig.Key[:5]+"''", rig.Key[5:])))
	r.Spawn("--worktree", "--label", "w", w.Brief)
	turn := w.Next()
	rig.Lacks(t, r.Troupe("diff", "w").Prints("3 files changed").Stdout, rig.Key)
	turn.Reply(scripted.Say("Done."))
	dir := worktreeOf(r, "w")
	r.Troupe("wait", "w").Exits(0).Prints("changed: .env.example, web/inside, work\n",
		"left out: .env, .env.local, deploy (may hold a secret; kept in "+dir.Dir+"; to merge one, resume the run with the line `confirmed: PATH`)")
	rig.Equal(t, "left out", leftOut(r.Outcome("w")), `a link that is absolute, or leads out of the repository: absolute out
dependencies or a cache: node_modules/ py/ src/__pycache__/ web/node_modules
holds your provider key: notes
may hold a secret: .env .env.local deploy
over 25 MiB, and not in LFS: dump.sql`)
	rig.Lacks(t, r.Git("cat-file", "--batch-all-objects", "--batch"), rig.Key, "PRIVATE KEY")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main"), ".env.example README.md web/inside work")
	r.Troupe("gc").Prints("kept w", "no commit has its .env")

	r.Spawn("--resume", "w", "I want this one.\r\nconfirmed: ./.env.local\r\n")
	w.Next().Reply(scripted.Say("And these.\nconfirmed: .\nconfirmed: `py/`"))
	r.Troupe("wait", "w").Exits(0).Prints("changed: .env.local, py/bin/x, py/pyvenv.cfg\n", "left out: .env, deploy (",
		"note: committed all the same: .env.local (may hold a secret)", "note: committed all the same: py/ (dependencies")
	rig.Equal(t, "the kept secret", dir.Read(".env"), "A=1\n")
}

func TestAWorkerWhoseCheckNeedsALeftOutFileIsToldAndCanConfirmIt(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash("echo A=1 >.env.test; echo >work"), scripted.Say("Done."), scripted.Say("confirmed: .env.test"))
	r.Troupe("run", "--check", "grep -q A .env.test", w.Brief).Exits(0).Prints("changed: .env.test, work\n", "check passed")
	rig.Contains(t, w.Last().Since(), ".env.test, which troupe left out")
}

func TestWorkThatComesInDoesNotOverwriteAFileThatWasLeftOut(t *testing.T) {
	r := rig.Shared(t)
	w := does(r, "echo mine >.env; ln -s /nowhere data", "true")
	r.Troupe("run", "--worktree", "--label", "w", w.Brief).Exits(0).Prints("changed: nothing", "left out: .env")
	sh(r, "echo theirs >.env; mkdir data; touch data/x; git add -A; git commit -qm x")
	r.Troupe("run", "--resume", "w", "go on").Exits(0).Prints("changed: nothing\nignored: .troupe-kept/.env, ", ".troupe-kept/data", "note: moved .env, data ")
	tree := worktreeOf(r, "w")
	rig.Equal(t, "both files", tree.Read(".env")+tree.Read(".troupe-kept/.env"), "theirs\nmine\n")
}

func TestWhatIsTrackedMovedOrATestsDataMerges(t *testing.T) {
	r := rig.Shared(t)
	r.Git("lfs", "install", "--local")
	r.Git("lfs", "track", "*.bin")
	sh(r, makeKey+`mkdir -p vendor old/node_modules; echo 1 >.env; echo 2 >vendor/modules.txt; echo 3 >old/node_modules/a; key a.pem; echo 4 >prod.env
		git add -A; git commit -qm x`)
	envelope := merged(r, "w", makeKey+`echo more >>.env; echo >vendor/new.go; mv old new; mv a.pem b.pem; truncate -s 26M model.bin
		mkdir -p conf testdata/node_modules; mv prod.env conf; echo 5 >>conf/prod.env; key testdata/key.pem; touch testdata/.env testdata/node_modules/x`)
	rig.Equal(t, "left out", leftOut(envelope), "")
	rig.Equal(t, "the files", filesOn(r, envelope.Merge.Commit), ".env .gitattributes README.md b.pem conf/prod.env model.bin new/node_modules/a "+
		"testdata/.env testdata/key.pem testdata/node_modules/x vendor/modules.txt vendor/new.go")
	rig.Equal(t, "deleted", envelope.Deleted.String(), "a.pem, old/node_modules/a, prod.env")
	r.Troupe("wait", "w").Prints("changed: .env, a.pem (deleted), b.pem, ", "prod.env (deleted) and 4 more\n")
}

func TestWhatGitWillNotTakeIsNamedAndCostsNothingElse(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "setup: mkdir -p scratch\n")
	sh(r, `printf 'build/\n*.sock\n' >.gitignore; echo '*.ps1 working-tree-encoding=UTF-16' >.gitattributes; mkdir emptied; touch piped emptied/x
		git add -A; git commit -qm x`)
	envelope := merged(r, "w", `echo >work; echo >readme.md; mkdir .GIT a 'b' build logs; touch .GIT/x a/.git b/ok; git init -q 'git~1'; touch 'git~1/x'
		ln -s work .gitmodules; rm piped emptied/x; mkfifo piped b/fifo; echo text >bad.ps1`)
	rig.Equal(t, "changed", envelope.Changes(), "b/ok, emptied/x (deleted), readme.md, work")
	rig.Equal(t, "left out", leftOut(envelope), `git takes no empty directory: logs/
git takes no pipe, socket or device: b/fifo piped
git takes no such path: .GIT/x .gitmodules a/.git git~1/
not in the encoding that .gitattributes gives it: bad.ps1`)
	merged(r, "empty", "mkdir unused; echo >other")
	r.Troupe("land").Exits(0)
	r.Troupe("gc").Prints("kept w", "no commit has its .GIT/x")
	rig.Equal(t, "a worktree with only an empty directory left", worktreeOf(r, "empty").Exists("."), false)

	// Root can read anything.
	envelope = merged(r, "locked", "echo >open; echo >shut; mkdir closed; echo >closed/x; chmod 0 shut closed")
	t.Cleanup(func() { _ = os.Chmod(worktreeOf(r, "locked").Path("closed"), 0o700) })
	want := "open | unreadable: closed shut"
	if os.Geteuid() == 0 {
		want = "closed/x, open, shut | "
	}
	rig.Equal(t, "changed and left out", envelope.Changes()+" | "+leftOut(envelope), want)
}

func TestAWorkersDiffIsItsNetChange(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	turn := func(command string, flags ...string) rig.Turn {
		r.Spawn(append(flags, w.Brief)...)
		w.Next().Reply(scripted.Bash(command))
		return w.Next()
	}
	finish := func(turn rig.Turn) {
		turn.Reply(scripted.Say("Done."))
		r.Troupe("wait", "w").Exits(0)
	}
	finish(turn("echo draft >a; echo >temporary", "--worktree", "--label", "w"))
	merged(r, "other", "echo theirs >b; echo >unrelated")
	finish(turn("echo final >a; rm temporary; echo mine >>b", "--resume", "w"))
	live := turn("echo more >>a", "--resume", "w")
	rig.Lacks(t, r.Troupe("diff", "w").Prints("2 files changed:\n  a (+2 -0)\n  b (+1 -0)\n", "+final\n+more").Stdout, "draft", "temporary", "unrelated")
	finish(live)

	merged(r, "between", "echo rewritten >a")
	finish(turn("echo last >a", "--resume", "w"))
	r.Troupe("diff", "w").Prints("2 files changed:\n  a (+3 -1)\n  b (+1 -0)\n", "-rewritten\n+last")
}

// The two files are as `git worktree repair` writes them with worktree.useRelativePaths, which git 2.48 added.
func TestAWorktreeGoesOnWithRelativePaths(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash("echo >work"))
	r.Spawn("--worktree", "--label", "w", w.Brief)
	turn, tree := w.Next(), worktreeOf(r, "w")
	admin := tree.Git("rev-parse", "--absolute-git-dir")
	relative := func(from, to string) string {
		path, err := filepath.Rel(from, to)
		rig.Must(t, err)
		return path + "\n"
	}
	r.Write(admin+"/gitdir", relative(admin, tree.Path(".git")))
	tree.Write(".git", "gitdir: "+relative(tree.Dir, admin))
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "w").Exits(0).Prints("changed: work\nmerged: ")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", filesOn(r, "main"), "README.md work")
}
