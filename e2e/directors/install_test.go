package directors

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestInstallTouchesOnlyItsOwnFile(t *testing.T) {
	r := rig.Shared(t)
	r = r.With("OMP_DIR", r.Path("agent"))
	const loader = "agent/extensions/troupe/index.js"
	r.Troupe("install", "omp", "--dry-run").Exits(0).Prints("would write " + r.Path(loader))
	r.Troupe("uninstall", "omp").Exits(0).Prints("not installed")
	rig.Equal(t, "anything written", r.Exists("agent"), false)
	r.Troupe("install", "omp").Exits(0).Prints("installed " + r.Path(loader))
	r.Troupe("install", "omp").Exits(0).Prints("already installed")
	r.Write(loader, "\ufeff"+strings.ReplaceAll(r.Read(loader), "\n", "\r\n"))
	r.Troupe("install", "omp").Exits(0)
	r.Troupe("uninstall", "omp", "--dry-run").Exits(0).Prints("would remove")
	r.Write("agent/extensions/troupe/notes.txt", "mine")
	r.Troupe("uninstall", "omp").Exits(0).Prints("removed")
	rig.Equal(t, "the loader stays", r.Exists(loader), false)
	rig.Equal(t, "the user's file", r.Read("agent/extensions/troupe/notes.txt"), "mine")
	r.Troupe("install", "omp").Exits(1).Warns("is not troupe's")

	r.Write(loader, "mine")
	r.Troupe("install", "omp").Exits(1).Warns("is not troupe's")
	r.Troupe("uninstall", "omp").Exits(1).Warns("is not troupe's")
	rig.Equal(t, "the user's file", r.Read(loader), "mine")

	r.Write("other/extensions/keep", "")
	rig.Must(t, os.Symlink("/a/checkout/that/is/gone", r.Path("other/extensions/dsh-task")))
	r.Troupe("install", "omp", "--omp-dir", "other").Exits(1).Warns("other/extensions/dsh-task", "--uninstall")
	r.Troupe("install").Exits(2)
}

func TestOhMyPiOutlivesAMissingOrBrokenTroupe(t *testing.T) {
	r := rig.Shared(t)
	program := r.Path(`it's "here"/troupe`)
	r.Write(filepath.Join(filepath.Dir(program), "keep"), "")
	rig.Must(t, os.Symlink(rig.Binary, program))
	r.Start(r.Command(program, "install", "omp", "--omp-dir", "agent")).Wait().Exits(0)
	flags := []string{"--no-extensions", "-e", r.Path("agent/extensions/troupe/index.js")}

	o, d := startOMP(r, flags...), r.Actor()
	o.prompt(d.Brief)
	rig.Must(t, os.Remove(program))
	turn := step(d, d.Next(), scripted.Tool("dsh_list", object{}))
	rig.Contains(t, turn.LastResult(), "troupe has gone")
	rig.Must(t, os.Symlink(rig.Binary, program))
	rig.Equal(t, "the list once troupe is back", step(d, turn, scripted.Tool("dsh_list", object{})).LastResult(), "no active runs")
	o.do("abort")
	o.quit()

	rig.Must(t, os.Remove(program))
	r.Write(program, "#!/bin/sh\necho out of order >&2; exit 1\n")
	o, d = startOMP(r, flags...), r.Actor()
	o.take(`"notify"`, "troupe is not available (out of order)")
	o.prompt(d.Brief)
	rig.Lacks(t, toolSet(d.Next().Tools), "dsh_")
}
