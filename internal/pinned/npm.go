package pinned

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	registryRemedy = "check the network, the registry (npm config get registry) and free disk space, then run the command again"
	excerptLines   = 12
)

func (p platform) runNPM(ctx context.Context, npm string, s stage) error {
	cmd := command(ctx, s.dir, npm, "ci",
		"--legacy-peer-deps", // npm's peer resolution hangs on this tree
		"--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--prefer-offline", "--loglevel=error",
		// A registry that is down fails in seconds, not after a minute.
		"--fetch-retry-mintimeout=1000", "--fetch-retry-maxtimeout=5000",
		// The user's npm settings choose the registry, but not what is installed or where.
		"--include=optional", "--os="+p.os, "--cpu="+p.cpu, "--engine-strict=false", "--global=false", "--workspaces=false",
	)
	cmd.ExtraFiles = []*os.File{s.inUse}
	if output, err := combinedOutput(cmd); err != nil {
		return fmt.Errorf("npm failed (%w); %s%s", err, registryRemedy, excerpt(output))
	}
	return nil
}

// command prepares a program that sees no provider key and ends with ctx, its children too:
// a version manager's npm is a wrapper around the real one.
func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = withoutSecrets(cmd.Environ())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error {
		// Until the child is reaped, its id cannot name anyone else's group.
		if err := cmd.Process.Signal(syscall.Signal(0)); err != nil {
			return err
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func combinedOutput(cmd *exec.Cmd) (string, error) {
	output, err := cmd.CombinedOutput()
	return ansi.Strip(string(output)), err
}

// excerpt indents the first lines of a program's output, where npm and Node put the cause.
func excerpt(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	var b strings.Builder
	for _, line := range lines[:min(len(lines), excerptLines)] {
		fmt.Fprintf(&b, "\n  %.300s", line)
	}
	return b.String()
}

var (
	secretName = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL`)
	npmName    = regexp.MustCompile(`(?i)^(NPM_|NODE_AUTH_TOKEN$)`)
)

// withoutSecrets drops variables that look secret, but for those that npm needs for a private registry:
// its own, and those that the user's .npmrc refers to.
func withoutSecrets(env []string) []string {
	home, _ := os.UserHomeDir()
	npmrc, _ := os.ReadFile(cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc")))
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		inNpmrc := strings.Contains(string(npmrc), "${"+name+"}") || strings.Contains(string(npmrc), "${"+name+"?}")
		return secretName.MatchString(name) && !npmName.MatchString(name) && !inNpmrc
	})
}
