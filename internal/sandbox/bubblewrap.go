package sandbox

import (
	"io/fs"
	"os"
)

// bubblewrapOptions leave the process ids shared, so that what a command starts with & outlives it
// and a later command can end it.
func bubblewrapOptions(r rules) []string {
	options := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	// With these, root could read another process's memory, write through its /proc/PID/root, or mount / again.
	for _, capability := range []string{"CAP_SYS_PTRACE", "CAP_SYS_ADMIN", "CAP_SYS_RAWIO"} {
		options = append(options, "--cap-drop", capability)
	}
	var last []string
	for _, path := range r.paths() {
		switch info, err := os.Lstat(path); {
		case err != nil || info.Mode().Type() == fs.ModeSymlink: // There is nothing to mount on.
		case path == "/dev/ptmx" || contains("/dev/pts", path): // --dev brings its own, which these would break.
		case r[path] == writable && info.Mode()&fs.ModeDevice != 0:
			options = append(options, "--dev-bind", path, path)
		case r[path] == writable:
			options = append(options, "--bind", path, path)
		case r[path] == readable:
			options = append(options, "--ro-bind-try", path, path)
		case info.IsDir():
			options, last = append(options, "--tmpfs", path), append(last, "--remount-ro", path)
		default: // A device cannot be opened on such a mount.
			options = append(options, "--ro-bind", os.DevNull, path)
		}
	}
	return append(options, last...)
}
