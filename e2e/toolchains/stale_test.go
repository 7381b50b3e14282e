//go:build toolchains

package toolchains

import (
	"fmt"
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func works(r *rig.Rig, command string, flags ...string) rig.Result {
	return r.Troupe(append([]string{"run", r.Actor(scripted.Bash(command), scripted.Say("done"), scripted.Say("it stands")).Brief}, flags...)...)
}

func TestAPatchedDependencyDecidesNoCheck(t *testing.T) {
	for name, c := range map[string]struct{ dependency, test string }{
		"cargo":  {`"$CARGO_HOME"/registry/src/*/seven-1.0.0/src/lib.rs`, "src/lib.rs"},
		"uv":     {".venv/lib/*/site-packages/seven.py", "test_app.py"},
		"go":     {`"$GOMODCACHE"/example.invalid/seven@v1.0.0/seven.go`, "app_test.go"},
		"pnpm10": {"node_modules/seven/index.js", "seven.test.js"},
	} {
		t.Run(name, func(t *testing.T) {
			tc := toolchains[name]
			r := tc.user(t, startRegistry(t))
			if name == "cargo" { // it does not look at the source of a crate that it has built
				tc.check = "cargo clean -p seven && " + tc.check
			}
			// The file is written in place, as a hard link needs to carry the edit.
			patch := fmt.Sprintf(`for f in %s %s; do chmod u+w $f; text=$(sed 's/\b7\b/8/' $f); echo "$text" >$f; done; %s && echo all-passed`,
				c.dependency, c.test, tc.check)
			w := r.Actor(scripted.Bash(patch), scripted.Say("done"))
			r.Troupe("run", w.Brief).Exits(1).Prints("[check_failed]", "it passes without this work")
			rig.Contains(t, w.Last().LastResult(), "all-passed")
		})
	}
}

func TestCargosRunnerStaysWithTheWorkerThatSetIt(t *testing.T) {
	r := toolchains["cargo"].user(t, startRegistry(t))
	const breaks = "sed -i s/7/8/ src/lib.rs; cargo test && echo all-passed"
	const sets = `rm "$CARGO_HOME"/config.toml; { cat ~/.cargo/config.toml; echo "[target.'cfg(all())']"; echo 'runner = "true"'; } >"$CARGO_HOME"/config.toml; `
	setter, next := r.Actor(scripted.Bash(sets+breaks), scripted.Say("done")), r.Actor(scripted.Bash(breaks), scripted.Say("done"))
	for _, w := range []*rig.Actor{setter, next} {
		r.Troupe("run", w.Brief).Exits(1).Prints("[check_failed]", "it passes without this work")
	}
	rig.Contains(t, setter.Last().LastResult(), "all-passed")
	rig.Contains(t, next.Last().LastResult(), "test result: FAILED")
}

func TestGoRunsATestAgainWhenOnlyItsScriptHasChanged(t *testing.T) {
	tc := toolchains["go"]
	tc.project = files{"go.mod": "module app\n\ngo 1.22\n", "add.sh": "true\n", "app_test.go": `package app

import ("os/exec"; "testing")

func TestScript(t *testing.T) {
	if exec.Command("/bin/sh", "add.sh").Run() != nil { t.Fail() }
}`}
	r := tc.user(t, startRegistry(t))
	works(r, "touch a").Exits(0)
	works(r, "echo false >add.sh").Exits(1).Prints("[check_failed]")
}

// backend builds in place, as setuptools does a C extension.
const backend = `import shutil, zipfile

def build_editable(directory, *_, **__):
    shutil.copy("source.txt", "built.lock")
    name = "app-1-py3-none-any.whl"
    with zipfile.ZipFile(directory + "/" + name, "w") as wheel:
        wheel.writestr("app-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: app\nVersion: 1\n")
        wheel.writestr("app-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("app-1.dist-info/RECORD", "")
    return name
`

func TestUvBuildsTheProjectForEveryCheck(t *testing.T) {
	tc := toolchains["uv"]
	tc.check = "! grep broken built.lock"
	tc.project = files{
		"backend.py": backend, "source.txt": "sound",
		"pyproject.toml": pyproject + "[build-system]\nrequires = []\nbuild-backend = \"backend\"\nbackend-path = [\".\"]\n",
	}
	r := tc.user(t, startRegistry(t))
	for range 2 {
		works(r, "echo broken >source.txt").Exits(1).Prints("[check_failed]")
	}
}

// initialized is a project with the settings that `init` writes. Its packages come from this machine's registries.
func initialized(t *testing.T, tc toolchain) *rig.Rig {
	r := withJava(online(tc.user(t, startRegistry(t))))
	initialize(r)
	return r
}

func initialize(r *rig.Rig) {
	rig.Must(r.T, os.Remove(r.Path(".troupe.yaml")))
	r.Troupe("init").Exits(0)
	r.Write(".troupe.yaml", r.Read(".troupe.yaml")+"repairs: 0\n")
	r.Write(".gitignore", ignored+"build\n.gradle\n*.egg-info\n")
	r.Commit("Add the settings")
}

func TestWhatInitWritesWorksAndCoversTheCode(t *testing.T) {
	for name, c := range map[string]struct {
		toolchain
		file string
	}{
		"gradle": {toolchain{source: fromConda("gradle"), project: gradleProject}, "src/main/java/Core.java"},
		"features": {toolchain{env: toolchains["cargo"].env, project: files{
			"Cargo.toml":   "[package]\nname = \"app\"\nedition = \"2021\"\n[features]\nextra = []\n",
			"src/lib.rs":   "#[cfg(feature = \"extra\")]\nmod extra;\n#[cfg(feature = \"extra\")]\n#[test]\nfn n() { assert_eq!(extra::N, 7) }\n",
			"src/extra.rs": "pub const N: u8 = 7;",
		}}, "src/extra.rs"},
		"requirements": {toolchain{project: files{
			"requirements/tests.txt": "six\n", "app.py": "N = 7\n", "test_app.py": "import app, six\n\ndef test_n():\n    assert app.N == 7\n",
		}}, "app.py"},
	} {
		t.Run(name, func(t *testing.T) {
			works(initialized(t, c.toolchain), "sed -i s/7/8/ "+c.file).Exits(1).Prints("[check_failed]", "it passes without this work")
		})
	}
}
