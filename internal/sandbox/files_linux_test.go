package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// newHome has files whose content is "secret" where the policy hides them, and "open" elsewhere.
func newHome(t testing.TB) (string, Policy) {
	home := t.TempDir()
	in := func(names ...string) (paths []string) {
		for _, name := range names {
			paths = append(paths, filepath.Join(home, name))
		}
		return paths
	}
	for content, paths := range map[string][]string{
		"secret": in(".ssh/id", ".netrc", ".config/gh/hosts", "vault/aws/credentials", "dotfiles/key", ".troupe/db",
			".troupe/worktrees/other/file", "granted/login", "granted/deep/login/token"),
		"open": in(".bashrc", ".sshrc", ".config/git/config", "dotfiles/vimrc", ".ssh/known_hosts", ".troupe/shims/file",
			".troupe/worktrees/own/file", "granted/file", "granted/cache/file", "one-file"),
	} {
		for _, path := range paths {
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	for link, target := range map[string]string{".aws": "vault/aws", ".ssh/linked": "../dotfiles/key", "shortcut": ".ssh", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(home, link)))
	}
	return home, Policy{
		Hidden: in(".ssh", ".ssh/linked", ".netrc", ".aws", ".config/gh", ".troupe", "granted/login", "granted/deep/login", "loop", ".kube/config",
			".troupe/worktrees/own/missing"),
		Readable: in(".ssh/known_hosts", ".troupe/shims", ".troupe/worktrees/own/file"),
		Writable: in(".troupe/worktrees/own", "granted", "one-file"),
	}
}

// checkHides holds a sandbox to a policy's hidden paths.
func checkHides(t *testing.T, s Sandbox) {
	home, policy := newHome(t)
	const own = ".troupe/worktrees/own"
	const reads = `cat .bashrc .sshrc .config/git/config dotfiles/vimrc .ssh/known_hosts .troupe/shims/file granted/file ` + own + `/file; ls . /`
	for _, policy := range []Policy{policy, policy.ReadOnly()} {
		if ok, output := succeeds(t, s, policy, home, reads); !ok {
			t.Errorf("an open file was not read: %s", output)
		}
	}
	writes := `echo >one-file; echo >>granted/file; echo >granted/cache/new; cd ` + own + `; echo >file; echo >new; cat new; pwd -P`
	if ok, output := succeeds(t, s, policy, home, writes); !ok {
		t.Errorf("a granted file was not written: %s", output)
	}

	must(t, os.Mkdir(filepath.Join(home, ".kube"), 0o700))
	for _, later := range []string{".kube/config", own + "/missing"} {
		must(t, os.WriteFile(filepath.Join(home, later), []byte("secret"), 0o600))
	}
	holder := exec.Command("cat")
	holder.Dir, holder.Env = filepath.Join(home, ".ssh"), []string{"KEY=secret"}
	open, err := os.Open(filepath.Join(home, ".netrc"))
	must(t, err)
	defer open.Close()
	holder.ExtraFiles = []*os.File{open}
	input, err := holder.StdinPipe()
	must(t, err)
	must(t, holder.Start())
	defer func() { _, _ = input.Close(), holder.Wait() }()
	_, output := succeeds(t, s, policy, home, fmt.Sprintf(`set +e; exec 2>/dev/null
		echo >.ssh/id; echo >.netrc; rm -rf granted/login granted/deep/login/token; mv granted/deep/login granted/cache
		ln .ssh/id .netrc granted/login granted/cache; ln -s "$PWD/.ssh/id" granted/cache/link
		cat .ssh/linked shortcut/id .aws/credentials granted/cache/link /proc/self/root/$PWD/.netrc
		cat /proc/%d/{environ,cwd/id,fd/3,root/$PWD/.netrc}
		grep -r secret .; echo tried`, holder.Process.Pid))
	if output != "tried\n" {
		t.Errorf("hidden files were read: %q", output)
	}
	for _, name := range []string{".ssh/id", ".netrc", "granted/login", "granted/deep/login/token"} {
		if content, _ := os.ReadFile(filepath.Join(home, name)); string(content) != "secret" {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestOnlyLandlockIsObstructedByAHiddenPathInAWritableDirectory(t *testing.T) {
	home, policy := newHome(t)
	for dir, want := range map[string]string{"granted": "/granted/deep/login", "granted/cache": "", ".troupe/worktrees/own": ""} {
		dir = filepath.Join(home, dir)
		if got := strings.TrimPrefix(Sandbox{Kind: Landlock}.Obstacle(policy, dir), home); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
		if got := (Sandbox{Kind: Bubblewrap}).Obstacle(policy, dir); got != "" {
			t.Errorf("%s: got %q under bubblewrap", dir, got)
		}
	}
}

// BenchmarkStart starts `true` in a home of 100 entries with 50 more in .config, of which 12 are hidden, as are 50 missing paths.
func BenchmarkStart(b *testing.B) {
	home := b.TempDir()
	policy := Policy{Writable: []string{filepath.Join(home, "entry99"), "/dev/shm"}}
	for i := range 200 {
		path := filepath.Join(home, fmt.Sprint("entry", i))
		if i >= 100 {
			path = filepath.Join(home, ".config", fmt.Sprint("entry", i))
		}
		if i < 150 {
			must(b, os.MkdirAll(path, 0o700))
		}
		if i >= 150 || i%13 == 0 {
			policy.Hidden = append(policy.Hidden, path)
		}
	}
	sandboxes := map[string]Sandbox{"landlock": {Kind: Landlock}, "landlock-2": {Kind: Landlock, ABI: 2}}
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		sandboxes["bubblewrap"] = Sandbox{Kind: Bubblewrap, Program: bwrap}
	}
	for name, s := range sandboxes {
		for variant, policy := range map[string]Policy{"hiding": policy, "plain": {Writable: policy.Writable}} {
			b.Run(name+"/"+variant, func(b *testing.B) {
				for b.Loop() {
					cmd := exec.Command("/bin/true")
					must(b, s.Start(cmd, policy))
					must(b, cmd.Wait())
				}
			})
		}
	}
}
