//go:build slow

package merging

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
)

// large gives a project enough files for a spare checkout.
func large(r *rig.Rig) {
	sh(r, `mkdir many; for i in $(seq 1500); do echo $i >many/$i.txt; done; echo junk >.gitignore; git add -A; git commit -qm many`)
}

func TestASpareCheckoutHasExactlyTheCommit(t *testing.T) {
	r := rig.Own(t)
	large(r)
	merged(r, "first", "echo edited >many/1.txt; rm many/2.txt; echo >junk; chmod +x many/3.txt")
	sh(r, "git rm -q many/4.txt; mkdir many/4.txt; echo new >many/4.txt/a; git add -A; git commit -qm x")
	second := merged(r, "second", `git status --short --ignored >/tmp/$$; { cat /tmp/$$ many/1.txt many/4.txt/a; rm /tmp/$$; ls many/2.txt junk 2>/dev/null
		test -x many/3.txt && echo executable; } >seen; echo 6 >many/5.txt`)
	rig.Equal(t, "changed", second.Changed.String(), "many/5.txt, seen")
	rig.Equal(t, "seen", worktreeOf(r, "second").Read("seen"), "edited\nnew\nexecutable\n")
	rig.Equal(t, "worktrees that git knows, with the user's", len(strings.Split(r.Git("worktree", "list"), "\n")), 3)
	r.Troupe("land").Exits(0)
	r.Troupe("gc").Exits(0)
}

func TestASpareCheckoutIsUsedUnlessItsBytesWouldDiffer(t *testing.T) {
	r := rig.Own(t)
	large(r)
	merged(r, "first", "touch first")
	// awaitSpare returns a file of the spare checkout, once that is whole.
	awaitSpare := func() string {
		const script = `until [ -e "$0"/*/*/settings ]; do sleep 0.05; done; dirname "$0"/*/*/settings`
		return filepath.Join(strings.TrimSpace(r.Start(r.Command("bash", "-c", script, r.State("spares"))).Wait().Exits(0).Stdout), "files/many/9.txt")
	}
	spare, err := os.Stat(awaitSpare())
	rig.Must(t, err)
	merged(r, "second", "touch second")
	given, err := os.Stat(worktreeOf(r, "second").Path("many/9.txt"))
	rig.Must(t, err)
	rig.Equal(t, "the worker got the spare's file", os.SameFile(spare, given) && spare.ModTime().Equal(given.ModTime()), true)

	for _, c := range []struct{ label, change, want string }{
		{"setting", "git config core.autocrlf true", "9\r\n"},
		{"info", "echo '*.txt -text' >.git/info/attributes", "9\n"},
		{"unset", "rm .git/info/attributes; git config --unset core.autocrlf", "9\n"},
		{"attribute", "echo '*.txt eol=crlf' >many/.gitattributes; git add many/.gitattributes; git commit -qm x", "9\r\n"},
	} {
		awaitSpare()
		sh(r, c.change)
		merged(r, c.label, "touch "+c.label)
		rig.Equal(t, c.label, worktreeOf(r, c.label).Read("many/9.txt"), c.want)
	}

	torn := r.Write(awaitSpare(), "torn")
	killDaemon(r)
	merged(r, "after", "touch after")
	rig.Equal(t, "after a crash", worktreeOf(r, "after").Read("many/9.txt"), "9\r\n")
	r.Troupe("daemon", "stop").Exits(0)
	rig.Equal(t, "the crashed daemon's spare is left", r.Exists(torn), false)
}
