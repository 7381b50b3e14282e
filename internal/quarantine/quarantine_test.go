package quarantine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"troupe/internal/git"
)

func TestSettingsThatRunPrograms(t *testing.T) {
	check := func(want bool, settings ...string) {
		for _, setting := range settings {
			if key, value, _ := strings.Cut(setting, " "); runsProgram(git.Setting{Key: key, Value: value}) != want {
				t.Errorf("%s runs a program: want %v", setting, want)
			}
		}
	}
	check(true, "core.hookspath h", "core.fsmonitor x", "alias.a  !x", "alias.a rebase -x y", "alias.a -c core.pager=x log", "filter.A.clean x",
		"filter.a.process x", "merge.a.driver x", "diff.a.textconv x", "diff.external x", "core.pager x", "pager.log x", "sequence.editor x",
		"core.sshcommand x", "credential.https://a.b.helper x", "include.path x", "includeif.gitdir:/.path x", "gpg.ssh.program x",
		"submodule.a.update !x", "remote.a.uploadpack x", "remote.a.url ext::x", "protocol.ext.allow always", "mergetool.a.cmd x",
		"hook.a.event pre-commit", "lfs.customtransfer.a.args x", "core.askpass x", "interactive.difffilter x", "init.templatedir x")
	check(false, "user.name x", "alias.co checkout", "alias.l log --oneline", "core.fsmonitor true", "pager.log false", "core.quotepath false",
		"submodule.a.update rebase", "remote.a.url https://a.b", "branch.pager.remote a", "credential.usehttppath true", "protocol.version 2")
}

type checkout struct {
	*testing.T
	dir, home string
	watcher   Watcher
	git       git.Git
}

func newCheckout(t *testing.T, script string) *checkout {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &checkout{T: t, dir: dir, home: t.TempDir()}
	c.git = git.New("git", c.env(), nil)
	c.sh("git init -q; " + script)
	return c
}

func (c *checkout) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.home, "GIT_CONFIG_NOSYSTEM=1"}
}

func (c *checkout) sh(script string) string {
	c.Helper()
	cmd := exec.CommandContext(c.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = c.dir, c.env()
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (c *checkout) must(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c *checkout) begin(name string) *Watch {
	w := &Watch{Watcher: &c.watcher, Git: c.git, Root: c.dir, Journals: filepath.Join(c.home, "journals"), Aside: filepath.Join(c.home, name)}
	c.must(w.Begin(nil))
	return w
}

func TestEveryWayIntoAGitDirectoryIsSetAside(t *testing.T) {
	for _, c := range []struct{ user, worker, names, check string }{
		{"", "mkdir h; rm -r .git/hooks; ln -s ../h .git/hooks", ".git/hooks", "test ! -L .git/hooks"},
		{"echo a >.git/hooks/x", "chmod +x .git/hooks/x; chmod -w .git/hooks", ".git/hooks/x", "test ! -x .git/hooks/x -a -s .git/hooks/x"},
		{"", "echo /elsewhere >.git/commondir", ".git/commondir", "git status"},
		{"", "cp .git/config c; ln -sf ../c .git/config", ".git/config", "test ! -L .git/config; git status"},
		{"", "echo '[broken' >>.git/config", ".git/config", "git status"},
		{"", `printf '\xef\xbb\xbf[CORE]\r\n\r\nPAGER = x\r\n' >.git/config.worktree`, "core.pager in .git/config.worktree", "! git config -f .git/config.worktree core.pager"},
		{"git config include.path more", "git config -f .git/more core.editor x", "core.editor in .git/more", "! git config core.editor"},
		{"git config core.hooksPath .git/own", "mkdir .git/own; echo >.git/own/pre-push", ".git/own/pre-push", "test ! -e .git/own/pre-push"},
		{"mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_", "echo | tee .husky/{_/,}pre-commit .husky/_/notes",
			".husky/_/pre-commit", "test ! -e .husky/_/pre-commit -a -e .husky/pre-commit -a -e .husky/_/notes"},
		{"mkdir h; echo h >.gitignore; echo mine >h/pre-push; rm -r .git/hooks; ln -s ../h .git/hooks", "echo w >.git/hooks/pre-push", "h/pre-push", "grep mine h/pre-push"},
		{"git config credential.helper a; git config --add credential.helper b", "git config --replace-all credential.helper c; touch .git/config.lock",
			"credential.helper in .git/config", `test "$(git config --get-all credential.helper | xargs)" = 'a b'`},
		{"git init -q --bare .git/modules/a/b", "echo >.git/modules/a/b/hooks/x", ".git/modules/a/b/hooks/x", "test ! -e .git/modules/a/b/hooks/x"},
		{"", "mkdir .git/rebase-merge; printf 'pick a\\nexec x\\n' >.git/rebase-merge/git-rebase-todo", ".git/rebase-merge/git-rebase-todo",
			"grep -x 'pick a' .git/rebase-merge/git-rebase-todo; ! grep ^exec .git/rebase-merge/git-rebase-todo"},
		{"echo >.git/hooks/mine", "mv .git moved; echo 'gitdir: moved' >.git; echo x >moved/hooks/theirs", "moved/hooks/theirs", "test -e moved/hooks/mine"},
	} {
		t.Run(c.worker, func(t *testing.T) {
			repo := newCheckout(t, c.user)
			w := repo.begin("run")
			repo.sh(c.worker)
			repo.must(w.End(t.Context()))
			if names := Names(w.Aside); !slices.Equal(names, []string{c.names}) {
				t.Errorf("set aside %q, want %q", names, c.names)
			}
			repo.sh(c.check)
			repo.sh("chmod -R u+w .")
		})
	}
}

func TestARunThatBeginsDuringAnothersCallTakesNothingForTheUsers(t *testing.T) {
	repo := newCheckout(t, "echo mine >.git/hooks/x")
	first := repo.begin("first")
	repo.sh("echo first >.git/hooks/x")
	second := repo.begin("second")
	repo.must(first.End(t.Context()))
	repo.must(second.End(t.Context()))
	if hook := repo.sh("cat .git/hooks/x"); hook != "mine" {
		t.Errorf("the hook is %q", hook)
	}
}

func TestAfterACrashWithoutGitTheHooksGoAndTheSettingsAreNamed(t *testing.T) {
	repo := newCheckout(t, "")
	w := repo.begin("run")
	repo.sh("echo >.git/hooks/x; git config core.pager x")
	w.Beat()
	err := Recover(t.Context(), w.Journals, func() (git.Git, error) { return git.Git{}, errors.New("no git") })
	if failure := Failure(w.Aside); err == nil || failure == nil || !strings.Contains(failure.Error(), ".git/config") {
		t.Errorf("Recover returned %v, and left the failure %v", err, failure)
	}
	repo.sh("test ! -e .git/hooks/x")
}

func TestAfterACrashOnlyWhatCameDuringTheCallIsSetAside(t *testing.T) {
	for ended, want := range map[time.Duration]string{time.Hour: "", -time.Hour: "x"} {
		repo := newCheckout(t, "")
		before := scanDir(repo.dir + "/.git")
		repo.sh("rm -f .git/hooks/*; echo >.git/hooks/x")
		j := journal{Top: repo.dir + "/.git", Root: repo.dir, Aside: []string{repo.home + "/run"}, Before: before}
		repo.must(j.finish(t.Context(), time.Now().Add(ended), func() (git.Git, error) { return repo.git, nil }))
		if hooks := repo.sh("ls .git/hooks"); hooks != want {
			t.Errorf("with a call that ends in %s, the hooks are %q, want %q", ended, hooks, want)
		}
	}
}
