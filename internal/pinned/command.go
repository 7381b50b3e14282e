package pinned

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"troupe/internal/lazy"
)

const excerptLines = 12

// command prepares a program that sees no provider key and ends with ctx, its children too:
// a version manager's pip is a wrapper around the real one.
func command(ctx context.Context, dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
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

// excerpt indents the first lines of a program's output, where installers and Node put the cause.
func excerpt(output string) string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	var b strings.Builder
	for _, line := range lines[:min(len(lines), excerptLines)] {
		fmt.Fprintf(&b, "\n  %.300s", line)
	}
	return b.String()
}

var (
	secretName = lazy.Regexp(`(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL`)
	// indexSecret matches the variables of pip, uv and the keyring plugins of private indexes.
	indexSecret = lazy.Regexp(`^(PIP_|UV_|VSS_NUGET_|AZURE_CLIENT_)|KEYRING|^GOOGLE_APPLICATION_CREDENTIALS$|` +
		`^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|\w+_(FILE|URI))$`)
)

// withoutSecrets drops variables that look secret, but for those that an installer needs for a private index.
func withoutSecrets(env []string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return secretName().MatchString(name) && !indexSecret().MatchString(name)
	})
}
