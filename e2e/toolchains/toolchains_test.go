//go:build toolchains

// Package toolchains installs a dependency and runs a test with each real package manager, under the default sandbox.
// It fetches those managers, so it runs only with `-tags toolchains`.
package toolchains

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

type toolchain struct {
	// source is nil for a program that must be on PATH.
	source source
	// home is the user's settings, and project the repository. In both, URL stands for the registry's.
	home, project files
	setup, check  string
	// env is further variables of the user's shell, as name and value in turn.
	env []string
}

var (
	npmrc       = files{".npmrc": "registry=URL/npm/\nupdate-notifier=false\naudit=false\n"}
	nodeProject = files{
		"package.json":  `{"name":"app","private":true,"scripts":{"test":"node --test"},"dependencies":{"seven":"1.0.0"}}`,
		"seven.test.js": `require('node:test').test('it', () => require('node:assert').equal(require('seven'), 7))`,
	}
	// multiprocessing needs /dev/shm.
	pythonTest = "import multiprocessing, unittest, seven\n\nclass Test(unittest.TestCase):\n" +
		"    def test(self):\n        with multiprocessing.Lock():\n            self.assertEqual(seven.N, 7)\n"
	pyproject = "[project]\nname = \"app\"\nversion = \"1\"\nrequires-python = \">=3.9\"\ndependencies = [\"seven\"]\n"
)

func with(content files, name, text string) files {
	content = maps.Clone(content)
	content[name] = text
	return content
}

func pnpm(version string, home files) toolchain {
	return toolchain{source: fromNpm("pnpm@" + version), home: home, project: nodeProject, setup: "pnpm install", check: "pnpm test"}
}

// onNewNode is for a program that needs a newer Node than the tests do.
func onNewNode(tc toolchain) toolchain {
	program := tc.source
	tc.source = func(t *testing.T) string { return program(t) + ":" + fromConda("nodejs=24")(t) }
	return tc
}

var toolchains = map[string]toolchain{
	"npm":    {home: npmrc, project: nodeProject, setup: "npm install", check: "npm test"},
	"pnpm9":  pnpm("9.15.9", npmrc),
	"pnpm10": pnpm("10.34.10", npmrc),
	"pnpm11": onNewNode(pnpm("11.29.1", npmrc)),
	"yarn1": {
		source: fromNpm("yarn@1.22.22"), setup: "yarn install --frozen-lockfile", check: "yarn test",
		project: with(nodeProject, "yarn.lock", "# yarn lockfile v1\n\nseven@1.0.0:\n  version \"1.0.0\"\n  resolved \"URL/npm/seven/-/seven-1.0.0.tgz\"\n"),
		home:    files{".yarnrc": "registry \"URL/npm/\"\ndisable-self-update-check true\n"},
	},
	"yarn4": {
		source: fromNpm("@yarnpkg/cli-dist@4.19.0"), project: nodeProject, setup: "yarn install", check: "yarn test",
		home: files{".yarnrc.yml": "npmRegistryServer: URL/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n"},
	},
	"bun": {
		source: fromNpm("bun@1.5.0"), home: npmrc, project: nodeProject, setup: "bun install", check: "bun test",
		env: []string{"DO_NOT_TRACK", "1"},
	},
	"go": {
		home: files{".config/go/env": "GOPROXY=URL/go\nGOSUMDB=off\n"}, setup: "go mod tidy", check: "go test ./...",
		project: files{
			"go.mod": "module app\n\ngo 1.22\n\nrequire example.invalid/seven v1.0.0\n",
			"app_test.go": "package app\n\nimport (\n\t\"testing\"\n\n\t\"example.invalid/seven\"\n)\n\n" +
				"func TestSeven(t *testing.T) {\n\tif seven.N != 7 {\n\t\tt.Fail()\n\t}\n}\n",
		},
	},
	"cargo": {
		home:  files{".cargo/config.toml": "[build]\ntarget-dir = \"builds\"\n[source.crates-io]\nreplace-with = \"local\"\n[source.local]\nregistry = \"sparse+URL/cargo/\"\n"},
		setup: "cargo fetch", check: "cargo test",
		project: files{
			"Cargo.toml": "[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\nseven = \"1\"\n",
			"src/lib.rs": "#[test]\nfn is_seven() { assert_eq!(seven::N, 7) }\n",
		},
		env: []string{"RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))},
	},
	"pip": {
		home:    files{".config/pip/pip.conf": "[global]\nindex-url = URL/pypi\ntrusted-host = 127.0.0.1\ndisable-pip-version-check = true\n"},
		project: files{"test_app.py": pythonTest}, setup: "python3 -m venv .venv && .venv/bin/pip install seven", check: ".venv/bin/python -m unittest",
	},
	"uv": {
		source: fromConda("uv=0.12.21"), setup: "uv sync", check: "uv run python -m unittest",
		home:    files{".config/uv/uv.toml": "index-url = \"URL/pypi\"\npython-downloads = \"never\"\n"},
		project: files{"test_app.py": pythonTest, "pyproject.toml": pyproject},
	},
	"poetry": {
		source: fromConda("poetry=2.5.1"), setup: "poetry install", check: "poetry run python -m unittest",
		home: files{".config/pypoetry/config.toml": "[keyring]\nenabled = false\n"},
		project: files{
			"test_app.py":    pythonTest,
			"pyproject.toml": pyproject + "[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = \"local\"\nurl = \"URL/pypi\"\n",
		},
	},
}

// Where a project has no lockfile, each worktree makes its own.
const ignored = "node_modules\n.yarn\n.pnp.*\n.venv\n__pycache__\ntarget\n*.lock\n*-lock.*\ngo.sum\n"

// user is a shell with this toolchain in a project of its kind, and with nothing in any cache.
func (tc toolchain) user(t *testing.T, reg *registry) *rig.Rig {
	r := rig.Own(t).With(tc.env...).With("XDG_CACHE_HOME", "")
	r.Write(filepath.Join(r.Home, ".cache/troupe/keep"), "")
	rig.Must(t, os.Symlink(filepath.Join(rig.DevCache, "cache/troupe/runtime"), filepath.Join(r.Home, ".cache/troupe/runtime")))
	for dir, content := range map[string]files{r.Home: tc.home, r.Dir: tc.project} {
		for name, text := range content {
			r.Write(filepath.Join(dir, name), strings.ReplaceAll(text, "URL", reg.url))
		}
	}
	r.Git("add", "-A")
	r.Write(".gitignore", ignored)
	r.Write(".troupe.yaml", fmt.Sprintf("setup: %q\ncheck: %q\nrepairs: 0\n", tc.setup, tc.check))
	r.Commit("Add the project")
	if tc.source == nil {
		return r
	}
	return r.With("PATH", tc.source(t)+":"+r.Env["PATH"])
}

func TestEachToolchainInstallsAndTestsInAWorktree(t *testing.T) {
	for name, tc := range toolchains {
		t.Run(name, func(t *testing.T) {
			reg := startRegistry(t)
			r := tc.user(t, reg)
			spawn := func(label string, edit scripted.Reply) *rig.Actor {
				w := r.Actor(edit, scripted.Bash(tc.check+" && echo all-passed"), scripted.Say("done"))
				r.Spawn("--label", label, w.Brief)
				return w
			}
			// At once, on cold caches.
			workers := map[string]*rig.Actor{}
			for _, label := range []string{"a", "b", "c"} {
				workers[label] = spawn(label, scripted.Write(label+".txt", "x"))
			}
			for label, w := range workers {
				rig.Lacks(t, r.Troupe("wait", label).Exits(0).Prints(label+".txt", "check passed").Stdout, "denied")
				rig.Contains(t, w.Last().LastResult(), "all-passed")
			}

			downloads := reg.downloads.Load()
			w := spawn("wrong", scripted.Bash("sed -i 's/\\b7\\b/8/' $(git ls-files '*test*' '*.rs')"))
			r.Troupe("wait", "wrong").Exits(1).Prints("[check_failed]")
			rig.Lacks(t, w.Last().LastResult(), "all-passed")
			rig.Equal(t, "a new worktree downloads again", reg.downloads.Load() > downloads, false)
		})
	}
}
