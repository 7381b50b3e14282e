package machines

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"troupe/internal/cluster"
)

// Platform is this machine's GOOS/GOARCH.
const Platform = cluster.Platform

// hashPrefix starts the version of a build that names no commit, and so has no twin for another platform.
const hashPrefix = "sha256-"

// Version is what a daemon and its nodes must agree on. It is the same for one commit on every platform.
var Version = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && sourceVersion(info) != "" {
		return sourceVersion(info), nil
	}
	program, err := ownProgram()
	return hashVersion(program), err
})

// ownProgram reads the running executable, on Linux even after an upgrade has replaced its file.
func ownProgram() ([]byte, error) {
	if program, err := os.ReadFile("/proc/self/exe"); err == nil {
		return program, nil
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func hashVersion(program []byte) string {
	return fmt.Sprintf("%s%.8x", hashPrefix, sha256.Sum256(program))
}

// sourceVersion is empty unless the build names all of its source. The commit comes first, since a tag may be made between two builds.
func sourceVersion(info *debug.BuildInfo) string {
	switch revision := setting(info, "vcs.revision"); {
	case setting(info, "vcs.modified") == "true" || strings.Contains(info.Main.Version, "+dirty"):
		return ""
	case revision != "":
		return fmt.Sprintf("%.12s", revision)
	case strings.HasPrefix(info.Main.Version, "v"):
		return info.Main.Version
	}
	return ""
}

func setting(info *debug.BuildInfo, key string) string {
	for _, s := range info.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// identify reads the version and the platform of a build of troupe, without running it.
func identify(program []byte) (version, platform string, ok bool) {
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil || !strings.HasSuffix(info.Path, "cmd/troupe") {
		return "", "", false
	}
	if version = sourceVersion(info); version == "" {
		version = hashVersion(program)
	}
	return version, setting(info, "GOOS") + "/" + setting(info, "GOARCH"), true
}
