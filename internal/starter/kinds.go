package starter

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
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
	{"Rust", []string{"Cargo.toml"}, func(root) (commands, error) { return commands{check: "cargo test --workspace"}, nil }},
	{"Python", []string{"pyproject.toml", "setup.py", "requirements.txt"}, pythonCommands},
}

func goCommands(r root) (commands, error) {
	if r.has("go.work") {
		// ./... stops at the edge of a module.
		return commands{check: "go test $(go list -m -f '{{.Path}}/...')"}, nil
	}
	return commands{check: "go test ./..."}, nil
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
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if r.has(name) {
			install += " -r " + name
		}
	}
	// A pyproject.toml may hold only the settings of a linter.
	if r.has("setup.py") || strings.Contains(pyproject, "[project]") || strings.Contains(pyproject, "[build-system]") {
		target := "."
		if extra := regexp.MustCompile(`(?m)^(tests?|testing|dev)\s*=\s*\[`).FindStringSubmatch(pyproject); extra != nil {
			target = "'.[" + extra[1] + "]'"
		}
		install += " -e " + target
	}
	return commands{
		setup: then("python3 -m venv .venv", "echo '*' >.venv/.gitignore", install+" pytest"),
		check: ".venv/bin/python " + pythonTests(r, `"pytest"`),
	}, nil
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
