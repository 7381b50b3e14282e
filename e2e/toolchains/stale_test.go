//go:build toolchains

package toolchains

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func works(r *rig.Rig, command string, flags ...string) rig.Result {
	return r.Troupe(append([]string{"run", r.Actor(scripted.Bash(command), scripted.Say("done")).Brief}, flags...)...)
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
			// The file is written in place, as a hard link needs to carry the edit.
			patch := fmt.Sprintf(`for f in %s %s; do chmod u+w $f; text=$(sed 's/\b7\b/8/' $f); echo "$text" >$f; done; %s && echo all-passed`,
				c.dependency, c.test, tc.check)
			w := r.Actor(scripted.Bash(patch), scripted.Say("done"))
			r.Troupe("run", w.Brief).Exits(1).Prints("[check_failed]", "it passes without this work")
			rig.Contains(t, w.Last().LastResult(), "all-passed")
		})
	}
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

// initialized is a project with the settings that `init` writes. Its packages come from the user's own registries.
func initialized(t *testing.T, tc toolchain) *rig.Rig {
	for _, name := range []string{"PIP_CERT", "SSL_CERT_FILE"} {
		tc.env = append(tc.env, name, os.Getenv(name))
	}
	// The Java that comes with Gradle does not trust the user's certificates.
	java, err := exec.LookPath("java")
	rig.Must(t, err)
	java, err = filepath.EvalSymlinks(java)
	rig.Must(t, err)
	tc.env = append(tc.env, "JAVA_HOME", cmp.Or(os.Getenv("JAVA_HOME"), filepath.Dir(filepath.Dir(java))))
	r := tc.user(t, startRegistry(t))
	rig.Must(t, os.Remove(r.Path(".troupe.yaml")))
	r.Troupe("init").Exits(0)
	r.Write(".troupe.yaml", r.Read(".troupe.yaml")+"repairs: 0\n")
	r.Write(".gitignore", ignored+"build\n.gradle\n*.egg-info\n")
	r.Commit("Add the settings")
	return r
}

func pom(name, rest string) string {
	return `<project><modelVersion>4.0.0</modelVersion><groupId>invalid.example</groupId><version>1</version><artifactId>` + name +
		`</artifactId><properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>` +
		rest + `</project>`
}

const (
	javaCore = "public class Core { public static int n() { return 7; } }"
	javaTest = "public class AppTest { @org.junit.Test public void n() { org.junit.Assert.assertEquals(7, Core.n()); } }"
)

func TestMavenUsesNoInstalledJar(t *testing.T) {
	const dependency = "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>"
	r := initialized(t, toolchain{project: files{
		"pom.xml":      pom("all", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"),
		"core/pom.xml": pom("core", ""), "core/src/main/java/Core.java": javaCore, "app/src/test/java/AppTest.java": javaTest,
		"app/pom.xml": pom("app", fmt.Sprintf("<dependencies>"+dependency+dependency+"</dependencies>", "invalid.example", "core", "1", "junit", "junit", "4.13.2")),
	}})
	const breaks = "sed -i s/7/8/ core/src/main/java/Core.java"
	works(r, breaks).Exits(1).Prints("[check_failed]", "it passes without this work")

	r.Write(".troupe.yaml", "repairs: 0\n")
	works(r, "touch a", "--check", "mvn -B -q install").Exits(0)
	r.Troupe("land").Exits(0)
	works(r, breaks, "--check", "mvn -B -q test -pl app").Exits(1).Prints("[check_failed]", "give Maven `-am`")
}

func TestWhatInitWritesWorksAndCoversTheCode(t *testing.T) {
	for name, c := range map[string]struct {
		toolchain
		file string
	}{
		"gradle": {toolchain{source: fromConda("gradle"), project: files{
			"build.gradle":            "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
			"src/main/java/Core.java": javaCore, "src/test/java/AppTest.java": javaTest,
		}}, "src/main/java/Core.java"},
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
