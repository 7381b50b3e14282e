package toolchain

import (
	_ "embed"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
)

const (
	// WrapperDir is in a worktree only while it is made ready.
	WrapperDir = ".troupe-crates"
	// BuiltCrates is where the wrapper finds the crates that it need not compile, and leaves those that it has.
	BuiltCrates = WrapperDir + "/built"
)

//go:embed rustc.sh
var rustcWrapper string

var (
	downloadedPackage = lazy.Regexp(`(?m)^source = `)
	// comparesErrors are the crates whose tests would see that the wrapper has renamed the dependencies' sources.
	comparesErrors = lazy.Regexp(`(?m)^name = "(trybuild|ui_test|compiletest_rs)"`)
)

// CanWrapRustc reports whether the project in dir has locked dependencies that the wrapper may build.
// It puts the paths in patterns for sed.
func CanWrapRustc(dir, cache string) bool {
	lock, _ := readRegular(filepath.Join(dir, "Cargo.lock")) // without it a build would write one
	return downloadedPackage().Match(lock) && !comparesErrors().Match(lock) && !strings.ContainsAny(dir+cache, "|&\\*[]^$=\n")
}

// WrapRustc writes the wrapper in a new WrapperDir, or beside the BuiltCrates that it has.
func WrapRustc(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, BuiltCrates), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, WrapperDir, "rustc"), []byte(rustcWrapper), 0o755)
}

// Wrapped makes one of CargoBuilds use the wrapper. It does nothing if the user has a wrapper, which may change what is built.
// The variable is not RUSTC_WRAPPER, on which a build script may depend.
func Wrapped(build, dir, target string) string {
	if !strings.Contains(build, " --locked") {
		build += " --locked"
	}
	return `[ -n "$RUSTC_WRAPPER$CARGO_BUILD_RUSTC_WRAPPER" ] || grep -qs wrapper "$CARGO_HOME"/config* || TROUPE_TARGET=` + render.ShellWord(target) +
		" CARGO_BUILD_RUSTC_WRAPPER=" + render.ShellWord(filepath.Join(dir, WrapperDir, "rustc")) + " " + build
}
