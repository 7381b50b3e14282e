package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"troupe/e2e/rig"
)

// trap is a shell whose git stops at a chosen command, so that the daemon can be killed just there.
type trap struct {
	*rig.Rig
	armed string
}

func newTrap(r *rig.Rig) *trap {
	git, err := exec.LookPath("git")
	rig.Must(r.T, err)
	bin := filepath.Join(r.Home, "bin")
	t := &trap{Rig: r.With("PATH", bin+":"+r.Env["PATH"]), armed: filepath.Join(bin, "armed")}
	r.Write(filepath.Join(bin, "git"), fmt.Sprintf("#!/bin/bash\ntest ! -e '%[1]s' || . '%[1]s'\nexec '%s' \"$@\"\n", t.armed, git))
	return t
}

// point is the next git command that matches a pattern. After the kill, that either never runs or outlives its daemon.
type point struct {
	pattern  string
	outlives bool
}

func before(pattern string) point { return point{pattern: pattern} }
func during(pattern string) point { return point{pattern: pattern, outlives: true} }

func (t *trap) arm(p point) *rig.Tether {
	tether := t.Tether()
	script := fmt.Sprintf(`if [[ "$*" == *%s* ]]; then rm '%s'; %s; %t || exit 1; fi`,
		strings.ReplaceAll(p.pattern, " ", `\ `), t.armed, tether.Command, p.outlives)
	rig.Must(t.T, os.Rename(t.Write(t.armed+".new", script), t.armed))
	return tether
}

// crash kills the daemon at each point in turn. wake sets the work going, at first and after all but the last kill.
func (t *trap) crash(wake func(), points ...point) {
	t.T.Helper()
	stopped := t.arm(points[0])
	for i := range points {
		wake()
		stopped.Started()
		signal(t.T, t.Status().PID, os.Kill)
		release := stopped.Release
		if i+1 < len(points) {
			stopped = t.arm(points[i+1])
		}
		release()
	}
}

// crashUnder runs a command to its end, which brings the daemon back by itself.
func (t *trap) crashUnder(args []string, points ...point) rig.Result {
	t.T.Helper()
	var client *rig.Process
	t.crash(func() {
		if client == nil {
			client = t.Background(args...)
		}
	}, points...)
	return client.Wait()
}
