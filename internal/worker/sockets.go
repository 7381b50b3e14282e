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

// deniedSocket finds in a complaint a socket that the user may connect to, and the worker may not.
func (p Place) deniedSocket(line string, writable []string) Denial {
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" "+aroundPath, r) })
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
