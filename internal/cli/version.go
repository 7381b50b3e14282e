package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"troupe/internal/pinned"
)

// version is what a bug report needs. Go takes the first word from the commit's tag, or else its date and hash.
func version() string {
	build, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("%s %s/%s, %s, pinned DSH %s", build.Main.Version, runtime.GOOS, runtime.GOARCH, build.GoVersion, pinned.Version)
}
