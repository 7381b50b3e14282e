package worker

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/sandbox"
	"troupe/internal/secrets"
)

func scratchPlace(t *testing.T) Place {
	env := dsh.Env{"HOME": followLinks(t.TempDir()), "PATH": os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM": "1"}
	return Place{
		Dir: followLinks(t.TempDir()), Home: home.Dir(t.TempDir()), Config: config.Default(), Launch: dsh.Launch{Env: env},
		Secrets: secrets.NewSet("salt", nil, env),
	}
}

func putFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func shellIn(t *testing.T, p Place, env dsh.Env, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Dir, append(p.Launch.Env.List(), env.List()...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestAResultIsMaskedButForTheProjectsFixtures(t *testing.T) {
	const fixture, own, other = "ghp_fixture0123456789abcdef", "ghp_written0123456789abcdef", "ghp_0123456789abcdefghij"
	p := scratchPlace(t)
	putFile(t, p.Dir+"/a_test.go", fixture)
	putFile(t, p.Dir+"/untracked", other)
	shellIn(t, p, nil, "git init -q; git add a_test.go")
	answer := p.guard(sandbox.Policy{})
	answer(dsh.GuardQuestion{Step: dsh.GuardCall, Tool: "bash", Args: map[string]any{"command": "echo " + own}})
	output := strings.Join([]string{fixture, own, other, "./other/.env:3:STRIPE_KEY=k3y0123456789abcdef"}, "\n")
	masks := answer(dsh.GuardQuestion{Step: dsh.GuardResult, Texts: []string{output}}).Masks
	if len(masks) != 2 || masks[0][0] != other || masks[1][0] != "k3y0123456789abcdef" {
		t.Errorf("got %q", masks)
	}
}

func TestWhatAStoreLinksToIsHiddenUnlessItIsNeeded(t *testing.T) {
	p := scratchPlace(t)
	user := p.Launch.Env["HOME"]
	putFile(t, user+"/Dropbox/keys/id", "dummy")
	putFile(t, user+"/windows/id", "dummy")
	putFile(t, user+"/bin/askpass", "#!/bin/sh\n")
	putFile(t, user+"/skills/a.md", "")
	shellIn(t, p, nil, `mkdir ~/.ssh ~/.dsh; ln -s ~/skills ~/.dsh; ln -s ~/Dropbox/keys ~/windows/id ~/bin/askpass "$PWD" /tmp ~/.ssh; ln -s ~ ~/.ssh/home`)
	rules := rulesOf(p.reads(p.ownStores()))
	for path, want := range map[string]bool{
		user + "/Dropbox/keys/id": true, user + "/windows/id": true,
		user + "/bin/askpass": false, user + "/Dropbox": false, user + "/skills/a.md": false, p.Dir: false, "/tmp/a": false,
	} {
		if got := rules.hiding(path) != ""; got != want {
			t.Errorf("%s is hidden: %t", path, got)
		}
	}
}

func TestNoDirectoryTakesAMissingSocketsPlace(t *testing.T) {
	p, temp, runtime := scratchPlace(t), followLinks(t.TempDir()), t.TempDir()
	p.Launch.Env["XDG_RUNTIME_DIR"] = runtime
	for path, want := range map[string]bool{
		temp + "/any": false, runtime + "/tmux-1000/default": false, runtime + "/.s.PGSQL.5433": false, runtime + "/bus": false,
		p.Dir + "/a.sock": false, runtime + "/cache": true, p.Dir + "/data": true,
	} {
		if _, err := p.grantable(path, []string{temp}); err != nil || exists(path) != want {
			t.Errorf("%s is created: want %t (%v)", path, want, err)
		}
	}
}

func TestCommandsCommitUnsignedAndSetupPushesToNoAlias(t *testing.T) {
	p, env := scratchPlace(t), dsh.Env{}
	p.Setup = true
	putFile(t, p.Launch.Env["HOME"]+"/.gitconfig", "[user]\nname=a\nemail=a@example\n[commit]\ngpgsign\n[tag]\ngpgsign\n[gpg]\nprogram=false\n")
	p.limitLogins(env)
	shellIn(t, p, env, "git init -q; git commit -q --allow-empty -m a; git tag -m a a")
	for url, closed := range map[string]bool{
		"work:org/repo": true, "me@git.example:repo": true, "ssh://git.example/repo": true, "https://git.example/repo": true,
		"/srv/repo": false, "../repo": false, "file:///srv/repo": false,
	} {
		got := shellIn(t, p, env, "git config remote.a.url "+url+"; git remote get-url --push a")
		if closed && !strings.HasPrefix(got, noPush) || !closed && got != url {
			t.Errorf("a push to %s goes to %s", url, got)
		}
	}
}

func TestAWritableStoreIsMasked(t *testing.T) {
	p := scratchPlace(t)
	user := p.Launch.Env["HOME"]
	putFile(t, user+"/.aws/credentials", "aws_secret_access_key = dummy-aws-1")
	putFile(t, user+"/.aws/sso/cache/a.json", `{"accessToken": "dummy-sso-1"}`)
	putFile(t, user+"/.kube/config", "token: dummy-kube-1")
	putFile(t, user+"/data/a.yml", "token: ordinary-1")
	p.Config.Writable = []string{user + "/.aws", user + "/.kube/config", user + "/data"}
	got := Secrets("salt", p.Launch, p.Config, "").Mask("dummy-aws-1 dummy-sso-1 dummy-kube-1 ordinary-1")
	if strings.Contains(got, "dummy") || !strings.Contains(got, "ordinary-1") {
		t.Errorf("got %q", got)
	}
}

func TestADeniedReadNamesItsFileAndOutlastsLaterDenials(t *testing.T) {
	p := scratchPlace(t)
	file := p.Launch.Env["HOME"] + "/.ssh/config"
	putFile(t, file, "Host a")
	var all Denials
	for _, c := range []struct{ output, want string }{
		{"cat: " + file + ": Permission denied", "add " + file + " to `readable`"},
		{"touch: /data/a: Read-only file system", "/data/a"},
		{"touch: /data/b: Read-only file system", "/data/b"},
	} {
		got := all.Add(p.FindDenial(1, c.output, nil))
		if !strings.Contains(got, c.want) || strings.Count(got, file+" to `readable`") != 1 || strings.Count(got, "/data/") > 1 {
			t.Errorf("after %q got %q", c.output, got)
		}
	}
	if got := all.Add(p.FindDenial(1, "/project/.git/index.lock: Permission denied", nil)); got != "" {
		t.Errorf("a commit's denial gave %q", got)
	}
}
