// Package pinned installs and finds troupe's private runtime: one version of DSH, from DeepSeek's Python wheel.
// The wheel holds an executable that needs neither Python nor Node.
//
// To change the runtime, edit Version and requirement, and give each platform the hash and size of the file from
//
//	pip download --no-deps --only-binary=:all: --platform TAG REQUIREMENT
package pinned

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const (
	// Version is the version of DSH in the runtime.
	Version = "0.2.1-rc.2"

	requirement = "deepseek-harness-runtime-bin==0.2.1rc2"
	// minPython is what the wheel asks for. Installers are told that they have it, since no Python in the wheel is run.
	minPython = "3.10"

	ownDSH = "install DSH yourself, and put dsh on PATH or set DSH_BINARY"
)

// Runtime is an installed DSH.
type Runtime struct {
	// Program is the absolute path of its executable.
	Program string
}

// platform is one system's wheel.
type platform struct {
	// name, pipTag and uvTarget are what DSH, pip and uv call the system.
	name, pipTag, uvTarget string
	// loader is glibc's, which the executable needs on Linux.
	loader    string
	sha256    string
	megabytes int64
}

var platforms = map[string]platform{
	"linux/amd64": {
		"linux-x64", "manylinux_2_28_x86_64", "x86_64-manylinux_2_28", "/lib64/ld-linux-x86-64.so.2",
		"0a0a4eb85a22cd9339972e6a5ced77a27ec791353a5b220e3e10b8cdbbdeca39", 95,
	},
	"linux/arm64": {
		"linux-arm64", "manylinux_2_28_aarch64", "aarch64-manylinux_2_28", "/lib/ld-linux-aarch64.so.1",
		"71ed869e3e9a0e3ea398521730889d2d7e154767834165f1553755818e3f2a78", 97,
	},
	"darwin/amd64": {
		"macos-x64", "macosx_14_0_x86_64", "x86_64-apple-darwin", "",
		"80614eee24916ce97d692baf8aed3ba146ed00fc2155d266cb0ede98d9354139", 94,
	},
	"darwin/arm64": {
		"macos-arm64", "macosx_14_0_arm64", "aarch64-apple-darwin", "",
		"96a173abd14141d5328a78791b69729cbfe22fa3e9daf1dc2600d0daa4d6bb28", 90,
	},
}

// Find returns the runtime under cacheDir, if it is installed. It starts no process.
func Find(cacheDir string) (Runtime, bool) {
	s, err := locate(cacheDir, runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		return Runtime{}, false
	}
	return s.find()
}

// site is where the runtime for one platform belongs.
type site struct {
	platform
	dir string
}

func locate(cacheDir, system string) (site, error) {
	p, ok := platforms[system]
	if !ok {
		return site{}, fmt.Errorf("troupe's private DSH runs on Linux and macOS (amd64, arm64), not on %s; %s", system, ownDSH)
	}
	dir, err := filepath.Abs(filepath.Join(cacheDir, "runtime", p.name+"-"+p.sha256[:12]))
	return site{p, dir}, err
}

func (p platform) runtimeIn(dir string) Runtime {
	return Runtime{Program: filepath.Join(dir, "deepseek-harness-sdk-runtime-"+p.name)}
}

// find also looks for ripgrep, which a cache cleaner may have taken and left the rest.
func (s site) find() (Runtime, bool) {
	if rt := s.runtimeIn(s.dir); exists(rt.Program) && exists(rt.Program+"-rg") {
		return rt, true
	}
	return Runtime{}, false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
