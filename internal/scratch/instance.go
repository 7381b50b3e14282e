// Package scratch runs the real troupe on the user's DSH, apart from the user's own state:
// with a daemon, a repository and a scripted model of its own, which all go afterwards.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/scripted"
)

const stopLimit = time.Minute

// Options configure an instance.
type Options struct {
	// Inherit is how much of the user's DSH home the workers get.
	Inherit Inherit
	// Files are the repository's first commit, by path. A script is made executable.
	Files map[string]string
	// Settings are more lines for its config.yaml.
	Settings string
	// HomeName is the last element of the instance's TROUPE_HOME.
	HomeName string
	// Progress is told of slow work, such as installing the pinned runtime.
	Progress io.Writer
}

// Instance is a throwaway TROUPE_HOME with its daemon, and a director's shell in a throwaway repository.
type Instance struct {
	*client.Client
	scripted.Router
	// Root holds everything. Workers may write only in the repository, Caller.Dir.
	Root string

	model   *scripted.Server
	scratch *scratch
	// realPaths turns the instance's paths into those that they stand for.
	realPaths *strings.Replacer
}

// Open makes an instance and starts its daemon. The caller must Close it.
func Open(ctx context.Context, user User, o Options) (*Instance, error) {
	launch, err := user.Launch()
	if err != nil {
		return nil, err
	}
	scratch, err := newScratch(user.CacheDir)
	if err != nil {
		return nil, err
	}
	troupeHome := home.Dir(filepath.Join(scratch.dir, "home", o.HomeName))
	s := &Instance{
		Client: &client.Client{
			Home: troupeHome, Progress: o.Progress,
			Caller: api.Caller{Dir: filepath.Join(scratch.dir, "project"), CacheDir: user.CacheDir},
		},
		Root: scratch.dir, scratch: scratch,
		realPaths: strings.NewReplacer(troupeHome.Join("dsh"), launch.Home, string(troupeHome), string(user.Home)),
	}
	if err := s.start(ctx, user, launch, o); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Instance) start(ctx context.Context, user User, launch dsh.Launch, o Options) (err error) {
	if s.model, err = scripted.Start(s.Answer); err != nil {
		return err
	}
	env := user.Env.Only(func(name string) bool { return !strings.HasPrefix(name, "GIT_") })
	maps.Copy(env, dsh.Env{
		"TROUPE_HOME": string(s.Home), "DSH_HOME": s.Home.Join("dsh"),
		"GIT_CONFIG_GLOBAL": filepath.Join(s.Root, "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1",
	})
	// The short idleExit ends a daemon whose director was killed.
	settings := "idleExit: 20s\n" + o.Settings
	if launch.Private {
		settings += "runtime: private\n"
	} else {
		env["DSH_BINARY"] = launch.Command[0]
	}
	if !user.Config.Sandbox {
		settings += "sandbox: off\n"
	}
	if user.Config.FullTools {
		settings += "workerTools: full\n"
	}
	if o.Inherit < Providers {
		settings += "model: " + scriptedModel + "\nteam: {model: " + scriptedModel + "}\n"
	} else if user.Config.Model != "" {
		settings += fmt.Sprintf("model: %q\n", user.Config.Model)
	}
	err = errors.Join(
		writeFile(s.Home.Settings(), settings),
		writeFile(env["GIT_CONFIG_GLOBAL"], "[user]\n\tname = troupe\n\temail = troupe@example.invalid\n"))
	if err != nil {
		return err
	}
	if s.Caller.Env, err = s.makeDSHHome(o.Inherit, launch.Home, env); err != nil {
		return err
	}
	if err := s.initRepository(ctx, o.Files); err != nil {
		return err
	}
	// A daemon whose start was abandoned would come up after Close.
	_, err = api.List.Call(context.WithoutCancel(ctx), s.Client, api.ListRequest{})
	return err
}

func (s *Instance) initRepository(ctx context.Context, files map[string]string) error {
	if err := os.Mkdir(s.Caller.Dir, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := writeFile(filepath.Join(s.Caller.Dir, name), content); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"init", "-q", "-b", "main"}, {"add", "-A"}, {"commit", "-q", "--allow-empty", "-m", "Start"}} {
		if _, err := s.Exec(ctx, "git", args...); err != nil {
			return err
		}
	}
	return nil
}

// Exec runs a program in the repository, and returns its output.
func (s *Instance) Exec(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = s.Caller.Dir, dsh.Env(s.Caller.Env).List()
	output, err := cmd.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w; install %s", err, program)
	case err != nil:
		err = fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return strings.TrimRight(string(output), "\n"), err
}

// Explain is an error's text with the user's own paths, since those are the ones to fix.
func (s *Instance) Explain(err error) string { return s.realPaths.Replace(err.Error()) }

// Close stops the workers, DSH and the daemon, and removes everything.
func (s *Instance) Close() error {
	s.Client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	err := client.Stop(ctx, s.Home)
	if errors.Is(err, client.ErrNotRunning) {
		err = nil
	}
	if s.model != nil {
		s.model.Close()
	}
	return errors.Join(err, s.scratch.remove())
}

func writeFile(path, content string) error {
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), mode)
}
