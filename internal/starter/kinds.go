package starter

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// kinds are the languages, each with the files that mark a project as having it.
var kinds = []struct {
	name     string
	marks    []string
	commands func(root) (commands, error)
}{
	{"Go", []string{"go.mod", "go.work"}, goCommands},
	{"Node", []string{"package.json"}, nodeCommands},
	{"Rust", []string{"Cargo.toml"}, rustCommands},
	{"Python", []string{"pyproject.toml", "setup.py", "requirements.txt", "requirements/base.txt", "requirements/tests.txt", "requirements/test.txt"}, pythonCommands},
	{"Maven", []string{"pom.xml"}, mavenCommands},
	{"Gradle", []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}, gradleCommands},
}

func goCommands(r root) (commands, error) {
	if r.has("go.work") {
		// ./... stops at the edge of a module.
		return commands{check: "go test $(go list -m -f '{{.Path}}/...')"}, nil
	}
	return commands{check: "go test ./..."}, nil
}

func mavenCommands(r root) (commands, error) {
	// In the phase `test`, a module lacks the jars of those before it. `verify` may sign, so it is only for integration tests.
	phase := "package"
	if strings.Contains(r.read("pom.xml"), "maven-failsafe-plugin") {
		phase = "verify"
	}
	return commands{check: wrapperOr(r, "mvn", "mvnw") + " -B " + phase}, nil
}

func gradleCommands(r root) (commands, error) {
	return commands{check: wrapperOr(r, "gradle", "gradlew") + " check"}, nil
}

// wrapperOr prefers the script that pins a build tool's version. One committed on Windows is often not executable.
func wrapperOr(r root, program, wrapper string) string {
	info, err := os.Stat(filepath.Join(string(r), wrapper))
	switch {
	case err != nil:
		return program
	case info.Mode()&0o100 == 0:
		return "bash " + wrapper
	}
	return "./" + wrapper
}

func nodeCommands(r root) (commands, error) {
	var manifest struct {
		PackageManager string
		Scripts        struct{ Typecheck, Test, Build string }
	}
	if err := json.Unmarshal([]byte(r.read("package.json")), &manifest); err != nil {
		return commands{}, fmt.Errorf("%s is not valid (%w); fix it and try again", filepath.Join(string(r), "package.json"), err)
	}
	manager, setup := nodeManager(r, manifest.PackageManager)
	found, scripts := commands{setup: setup}, manifest.Scripts
	if scripts.Typecheck != "" {
		found.check = manager + " run typecheck"
	}
	switch {
	case scripts.Test != "" && !strings.Contains(scripts.Test, "no test specified"): // npm init's placeholder always fails
		// Without CI, some test runners watch for changes and never exit.
		found.check = then(found.check, "CI=true "+manager+" run test")
	case scripts.Build != "":
		found.check = then(found.check, manager+" run build")
	}
	return found, nil
}

// nodeManager picks the package manager, and an install that writes no lockfile, since troupe would commit that.
func nodeManager(r root, declared string) (manager, install string) {
	name, version, _ := strings.Cut(declared, "@")
	uses := func(manager string, lockfiles ...string) bool {
		return (name == "" || name == manager) && r.has(lockfiles...)
	}
	switch {
	case uses("pnpm", "pnpm-lock.yaml"):
		return "pnpm", "pnpm install --frozen-lockfile"
	case uses("yarn", "yarn.lock") && (r.has(".yarnrc.yml") || version != "" && !strings.HasPrefix(version, "1.")):
		return "yarn", "yarn install --immutable"
	case uses("yarn", "yarn.lock"):
		return "yarn", "yarn install --frozen-lockfile"
	case uses("bun", "bun.lock", "bun.lockb"):
		return "bun", "bun install --frozen-lockfile"
	case uses("npm", "package-lock.json", "npm-shrinkwrap.json"):
		return "npm", "npm ci"
	case name == "pnpm" || r.has("pnpm-workspace.yaml"):
		return "pnpm", "pnpm install --no-lockfile"
	}
	return "npm", "npm install --no-package-lock"
}

func pythonCommands(r root) (commands, error) {
	switch {
	case r.has("uv.lock"):
		return commands{"uv sync --locked", "uv run python " + pythonTests(r, r.read("uv.lock"))}, nil
	case r.has("poetry.lock"):
		return commands{"POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run python " + pythonTests(r, r.read("poetry.lock"))}, nil
	}
	install, pyproject := ".venv/bin/python -m pip install", r.read("pyproject.toml")
	for _, name := range requirements(r) {
		install += " -r " + name
	}
	// A pyproject.toml may hold only the settings of a linter.
	if r.has("setup.py") || strings.Contains(pyproject, "[project]") || strings.Contains(pyproject, "[build-system]") {
		target := "."
		if extra := testGroup(table(pyproject, "project.optional-dependencies")); extra != "" {
			target = "'.[" + extra + "]'"
		}
		install += " -e " + target
	}
	if group := testGroup(table(pyproject, "dependency-groups")); group != "" {
		install = then(".venv/bin/python -m pip install 'pip>=25.1'", install+" --group "+group)
	}
	return commands{
		setup: then("python3 -m venv .venv", "echo '*' >.venv/.gitignore", install+" pytest"),
		check: ".venv/bin/python " + pythonTests(r, `"pytest"`),
	}, nil
}

// requirements are the files that list what the tests need.
func requirements(r root) []string {
	present := func(names ...string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !r.has(name) })
	}
	tests := present("requirements-test.txt", "requirements-tests.txt", "requirements_test.txt", "test-requirements.txt",
		"requirements/test.txt", "requirements/tests.txt", "requirements/testing.txt", "tests/requirements.txt")
	if len(tests) == 0 { // these are often pinned apart from the tests', and clash with them
		tests = present("requirements_dev.txt", "dev-requirements.txt", "requirements/dev.txt", "requirements/local.txt")
	}
	return append(present("requirements.txt", "requirements/base.txt", "requirements-dev.txt"), tests...)
}

// testGroup is the list of a table that has what the tests need, if any does.
func testGroup(table string) string {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if regexp.MustCompile(`(?m)^` + name + `\s*=\s*\[`).MatchString(table) {
			return name
		}
	}
	return ""
}

// table is the text under a heading of a TOML file.
func table(toml, name string) string {
	_, rest, _ := strings.Cut("\n"+toml, "\n["+name+"]")
	text, _, _ := strings.Cut(rest, "\n[")
	return text
}

// pythonTests picks a test runner from those that the environment will have.
func pythonTests(r root, installed string) string {
	switch {
	case r.has("manage.py") && !r.has("pytest.ini", "conftest.py") && !strings.Contains(r.read("pyproject.toml"), "[tool.pytest"):
		return "manage.py test"
	case strings.Contains(installed, `"pytest"`):
		return "-m pytest"
	}
	return "-m unittest"
}
