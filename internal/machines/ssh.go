package machines

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"troupe/internal/dsh"
	"troupe/internal/lazy"
	"troupe/internal/render"
)

// The scripts go through the user's shell on the machine, whichever that is, in single quotes. So each is one
// line, with no such quote, backslash or exclamation mark, and reads its values from standard input.
const (
	// probeScript does not wait for the end of the output, which a job that the profile starts may hold open.
	probeScript = `echo; echo "troupe-platform $(uname -sm)"; echo "troupe-home ${TROUPE_HOME:-$HOME/.troupe}"; ` +
		`"${SHELL:-sh}" -l -c "echo; env; echo troupe-end" </dev/null 2>/dev/null | ` +
		`sed -n -e "s|^TROUPE_HOME=/|troupe-home /|p" -e "/^troupe-end/q"`
	// installScript checks the size because the end of a broken connection looks like the end of the file.
	installScript = `IFS= read -r to; read -r size; dir=${to%/*}; part=$dir/part-$$; umask 077; ` +
		`if mkdir -p "$dir" && cat >"$part" && [ $(wc -c <"$part") -eq "$size" ] && chmod 700 "$part" && mv -f "$part" "$to"; ` +
		`then for old in "$dir"/troupe-*; do [ "$old" = "$to" ] || rm -f "$old"; done; else rm -f "$part"; exit 1; fi`
	nodeScript = `IFS= read -r program; [ -s "$program" ] || exit 87; exec "$program" ` + NodeCommand + ` 0`
	// exitNoProgram is nodeScript's.
	exitNoProgram = 87
)

var (
	keyVariable = lazy.Regexp(`(?i:(API_?KEY|AUTH_TOKEN)$)|^(DEEPSEEK|DSH|NATS|TROUPE)_`)
	natsLogin   = lazy.Regexp(`(?i)\b(nats|tls)://[^\s/]+@`)
)

// forSSH leaves out provider keys and logins to NATS, which a SendEnv must not be able to send. A ProxyCommand may need any other secret.
func forSSH(env dsh.Env) dsh.Env {
	keys := dsh.Launch{Env: env}.ProviderKeys()
	return env.Only(func(name string) bool {
		return !keyVariable().MatchString(name) && !natsLogin().MatchString(env[name]) && !slices.Contains(keys, strings.TrimSpace(env[name]))
	})
}

// ssh is the user's own program and settings, aimed at one host.
type ssh struct {
	host string
	env  dsh.Env
	// mayPrompt is for the user's own command. Without it ssh runs as it must for the daemon.
	mayPrompt bool
}

func checkHost(host string) error {
	if host == "" || host[0] == '-' || strings.Contains(host, "@-") || len(host) > 300 ||
		strings.ContainsFunc(host, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.@:/[]%+", r)
		}) {
		return fmt.Errorf("%.60q is not a host; write it as for ssh: mini, me@mini or ssh://me@mini:2222", host)
	}
	return nil
}

func (s ssh) command(ctx context.Context, script string) (*exec.Cmd, error) {
	program := s.env.LookPath("ssh", "/")
	if program == "" {
		return nil, errors.New("ssh is not on PATH; install OpenSSH's client")
	}
	// A shared connection would outlive the daemon, or make a login that needs the user look as if it did not.
	options := []string{
		"ControlMaster=no", "ControlPath=none", "ForwardAgent=no", "ForwardX11=no", "ClearAllForwardings=yes", "GSSAPIDelegateCredentials=no",
		"RemoteCommand=none", "PermitLocalCommand=no", "ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=4",
	}
	if !s.mayPrompt {
		options = append(options, "BatchMode=yes")
	}
	args := []string{"-T"}
	for _, option := range options {
		args = append(args, "-o", option)
	}
	cmd := exec.CommandContext(ctx, program, append(args, "--", s.host, "exec /bin/sh -c '"+script+"'")...)
	cmd.Dir, cmd.Env = "/", forSSH(s.env).List()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !s.mayPrompt}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second
	return cmd, nil
}

// run fails with the last line that ssh or the script complained with.
func (s ssh) run(ctx context.Context, script string, input io.Reader, stdout, stderr func(line string)) error {
	cmd, err := s.command(ctx, script)
	if err != nil {
		return err
	}
	output, complaints := &lines{each: stdout}, &lines{each: stderr}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, complaints
	if err = cmd.Run(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if errors.Is(err, exec.ErrWaitDelay) { // a proxy that ssh started has stayed
		return nil
	}
	return complaints.explain(err)
}

// probe finds the machine's platform and TROUPE_HOME.
func (s ssh) probe(ctx context.Context, stderr func(string)) (platform, troupeHome string, _ error) {
	var uname string
	err := s.run(ctx, probeScript, nil, func(line string) {
		if value, ok := strings.CutPrefix(line, "troupe-platform "); ok {
			uname = value
		} else if value, ok := strings.CutPrefix(line, "troupe-home "); ok {
			troupeHome = value
		}
	}, stderr)
	if err != nil {
		return "", "", err
	}
	platform = map[string]string{
		"Linux x86_64": "linux/amd64", "Linux aarch64": "linux/arm64", "Linux arm64": "linux/arm64",
		"Darwin x86_64": "darwin/amd64", "Darwin arm64": "darwin/arm64",
	}[uname]
	switch {
	case uname == "":
		err = errors.New("it did not run troupe's command; the account needs a shell, and no forced command")
	case platform == "":
		err = fmt.Errorf("it is %.60q, and troupe runs on Linux and macOS, on amd64 and arm64", uname)
	case !path.IsAbs(troupeHome):
		err = fmt.Errorf("its TROUPE_HOME is %.200q; set that to an absolute path there", troupeHome)
	}
	return platform, troupeHome, err
}

// install puts a program on the machine whole or not at all, and then removes the other versions.
func (s ssh) install(ctx context.Context, to string, program []byte) error {
	header := strings.NewReader(fmt.Sprintf("%s\n%d\n", to, len(program)))
	if err := s.run(ctx, installScript, io.MultiReader(header, bytes.NewReader(program)), nil, nil); err != nil {
		return fmt.Errorf("cannot copy troupe to %s: %w", to, err)
	}
	return nil
}

// lines splits another machine's output into lines that are safe to show, and remembers the last.
type lines struct {
	each func(string)

	mu      sync.Mutex
	partial []byte
	last    string
}

func (l *lines) Write(b []byte) (int, error) {
	const longest = 4096
	l.mu.Lock()
	defer l.mu.Unlock()
	for piece := range bytes.Lines(b) {
		l.partial = append(l.partial, piece[:min(len(piece), longest-len(l.partial))]...)
		if piece[len(piece)-1] != '\n' {
			continue
		}
		line := render.Printable(strings.TrimRight(string(l.partial), "\r\n"))
		l.partial = l.partial[:0]
		if strings.TrimSpace(line) == "" {
			continue
		}
		if l.last = line; l.each != nil {
			l.each(line)
		}
	}
	return len(b), nil
}

// take returns the last line, and forgets it.
func (l *lines) take() (last string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, l.last = l.last, ""
	return last
}

func (l *lines) explain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(cmp.Or(strings.TrimPrefix(l.take(), "troupe: "), "ssh ended: "+err.Error()))
}
