package protocols

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheHostsProtocol(t *testing.T) {
	r := rig.Own(t)
	tap, err := filepath.Abs("testdata/tap.mjs")
	rig.Must(t, err)
	dsh := r.Write(filepath.Join(r.Home, "bin", "dsh"),
		fmt.Sprintf("#!/bin/sh\nexec '%s' '%s' '%s' '%s' \"$@\"\n", rig.Runtime.Node, tap, r.Home, rig.Runtime.Program))
	r = r.With("PATH", filepath.Dir(dsh)+":"+r.Env["PATH"])
	w := r.Actor(scripted.Bash("echo hello"), rig.Ask("Which one?"), scripted.Say("Finished."))
	r.Troupe("run", "--label", "w", w.Brief).Exits(3)
	r.Troupe("answer", "w", "The left one.").Exits(0)
	r.Troupe("wait", "w").Exits(0)
	r.Troupe("daemon", "stop").Exits(0)

	record := transcript{r: r}
	for _, side := range []string{"daemon", "host"} {
		for line := range strings.Lines(r.Read(filepath.Join(r.Home, side+".jsonl"))) {
			record.add(side, []byte(line))
		}
	}
	// A request goes while its message is being saved, so the order of the host's events is not fixed.
	slices.Sort(record.lines[slices.IndexFunc(record.lines, func(line string) bool { return strings.HasPrefix(line, "host") }):])
	record.compare("host")
}
