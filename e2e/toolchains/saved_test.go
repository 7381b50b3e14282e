//go:build toolchains

package toolchains

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// logged puts a script before a program on PATH, and counts the calls whose arguments have a text.
func logged(r *rig.Rig, program string) (_ *rig.Rig, count func(text string) int) {
	log, err := os.CreateTemp("/tmp", "troupe-calls")
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = log.Close(); _ = os.Remove(log.Name()) })
	script := r.Write(filepath.Join(r.Home, "logged", program),
		fmt.Sprintf("#!/bin/sh\necho \"$PWD: $*\" >>%s\nPATH='%s' exec %s \"$@\"\n", log.Name(), r.Env["PATH"], program))
	rig.Must(r.T, os.Chmod(script, 0o700))
	return r.With("PATH", filepath.Dir(script)+":"+r.Env["PATH"]), func(text string) int { return strings.Count(r.Read(log.Name()), text) }
}

func TestAPlainInstallRunsOnceAndNoEditOutlivesItsTree(t *testing.T) {
	const inNode, inPython = "node_modules/seven/index.js", ".venv/lib/*/site-packages/seven.py"
	for name, c := range map[string]struct {
		setup, lock, program, call, dependency, test string
		// installs is for three workers and their checks.
		installs int
	}{
		"npm":    {"npm ci", "npm install", "npm", ": ci", inNode, "seven.test.js", 2},
		"yarn1":  {"yarn install --frozen-lockfile", "true", "yarn", ": install", inNode, "seven.test.js", 2},
		"bun":    {"bun install --frozen-lockfile", "bun install", "bun", ": install", inNode, "seven.test.js", 2},
		"pnpm10": {"pnpm install --frozen-lockfile", "pnpm install", "pnpm", ": install", inNode, "seven.test.js", 2},
		"uv":     {"uv sync --locked", "uv lock", "uv", ": sync", inPython, "test_app.py", 4},
	} {
		t.Run(name, func(t *testing.T) {
			tc := toolchains[name]
			patch := func(file string) string {
				return fmt.Sprintf(`for f in %s; do chmod u+w $f; text=$(sed 's/\b7\b/8/' $f); echo "$text" >$f; done`, file)
			}
			// Each check that passes leaves the dependency patched.
			tc.setup, tc.check = c.setup, tc.check+" && "+patch(c.dependency)
			r := tc.user(t, startRegistry(t))
			shell(r, c.lock+" && rm -rf node_modules .venv && git add -f . && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m Lock")
			r, count := logged(r, c.program)
			for _, file := range []string{"a", "b"} {
				works(r, fmt.Sprintf("grep -q 7 %s && touch %s; %s", c.dependency, file, patch(c.dependency))).Exits(0).Prints("changed: " + file + "\n")
			}
			works(r, patch(c.dependency+" "+c.test)).Exits(1).Prints("[check_failed]", "it passes without this work")
			rig.Equal(t, "installs", count(c.call), c.installs)
		})
	}
}

func TestAnInstallRunsAgainWhenItMightDiffer(t *testing.T) {
	tc := toolchains["npm"]
	tc.setup = "npm install --no-package-lock"
	r, count := logged(tc.user(t, startRegistry(t)), "npm")
	for _, label := range []string{"a", "b", "c"} {
		r.Spawn("--label", label, r.Actor(scripted.Write(label, "x"), scripted.Say("done")).Brief)
	}
	r.Troupe("wait", "--all").Exits(0)
	rig.Equal(t, "installs for workers that start together", count(": install"), 2)

	works(r, `sed -i 's/"seven":"1.0.0"//' package.json`).Exits(1).Prints("[check_failed]", "it passes without this work")
	before := count(": install")
	works(r.With("NODE_ENV", "test"), "touch d").Exits(0)
	rig.Equal(t, "installs in another environment", count(": install")-before, 2)

	const generates = `echo 'module.exports = 7' >source.js; npm pkg set 'scripts.postinstall=cp source.js node_modules/seven/index.js'`
	works(r, generates, "--edit-tests").Exits(0)
	works(r, "sed -i s/7/8/ source.js").Exits(1).Prints("[check_failed]", "it passes without this work")
}

func TestTheChecksBuildCratesOnceAndTheProjectEveryTime(t *testing.T) {
	for name, target := range map[string]string{"in the tree": "", "in the cache": "target-dir = \"builds\"\n"} {
		t.Run(name, func(t *testing.T) {
			tc := toolchains["cargo"]
			tc.home = files{".cargo/config.toml": strings.Replace(tc.home[".cargo/config.toml"], "target-dir = \"builds\"\n", target, 1)}
			// Each check that passes leaves the dependency's source and its build spoilt.
			tc.check += ` && sed -i s/7/8/ "$CARGO_HOME"/registry/src/*/seven-1.0.0/src/lib.rs && for f in "${CARGO_TARGET_DIR:-target}"/debug/deps/libseven*; do echo >"$f"; done`
			tc.project = with(tc.project, "build.rs", `fn main() { println!("cargo:rustc-env=N={}", std::fs::read_to_string("n").unwrap()); }`)
			tc.project["n"], tc.project["src/lib.rs"] = "7", tc.project["src/lib.rs"]+"#[test]\nfn is_read() { assert_eq!(env!(\"N\"), \"7\") }\n"
			r, count := logged(tc.user(t, startRegistry(t)), "rustc")
			r = r.With("RUSTC", filepath.Join(r.Home, "logged/rustc"))
			works(r, "touch a").Exits(0).Prints("check passed")
			works(r, "touch b").Exits(0)
			works(r, "printf 8 >n").Exits(1).Prints("[check_failed]", "it passes without this work")
			works(r, "echo 'pub fn broken(' >>src/lib.rs").Exits(1).Prints("[check_failed]", "it passes without this work")
			rig.Equal(t, "builds of the dependency, for the workers and for the checks", count("--crate-name seven"), 2)
		})
	}
}
