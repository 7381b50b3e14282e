package leash

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"troupe/internal/sandbox"
)

func confinedTo(dir string) Confinement {
	return Confinement{Sandbox: sandbox.Sandbox{Kind: sandbox.Landlock}, Policy: sandbox.Policy{Writable: []string{dir}}}
}

func TestACommandWritesOnlyWhatItsOwnPrefixAllows(t *testing.T) {
	m, dir := newManager(t), t.TempDir()
	own, other, free := m.New("own", confinedTo(dir)), m.New("other", confinedTo(t.TempDir())), confinedTo(dir)
	free.Off = true
	borrowed := strings.Join(own.Prefix(), " ") + " "
	for name, c := range map[string]struct {
		prefix []string
		via    string
		want   bool
	}{
		"own":                       {own.Prefix(), "", true},
		"read-only":                 {own.ReadOnlyPrefix(), "", false},
		"read-only-with-it-off":     {m.New("free", free).ReadOnlyPrefix(), "", false},
		"read-only-with-none":       {m.New("none", unconfined).ReadOnlyPrefix(), "", false},
		"another-run":               {other.Prefix(), "", false},
		"another-run-with-a-token":  {other.Prefix(), borrowed, false},
		"read-only-with-own-prefix": {own.ReadOnlyPrefix(), borrowed, false},
	} {
		path := filepath.Join(dir, name)
		j := start(t, c.prefix, strings.Replace(c.via, m.self, self(), 1)+"touch "+path)
		out := j.rest()
		_, err := os.Stat(path)
		equal(t, name+": "+out, err == nil, c.want)
		equal(t, name+" is told why", strings.Contains(out, errConfined.Error()), c.via != "")
	}
}

func TestAClientWithoutProofIsRefused(t *testing.T) {
	m := newManager(t)
	for _, proof := range []*os.File{must(os.Open(lockPath(m.socket))), must(os.OpenFile(os.DevNull, os.O_WRONLY, 0))} {
		conn := must(net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: m.socket}))
		check(sendFiles(conn, m.New("run", unconfined).token, []*os.File{proof, proof, proof, proof, proof}))
		equal(t, "the answer", string(must(io.ReadAll(conn))), "\x00"+errConfined.Error())
		check(conn.Close())
		closeAll(proof)
	}
}

// cancelOnWrite is output that ends its command's time.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(data []byte) (int, error) {
	cancel()
	return len(data), nil
}

func TestRunReturnsAllOutputAndLeavesNothing(t *testing.T) {
	m := newManager(t)
	bash := func(script string) Request {
		return Request{Path: "/bin/bash", Dir: "/", Args: []string{"bash", "-c", script}, Env: os.Environ()}
	}
	for script, want := range map[string]struct {
		exit   Exit
		output string
	}{
		"echo out; echo err >/dev/stderr; cat; exit 3":   {Exit{Code: 3}, "out\nerr\n"},
		"exec 3> >(cat; echo after); echo before >&3":    {Exit{}, "before\nafter\n"},
		"(env -i setsid sleep 100 >/dev/null 2>&1 &); :": {Exit{}, ""},
		"kill -KILL $$":              {Exit{Code: -1, Signal: syscall.SIGKILL}, ""},
		"kill -KILL $PPID; sleep 99": {Exit{Code: exitRefused, Problem: errParentKilled.Error()}, ""},
	} {
		var output strings.Builder
		l := m.New("check", confinedTo(t.TempDir()))
		equal(t, script, must(l.Run(t.Context(), bash(script), &output)), want.exit)
		equal(t, script, output.String(), want.output)
		equal(t, script, len(must(l.supervisors[0].family.members())), 0)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	exit := must(m.New("check", unconfined).Run(ctx, bash("trap '' TERM; echo started; sleep 100"), cancelOnWrite(cancel)))
	equal(t, "cancelled", exit.Signal, syscall.SIGKILL)
	_, err := m.New("check", unconfined).Run(t.Context(), bash("true\x00false"), io.Discard)
	equal(t, "a NUL is refused", err != nil, true)
}
