package toolchain

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

// CargoSettings are a project's files, besides each Cargo.toml, that decide how its dependencies are built.
var CargoSettings = []string{"Cargo.lock", ".cargo/config.toml", ".cargo/config", "rust-toolchain", "rust-toolchain.toml"}

// CargoMetadata is the command whose output CargoTarget reads.
const CargoMetadata = "cargo metadata --quiet --no-deps --format-version 1"

var (
	cargoFetch   = lazy.Regexp(`^(cargo fetch( --locked)?)?$`)
	cargoCommand = lazy.Regexp(`^cargo (test|build|check|clippy)( [\w=,./-]+)*$`)
	separator    = lazy.Regexp(`&&|;|\n`)
	// cargoReadsSources matches the settings by which a file of the project's could reach a dependency's build.
	cargoReadsSources = lazy.Regexp(`(?m)wrapper|linker|link-arg|\benv\b|\brustc\s*=|\bpaths?\s*=|directory|local-registry|include|build-dir|-L`)
	lockedPackage     = lazy.Regexp(`(?m)^name = "([^"]+)"\r?\nversion = "[^"]+"\r?\n(source = )?`)
	unitHash          = lazy.Regexp(`-([0-9a-f]{16})(\.|$)`)
)

// CargoBuilds are commands that compile what a check would, and run none of it. There are none if the dependencies of
// the project in dir might be built otherwise after its setup, or with other sources.
func CargoBuilds(dir, setup, check string) (builds []string) {
	if !exists(filepath.Join(dir, "Cargo.toml")) || !cargoFetch().MatchString(strings.TrimSpace(setup)) ||
		!noneMatch(dir, []string{".cargo/config.toml", ".cargo/config"}, cargoReadsSources().Match) {
		return nil
	}
	for _, command := range separator().Split(check, -1) {
		command, _, _ = strings.Cut(strings.TrimSpace(command), " -- ")
		// Another target directory, or other settings, would leave the stubs' build where a check finds it.
		if !cargoCommand().MatchString(command) || strings.Contains(command, "-dir") || strings.Contains(command, "--config") || strings.Contains(command, "--manifest-path") {
			continue
		}
		if strings.HasPrefix(command, "cargo test") && !strings.Contains(command, "--no-run") {
			command += " --no-run"
		}
		builds = append(builds, command)
	}
	return builds
}

// CargoTarget is the one directory in which cargo builds, or empty.
func CargoTarget(metadata string) string {
	var dirs struct {
		Target string `json:"target_directory"`
		Build  string `json:"build_directory"`
	}
	for line := range strings.Lines(metadata) {
		if json.Unmarshal([]byte(line), &dirs) == nil && (dirs.Build == "" || dirs.Build == dirs.Target) {
			return dirs.Target
		}
	}
	return ""
}

// StubRust empties a project's Rust files, so that a build runs none of its code.
func StubRust(dir string, files []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range files {
		if root.Remove(name) != nil { // outside a sparse checkout
			continue
		}
		if err := root.WriteFile(name, []byte("//! A stub.\n#[allow(dead_code)]\nfn main() {}\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// CargoDependencies lists what a target directory has of the packages that the project in dir downloads, as paths from it.
// Of a layout that it does not know it lists nothing.
func CargoDependencies(dir, target string) (paths []string) {
	lock, _ := readRegular(filepath.Join(dir, "Cargo.lock")) // without it nothing is known to be downloaded
	var downloaded, local []string
	for _, pkg := range lockedPackage().FindAllStringSubmatch(string(lock), -1) {
		if pkg[2] == "" {
			local = append(local, pkg[1])
		} else {
			downloaded = append(downloaded, pkg[1])
		}
	}
	for _, fingerprints := range append(glob(target, "*/.fingerprint"), glob(target, "*/*/.fingerprint")...) {
		hashes := map[string]bool{}
		for _, unit := range glob(filepath.Join(target, fingerprints), "*") {
			if hash := unitHash().FindStringSubmatch(unit); hash != nil {
				name := strings.TrimSuffix(unit, hash[0])
				hashes[hash[1]] = slices.Contains(downloaded, name) && !slices.Contains(local, name)
			}
		}
		profile := filepath.Dir(fingerprints)
		for _, kind := range []string{".fingerprint", "build", "deps"} {
			for _, name := range glob(filepath.Join(target, profile, kind), "*") {
				if hash := unitHash().FindStringSubmatch(name); hash != nil && hashes[hash[1]] {
					paths = append(paths, filepath.Join(profile, kind, name))
				}
			}
		}
	}
	if len(paths) > 0 {
		paths = append(paths, glob(target, "CACHEDIR.TAG")...)
	}
	return paths
}
