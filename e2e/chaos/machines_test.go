package chaos

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/internal/scripted"
)

// What workers do among machines, and what docs/machines.md promises of it.

func (w *worker) secondFile() string { return w.name + ".more" }

// nextWriteAmongMachines has the worker write two files. It trusts that a file which it has seen written is there, in whichever
// session, until it is told that some may be missing. Then it looks, and writes those.
func (w *worker) nextWriteAmongMachines(request scripted.Request) string {
	var doubts bool
	for _, m := range request.Messages {
		doubts = doubts && !strings.Contains(m.Text, "looked them over") || strings.Contains(m.Text, "may be missing")
	}
	if request.Has("wrote more") {
		w.wroteMore.Store(true)
	}
	second := "touch " + w.secondFile() + " && echo wrote more"
	switch {
	case doubts:
		return w.marked(fmt.Sprintf("test -e %s || {\n%s\n}\n%s && echo looked them over", w.file(), w.firstCommand(), second))
	case w.wroteMore.Load():
		return ""
	case request.Has("wrote it") || w.wroteFirst.Load():
		w.wroteFirst.Store(true)
		return w.marked(second)
	}
	return w.marked(w.firstCommand())
}

// marked is a command that first writes a mark: a file that no other command writes, with the names of the worker's marks that it finds.
// That is recorded with the disk that has it.
func (w *worker) marked(command string) string {
	return fmt.Sprintf(`found=$(echo %[1]s.mark*); echo $found >%[1]s.mark%03[2]d && echo %[1]s.mark%03[2]d $(cat "$HOME/disk" 2>/dev/null) >>%[3]s`,
		w.name, w.marks.Add(1), w.episode.written) + "\n" + w.episode.fleet.signal("working") + "\n" + command
}

// checkMachines is for when all has landed that can, and the network is whole.
func (e *episode) checkMachines() {
	t, f := e.T, e.fleet
	var lost []string
	eventually(func() bool { lost = e.lostMarks(); return len(lost) == 0 })
	promise(t, 5, len(lost) == 0, "no ref reaches %q", lost)
	landed := strings.Fields(e.Git("ls-tree", "--name-only", "main"))
	for _, w := range e.workers {
		failed := t.Failed()
		if !w.inPlace && slices.Contains(landed, w.file()) {
			promise(t, 4, slices.Contains(landed, w.secondFile()), "%s was merged without %s", w.name, w.secondFile())
			e.checkNothingLateIsMerged(w, landed)
		}
		if !failed && t.Failed() || slices.ContainsFunc(lost, func(mark string) bool { return strings.HasPrefix(mark, w.name+".") }) {
			w.log(e.Rig)
		}
	}
	late := strings.Fields(e.Git("for-each-ref", "--format=%(objectname)", "refs/troupe/late"))
	for _, commit := range late {
		promise(t, 4, !reaches(e.Rig, "main", commit), "main has the late %s", commit)
	}
	f.effect["late refs"] += len(late)
	for _, r := range e.runs(e.Rig) {
		f.effect["more attempts"] += r.Attempt - 1
		f.effect["moves"] += strings.Count(e.Troupe("logs", r.ID).Stdout, "it moved from")
	}

	e.Troupe("gc", "--force").Exits(0)
	history := e.Git("log", "--all", "-p") + e.shell.heard() + e.mcp.heard()
	for _, m := range f.nodes {
		var left []string
		eventually(func() bool { left = e.worktreesOn(m); return len(left) == 0 })
		promise(t, 5, len(left) == 0, "%s still has %q", m.Name, left)
		eventually(func() bool { left = processesIn(filepath.Join(m.state(), "worktrees")); return len(left) == 0 })
		promise(t, 8, len(left) == 0, "%s still runs %q", m.Name, left)
		promise(t, 10, len(m.FilesWith(key)) == 0, "the daemon's key is in %q", m.FilesWith(key))
		promise(t, 10, len(e.FilesWith(m.Key)) == 0 && !strings.Contains(history, m.Key), "the key of %s has come home, as to %q", m.Name, e.FilesWith(m.Key))
	}
}

// lostMarks were written on a disk that still exists, and are in no commit.
func (e *episode) lostMarks() (lost []string) {
	kept := strings.Fields(e.Git("log", "--all", "-m", "--name-only", "--format="))
	for line := range strings.Lines(e.Read(e.written)) {
		mark, disk, _ := strings.Cut(strings.TrimSpace(line), " ")
		survives := disk == "" || slices.ContainsFunc(e.fleet.nodes, func(m *machine) bool { return m.diskName() == disk })
		if survives && !slices.Contains(kept, mark) {
			lost = append(lost, mark+" "+disk)
		}
	}
	return lost
}

// checkNothingLateIsMerged relies on the worker's writing a mark whenever it goes on without some. So its last names all that may merge.
func (e *episode) checkNothingLateIsMerged(w *worker, landed []string) {
	marks := slices.DeleteFunc(slices.Clone(landed), func(file string) bool { return !strings.HasPrefix(file, w.name+".mark") })
	if len(marks) < 2 {
		return
	}
	last := len(marks) - 1
	found := strings.Fields(e.Git("show", "main:"+marks[last]))
	promise(e.T, 4, slices.Equal(found, marks[:last]), "%s was written beside %q, and main has %q", marks[last], found, marks[:last])
}

func (e *episode) worktreesOn(m *machine) (dirs []string) {
	for _, w := range e.workers {
		found, _ := filepath.Glob(filepath.Join(m.state(), "worktrees", "*-"+w.name+"-*"))
		dirs = append(dirs, found...)
	}
	return dirs
}

// processesIn are the commands of those that work below a directory.
func processesIn(dir string) (commands []string) {
	pids, _ := process.Pids()
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if cwd, _ := p.Cwd(); strings.HasPrefix(cwd, dir+"/") {
			command, _ := p.Cmdline()
			commands = append(commands, command)
		}
	}
	return commands
}

// eventually waits for what a node does in the background. Its caller says what is wrong if that never holds.
func eventually(holds func() bool) {
	for began := time.Now(); !holds() && time.Since(began) < longestPause; {
		time.Sleep(200 * time.Millisecond)
	}
}
