package socket

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"

	"troupe/internal/api"
)

// OwnBuild describes this program's file as it is now.
func OwnBuild() (b api.Build, err error) {
	if b.Path, err = os.Executable(); err != nil {
		return b, err
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.time" {
				b.Committed = setting.Value
			}
		}
	}
	info, err := os.Stat(b.Path)
	if err == nil {
		b.Modified = info.ModTime().UnixNano()
		b.Stamp = fmt.Sprint(info.Sys().(*syscall.Stat_t).Ino, info.Size(), b.Modified)
	}
	return b, err
}

// Hash tells builds apart. It is empty for a file that cannot be read, or is nil.
func Hash(executable *os.File) string {
	hash := sha256.New()
	if _, err := io.Copy(hash, executable); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
