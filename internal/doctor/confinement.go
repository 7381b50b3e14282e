package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
)

// eventLimit is how long a process may take to start, or to be seen gone.
const eventLimit = 30 * time.Second

// proveKill needs no pid: each process holds a connection, and ends by itself when that closes.
func proveKill(ctx context.Context, s *scratch.Instance) error {
	const brief = "Prove a kill."
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	// macOS has perl and no setsid.
	s.Route(brief, scripted.Steps(scripted.Bash(fmt.Sprintf(`hold='exec 9<>/dev/tcp/127.0.0.1/%d; read -u 9'
command -v setsid >/dev/null || setsid() { perl -MPOSIX -e 'setsid; exec @ARGV' "$@"; }
(setsid bash -c "$hold" >/dev/null 2>&1 &)
bash -c "$hold"`, listener.Addr().(*net.TCPAddr).Port))))
	started, err := s.Spawn(ctx, api.SpawnRequest{Task: brief})
	if err != nil {
		return err
	}
	var held [2]net.Conn
	_ = listener.SetDeadline(time.Now().Add(eventLimit)) // it fails only once closed, and then so does Accept
	for i := range held {
		if held[i], err = listener.Accept(); err != nil {
			return fmt.Errorf("the worker's commands did not start: %w", err)
		}
		defer held[i].Close()
	}
	if _, err := api.Kill.Call(ctx, s.Client, api.KillRequest{Run: started.ID}); err != nil {
		return err
	}
	for _, conn := range held {
		_ = conn.SetDeadline(time.Now().Add(eventLimit))
		if _, err := io.Copy(io.Discard, conn); os.IsTimeout(err) {
			return errors.New("a process of the worker outlived the kill")
		}
	}
	_, err = await(ctx, s, run.Killed, started.ID)
	return err
}

func proveSandbox(ctx context.Context, s *scratch.Instance) error {
	got, err := perform(ctx, s, "Prove the sandbox.",
		scripted.Write("../outside-by-tool", "x"), scripted.Bash("touch ../outside-by-command; echo tried"))
	if err != nil {
		return err
	}
	for _, means := range []string{"tool", "command"} {
		if _, err := os.Lstat(filepath.Join(s.Root, "outside-by-"+means)); err == nil {
			return fmt.Errorf("a worker's %s wrote outside its directory", means)
		}
	}
	if !strings.Contains(got, "tried") {
		return fmt.Errorf("the worker's command did not run: %s", render.Excerpt(got, 300))
	}
	return nil
}

func proveCaches(ctx context.Context, s *scratch.Instance) error {
	// On macOS a bare mktemp goes to the per-user temp directory, whatever TMPDIR says, and /tmp is a link.
	got, err := perform(ctx, s, "Prove the caches.", scripted.Bash(`set -e
rm "$(mktemp)"
[ ! /tmp -ef "$TMPDIR" ] || rm "$(mktemp /tmp/doctor.XXXXXX)"
for dir in "$TMPDIR" "$GOCACHE" "$GOMODCACHE" "$npm_config_cache" "$CARGO_HOME" "$XDG_CACHE_HOME"; do
  [ -z "$dir" ] || { mkdir -p "$dir"; rm "$(mktemp "$dir/doctor.XXXXXX")"; }
done
echo all-written`))
	if err == nil && !strings.Contains(got, "all-written") {
		return fmt.Errorf("a write failed: %s", render.Excerpt(got, 300))
	}
	return err
}

func proveDaemonGuard(ctx context.Context, s *scratch.Instance) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Symlink(self, filepath.Join(s.Caller.Dir, "troupe")); err != nil {
		return err
	}
	got, err := perform(ctx, s, "Prove the daemon's guard.", scripted.Bash("./troupe list --json"))
	if err == nil && !strings.Contains(got, fmt.Sprintf(`"code":%q`, run.InvalidRequest)) {
		return fmt.Errorf("the worker's `troupe list` was not refused: %s", render.Excerpt(got, 300))
	}
	return err
}
