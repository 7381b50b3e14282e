package guard

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"troupe/internal/git"
	"troupe/internal/run"
)

type files = map[string]string

// commits has the files of "base" and "head".
type commits map[string]files

func (c commits) File(_ context.Context, commit, path string) (string, bool, error) {
	return c[commit][path], c[commit][path] != "", nil
}

func (c commits) Changes(_ context.Context, from, to string) (changes []git.Change, _ error) {
	for _, path := range slices.Sorted(maps.Keys(c[to])) {
		if c[from][path] != c[to][path] {
			changes = append(changes, git.Change{Path: path, Old: c[from][path], New: c[to][path]})
		}
	}
	return changes, nil
}

// find makes a change, in which an empty file is a deleted one.
func find(t *testing.T, check string, base, change files) Edits {
	head := maps.Clone(base)
	maps.Copy(head, change)
	edits, err := Find(t.Context(), commits{"base": base, "head": head}, "base", "head", []run.Check{{Command: check}}, []string{"golden", "**/*.want"})
	if err != nil {
		t.Fatal(err)
	}
	return edits
}

func TestWhichFilesAreGuarded(t *testing.T) {
	base := files{
		"check.sh": "#!/bin/sh\r\nsh scripts/lint.sh && ./add.sh 1 2\r\n", "scripts/lint.sh": "x", "add.sh": "x", "go.sh": "x", "out.txt": "x",
		"a_test.go": "x", "spec/spec.go": "x", "x/testdata/in.txt": "x", "tests/helper.py": "x", "src/a.spec.ts": "x", "latest.py": "x",
		"src/main/java/test/A.java": "x", "src/test/java/ATest.java": "x", "golden/a": "x", "b/c.want": "x", "README.md": "x",
		"package.json": `{"scripts": {"test": "node ci/run.js"}}`, "ci/run.js": "x", "svc/go.sh": "x",
		"scripts/ci": `sh "$(dirname "$0")/lint.sh"`, "Makefile": "verify: quick\nquick:\n\t@sh check.sh\n", "justfile": "x", "expected.txt": "x",
	}
	for _, tc := range []struct{ check, changed, guarded string }{
		{"./check.sh", "check.sh scripts/lint.sh add.sh README.md", "check.sh scripts/lint.sh"},
		{"timeout 5m env A=b bash -x 'go.sh'", "go.sh", "go.sh"},
		{"cd svc && sh go.sh", "go.sh svc/go.sh", "svc/go.sh"},
		{"./add.sh 1 2 | grep 3; test $(./go.sh) = 1; grep -q x out.txt", "add.sh go.sh out.txt", ""},
		{"npm test", "ci/run.js", "ci/run.js"},
		{"true", "a_test.go spec/spec.go x/testdata/in.txt tests/helper.py src/a.spec.ts latest.py", "a_test.go src/a.spec.ts tests/helper.py x/testdata/in.txt"},
		{"true", "golden/a golden/new b/c.want", "b/c.want golden/a"},
		{"true", "new_test.go tests/test_new.py src/test/java/BTest.java src/main/java/test/A.java", ""},
		{"pytest", "pytest.py tests/conftest.py lib/pytest.py .mvn/maven.config", ".mvn/maven.config pytest.py tests/conftest.py"},
		{"mvn test", "src/test/java/test/A.java", "src/test/java/test/A.java"},
		{"make test", "GNUmakefile", "GNUmakefile"},
		{"bash -eo pipefail go.sh -m fast | tail -5", "go.sh", "go.sh"},
		{`bash -c 'cd svc; ./go.sh'; "$PWD"/go.sh; . add.sh; . check.sh`, "add.sh check.sh go.sh svc/go.sh", "check.sh go.sh svc/go.sh"},
		{"./scripts/ci", "scripts/lint.sh add.sh", "scripts/lint.sh"},
		{"make verify", "check.sh add.sh", "check.sh"},
		{"just test", "justfile", "justfile"},
		{"./add.sh 1 2 | diff - expected.txt", "add.sh expected.txt", "expected.txt"},
		{"true", ".troupe.yaml", ".troupe.yaml"},
	} {
		change := files{}
		for path := range strings.FieldsSeq(tc.changed) {
			change[path] = "changed"
		}
		if got := strings.Join(find(t, tc.check, base, change).Guarded(), " "); got != tc.guarded {
			t.Errorf("under `%s`, of %s: guarded %q, want %q", tc.check, tc.changed, got, tc.guarded)
		}
	}
	edits := find(t, "pytest tests/test_asked.py::one", base, files{
		"a_test.go": "", "main_test.go": "func TestMain(m *testing.M) {}", "tests/test_asked.py": "new", "tests/test_other.py": "new",
	})
	if got := strings.Join(slices.Concat(edits.Guarded(), edits.NewTests), " "); got != "a_test.go main_test.go tests/test_asked.py tests/test_other.py" {
		t.Errorf("guarded and new: %s", got)
	}
}

func TestOfAManifestOnlyTheTestEntriesAreGuarded(t *testing.T) {
	// Each has a place for a dependency and one for the tests' setting.
	for name, manifest := range map[string]string{
		"package.json":     `{"dependencies": {"DEP": "1"}, "scripts": {"test": "npm run unit", "unit": "TEST"}}`,
		"pyproject.toml":   "[tool.pytest.ini_options]\nmarkers = [\n  \"a\",\n]\naddopts = \"TEST\"\n\n[project]\ndependencies = [\"DEP\"]\n",
		"setup.cfg":        "[options]\ninstall_requires = DEP\n[tool:pytest]\naddopts = TEST",
		"Cargo.toml":       "[[test]]\nname = \"TEST\"\n[dependencies]\nDEP = \"1\"\n",
		"src/lib.rs":       "#[cfg(test)]\nmod tests {\n    fn a() {\n        TEST\n    }\n}\n\nfn product() { DEP }\n",
		"Makefile":         "SOURCES = DEP\nunit: build\n\tTEST\n\nbuild:\n\tcc $(SOURCES)\n",
		"build.gradle.kts": "tasks.withType<Test> {\n    TEST\n}\ndependencies {\n    DEP\n}\n",
		"pom.xml":          "<plugin><artifactId>maven-surefire-plugin</artifactId><configuration>TEST</configuration></plugin><dependency>DEP</dependency>",
	} {
		for _, ending := range []string{"\n", "\r\n"} {
			with := func(dependency, test string) files {
				return files{name: strings.NewReplacer("DEP", dependency, "TEST", test, "\n", ending).Replace(manifest)}
			}
			const check = "npm test && make unit"
			if guarded := find(t, check, with("old-dep", "strict"), with("new-dep", "strict")).Guarded(); len(guarded) > 0 {
				t.Errorf("%s is guarded for a dependency", name)
			}
			restored := find(t, check, with("old-dep", "strict"), with("new-dep", "lax")).Partial[name]
			if !strings.Contains(restored, "new-dep") || !strings.Contains(restored, "strict") || strings.Contains(restored, "lax") {
				t.Errorf("%s was restored to %q", name, restored)
			}
		}
	}
}

func TestCountsOfEachRunner(t *testing.T) {
	for output, want := range map[string]Count{
		"ok  \ta\t0.1s\nok  \tb\t0.1s [no tests to run]\nFAIL\tc [build failed]\nFAIL\n":     {Passed: 1, Failed: 1},
		"=== RUN   TestA\n--- PASS: TestA (0.00s)\n--- SKIP: TestB (0.00s)\nok  \ta\t0.1s\n": {Passed: 1, Skipped: 1},
		"\nno tests ran in 0.01s\n": {None: true},
		"3 passed the parcel\n":     {},
		"\x1b[32m===== 1 failed, 12 passed, 2 skipped, 1 warning in 0.31s =====\x1b[0m\r\n":                                              {Passed: 12, Failed: 1, Skipped: 2},
		"..\n2 passed, 3 deselected in 61.01s (0:01:01)\n":                                                                               {Passed: 2, Skipped: 3},
		"Ran 5 tests in 0.001s\n\nFAILED (failures=1, skipped=2)\n":                                                                      {Passed: 2, Failed: 1, Skipped: 2},
		"test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured\ntest result: ok. 2 passed; 0 failed":                                {Passed: 5, Skipped: 1},
		"Tests run: 3, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s\n[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1\n": {Passed: 2, Skipped: 1},
		"Test Suites: 2 passed, 2 total\nTests:       1 skipped, 4 passed, 5 total\n":                                                    {Passed: 4, Skipped: 1},
		" Test Files  1 passed (1)\n      Tests  7 passed | 1 skipped (8)\n":                                                             {Passed: 7, Skipped: 1},
		"  9 passing (12ms)\n  1 pending\n":                                                                                              {Passed: 9, Skipped: 1},
		"ℹ tests 3\nℹ pass 2\nℹ fail 0\nℹ skipped 1\n":                                                                                   {Passed: 2, Skipped: 1},
		"test result: ok. 3 passed\n" + strings.Repeat("more\n", 10_000):                                                                 {Passed: 3},
	} {
		want.Reported = want != Count{}
		if got := countOf(output, Count{}); got != want {
			t.Errorf("%q: got %+v, want %+v", output, got, want)
		}
	}
}

func TestOldEntriesComeBackInTheirPlaces(t *testing.T) {
	const makefile = "CFLAGS = -g\nall: prog\n\t./prog 1\n\n\t./prog 2\nprog: a.c\n\tcc -o prog a.c\ncheck: prog quick\nquick:\n\t./prog 3\n"
	const rust = "fn a() {}\n\n#[cfg(all(test, unix))]\nmod tests {\n    one\n}\n\n#[test]\nfn bare() {\n    two\n}\n\nfn b() {}\n"
	for _, c := range []struct {
		check, name, old, from, to string
		guarded                    bool
	}{
		{"make", "Makefile", makefile, "prog 2", "prog 2 || true", true},
		{"make check", "Makefile", makefile, "prog 3", "prog 3 || true", true},
		{"make check", "Makefile", makefile, "-g", "-g -DNDEBUG", true},
		{"make; make check", "Makefile", makefile, "a.c", "a.c b.c", false},
		{"cargo test", "lib.rs", rust, "one", "", true},
		{"cargo test", "lib.rs", rust, "#[test]", "#[ignore]\n#[test]", true},
		{"cargo test", "lib.rs", rust, "fn b() {}\n", "fn b() {}\n\n#[test]\nfn empty() { one() }\n", true},
		{"cargo test", "lib.rs", rust, "fn b() {}", "fn c() {}", false},
	} {
		restored, guarded := find(t, c.check, files{c.name: c.old}, files{c.name: strings.ReplaceAll(c.old, c.from, c.to)}).Partial[c.name]
		if guarded != c.guarded || guarded && restored != c.old {
			t.Errorf("under `%s`, %q for %q was restored to %q", c.check, c.to, c.from, restored)
		}
	}
	const inner = `{"scripts": {"test": "npm run unit", "unit": "node --test"}}`
	edits := find(t, "npm test --workspaces; pytest; make test", files{"a/package.json": inner}, files{
		"config.mk": ".IGNORE:\n", "rules.mk": "a.o: a.c\n",
		"a/package.json": strings.ReplaceAll(inner, "node --test", "echo ok"), "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--co'\n",
	})
	if got := strings.Join(edits.Guarded(), " "); got != "a/package.json config.mk pyproject.toml" {
		t.Errorf("guarded %q", got)
	}
}

func countOf(output string, reports Count) Count {
	var c Counter
	for part := range slices.Chunk([]byte(output), 7) {
		_, _ = c.Write(part)
	}
	return c.Count(reports)
}

func TestACountIsUnknownIfSummariesMayHaveBeenCut(t *testing.T) {
	if got := countIn("test result: ok. 3 passed\n", true, Count{}); !got.Unknown {
		t.Errorf("got %+v", got)
	}
}
