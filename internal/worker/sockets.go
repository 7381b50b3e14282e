package worker

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"troupe/internal/home"
	"troupe/internal/render"
)

// socketNames are parts of the paths that servers give their sockets.
var socketNames = []string{"sock", "tmux-", "/.s.", "/S.", "agent", "/bus", "dbus", "ssh", "wayland-", "-unix/", "pipewire", "pulse/", "/systemd/", ".ipc"}

// mayBeSocket judges a missing entry of `writable`. In a temp directory a worker can make a directory by itself.
func (p Place) mayBeSocket(path string, temp []string) bool {
	if ext := filepath.Ext(path); ext == ".sock" || ext == ".socket" || strings.HasPrefix(filepath.Base(path), "S.") {
		return true
	}
	path = followLinks(path)
	if slices.ContainsFunc(temp, func(dir string) bool { return home.Contains(dir, path) }) {
		return true
	}
	return slices.ContainsFunc([]string{"/tmp", "/run", "/var/run", p.Launch.Env["TMPDIR"], p.Launch.Env["XDG_RUNTIME_DIR"]}, func(dir string) bool {
		if !filepath.IsAbs(dir) {
			return false
		}
		below, ok := strings.CutPrefix(path, followLinks(dir)+"/")
		return ok && slices.ContainsFunc(socketNames, func(name string) bool { return strings.Contains("/"+below, name) })
	})
}

// FindDenialOf is FindDenial for a known command, which may name a socket that the complaint does not, as with curl and Python.
func (p Place) FindDenialOf(command string, exitCode int, output string, writable []string) Denial {
	found := p.FindDenial(exitCode, output, writable)
	if found.Line != "" || exitCode == 0 || !p.Config.Sandbox {
		return found
	}
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "curl: (7)") || strings.HasSuffix(line, "[Errno 13] Permission denied") {
			found = p.deniedSocket(line, strings.ReplaceAll(command, "=", " "), writable)
			found.sure = false // the socket may be the run's own
			break
		}
	}
	return found
}

// deniedSocket finds in text a socket that the user may connect to, and the worker may not.
func (p Place) deniedSocket(line, text string, writable []string) Denial {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" "+aroundPath, r) })
	for _, word := range words[:min(len(words), 100)] {
		if !filepath.IsAbs(word) {
			continue
		}
		path := followLinks(filepath.Clean(word))
		if info, err := os.Stat(path); err != nil || info.Mode().Type() != fs.ModeSocket || unix.Access(path, unix.W_OK) != nil ||
			slices.Contains(writable, path) || home.Contains(string(p.Home), path) {
			continue
		}
		return Denial{
			Line: fmt.Sprintf("%s (other programs' sockets are closed to workers; if they should use this one, add %s to `writable` in %s)",
				render.Excerpt(line, 200), filepath.Clean(word), p.Home.Settings()),
			what: "a connection", sure: true, grantable: true,
			told: "The sandbox refused this socket, and only the user can open it; if the brief needs it, say so.",
		}
	}
	return Denial{}
}
