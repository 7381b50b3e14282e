package nodeprocess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/machines"
	"troupe/internal/pinned"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// machine is what this process's environment and settings give workers.
type machine struct {
	home     home.Dir
	cacheDir string
	cfg      config.Config
	launch   dsh.Launch
}

func examine() (m machine, err error) {
	if m.home, err = home.Open(); err != nil {
		return m, err
	}
	if m.cacheDir, err = home.Cache(); err != nil {
		return m, err
	}
	if m.cfg, err = config.Load(string(m.home), ""); err != nil {
		return m, err
	}
	m.launch, err = dsh.Locate(dsh.ParseEnv(os.Environ()), string(m.home), m.home, m.cacheDir, m.cfg.PrivateRuntime)
	return m, err
}

// ready fails before the node takes a run that it could only fail.
func (m machine) ready(ctx context.Context) error {
	if m.launch.Env.LookPath("git", "/") == "" {
		return errors.New("git is not on PATH; install it")
	}
	place := worker.Place{Dir: string(m.home), Home: m.home, CacheDir: m.cacheDir, Launch: m.launch, Config: m.cfg}
	if _, err := place.Sandbox(); err != nil || !m.launch.Private {
		return err
	}
	_, err := pinned.Install(ctx, m.cacheDir, os.Stderr)
	return err
}

func (m machine) checkKey(provider string) error {
	own, _ := run.ParseModel(m.cfg.Model) // without one, DSH's default applies
	return m.launch.CheckKey(cmp.Or(provider, own.Provider))
}

// prove is this machine's part of `troupe machine add`. Its last line on standard output says that all is well.
func prove(ctx context.Context, start machines.Start) error {
	adoptLoginShell(ctx)
	m, err := examine()
	if err != nil {
		return err
	}
	if m.checkKey(start.Provider) != nil {
		return fmt.Errorf("that machine has no API key, and troupe never sends yours; there, put %s, and add it again", keyAdvice())
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	doctor := exec.CommandContext(ctx, self, "doctor")
	doctor.Stdout, doctor.Stderr = os.Stdout, os.Stdout
	doctor.Cancel = func() error { return doctor.Process.Signal(syscall.SIGTERM) }
	if err := doctor.Run(); err != nil {
		return fmt.Errorf("`troupe doctor` failed there (%w); mend what it names on that machine, and add it again", err)
	}
	_, err = os.Stdout.WriteString(machines.ReadyLine)
	return err
}

// keyAdvice names the file that the user's login shell reads.
func keyAdvice() string {
	user, line, files := os.Getenv("HOME"), "export DEEPSEEK_API_KEY=…", []string{".profile"}
	switch filepath.Base(os.Getenv("SHELL")) {
	case "zsh":
		user, files = cmp.Or(os.Getenv("ZDOTDIR"), user), []string{".zprofile"}
	case "fish":
		line, files = "set -gx DEEPSEEK_API_KEY …", []string{".config/fish/config.fish"}
	case "bash": // it reads only the first of these that exists
		files = []string{".bash_profile", ".bash_login", ".profile"}
	}
	var file string
	for _, name := range files {
		file = filepath.Join(user, name)
		if _, err := os.Stat(file); err == nil {
			break
		}
	}
	return fmt.Sprintf("`%s` in %s", line, file)
}
