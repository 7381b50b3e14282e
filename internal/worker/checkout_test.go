package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/dsh"
)

func TestOnlyPathsIntoTheCheckoutAreReplaced(t *testing.T) {
	user := resolve(t.TempDir())
	dir := filepath.Join(user, "app")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(dir, filepath.Join(user, "link")); err != nil {
		t.Fatal(err)
	}
	p := Place{Launch: dsh.Launch{Env: dsh.Env{"HOME": user}}, Worktree: &Worktree{Root: "/w", Checkout: dir, GitDir: dir + "/.git"}}
	for text, want := range map[string]string{
		`cd @/app && make -C "@/app/a b"`:           `cd /w && make -C "/w/a b"`,
		`cat ~/app/a $HOME/app/b "${HOME}/link/c"`:  `cat /w/a /w/b "/w/c"`,
		`P=/usr:@/app/src:@/app cc -I@/app/include`: `P=/usr:/w/src:/w cc -I/w/include`,
		`sqlite:///@/app/db file://@/app/x`:         `sqlite:////w/db file:///w/x`,
		`@/app2 @/app/../other @/app/.git/HEAD`:     "",
		`.@/app $X@/app "$X"@/app http:/@/app`:      "",
	} {
		if text = strings.ReplaceAll(text, "@", user); want == "" {
			want = text
		}
		if got := p.checkout().replace(text, func(string) bool { return true }); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
