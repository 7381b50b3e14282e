package starter

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"troupe/internal/config"
)

type files map[string]string

func project(t *testing.T, contents files) string {
	dir := t.TempDir()
	for name, content := range contents {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestTheDraftFitsTheProjectAndLoads(t *testing.T) {
	const tested, venv = `{"scripts":{"test":"vitest"}}`, "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/python -m pip install "
	for name, c := range map[string]struct {
		files        files
		setup, check string
	}{
		"nothing known": {files{"Makefile": ""}, "", ""},
		"go":            {files{"go.mod": ""}, "", "go test ./..."},
		"go workspace":  {files{"go.work": ""}, "", "go test $(go list -m -f '{{.Path}}/...')"},
		"rust":          {files{"Cargo.toml": ""}, "", "cargo test --workspace"},
		"npm":           {files{"package.json": "\ufeff" + tested + "\r\n", "package-lock.json": ""}, "npm ci", "CI=true npm run test"},
		"npm init": {
			files{"package.json": `{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}`}, "npm install --no-package-lock", "",
		},
		"pnpm with a stray lockfile": {
			files{"package.json": `{"packageManager":"pnpm@9.1.0","scripts":{"typecheck":"tsc","build":"vite build"}}`, "pnpm-lock.yaml": "", "yarn.lock": ""},
			"pnpm install --frozen-lockfile", "pnpm run typecheck && pnpm run build",
		},
		"yarn 1": {files{"package.json": tested, "yarn.lock": ""}, "yarn install --frozen-lockfile", "CI=true yarn run test"},
		"yarn 4": {files{"package.json": `{"packageManager":"yarn@4.1.0"}`, "yarn.lock": ""}, "yarn install --immutable", ""},
		"bun":    {files{"package.json": tested, "bun.lock": ""}, "bun install --frozen-lockfile", "CI=true bun run test"},
		"a hostile manager": {
			files{"package.json": `{"packageManager":"rm -rf ~;@1"}`}, "npm install --no-package-lock", "",
		},
		"uv": {files{"pyproject.toml": "", "uv.lock": `name = "pytest"`}, "uv sync --locked", "uv run python -m pytest"},
		"poetry": {
			files{"pyproject.toml": "", "poetry.lock": ""}, "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run python -m unittest",
		},
		"pip":    {files{"pyproject.toml": "[project]\r\n[project.optional-dependencies]\r\ntest = []"}, venv + "-e '.[test]' pytest", ".venv/bin/python -m pytest"},
		"django": {files{"requirements.txt": "", "manage.py": ""}, venv + "-r requirements.txt pytest", ".venv/bin/python manage.py test"},
		"requirements in a directory": {
			files{"setup.py": "", "requirements/tests.txt": "", "requirements/dev.txt": "", "requirements/docs.txt": ""},
			venv + "-r requirements/tests.txt -e . pytest", ".venv/bin/python -m pytest",
		},
		"dependency groups": {
			files{"pyproject.toml": "[project]\n[dependency-groups]\ndev = []\ntests = []"},
			venv + "'pip>=25.1' && .venv/bin/python -m pip install -e . --group tests pytest", ".venv/bin/python -m pytest",
		},
		"maven":         {files{"pom.xml": ""}, "", "mvn -B package"},
		"maven wrapper": {files{"pom.xml": "maven-failsafe-plugin", "mvnw": ""}, "", "bash mvnw -B verify"},
		"gradle":        {files{"build.gradle.kts": ""}, "", "gradle check"},
		"a member's features": {
			files{"Cargo.toml": "[workspace]", "crates/a/Cargo.toml": "[features]\r\nfast = []\r\n"},
			"", "cargo test --workspace && cargo test --workspace --all-features",
		},
		"features that do not build together": {
			files{
				"Cargo.toml": "[features]\ndefault = [\"a\"]\na = []\nb = []\nfast = []\nnightly = []\nnever = []\nfull = [\n \"fast\",\n \"never\",\n]\n",
				"src/lib.rs": "#![cfg_attr(feature = \"never\", feature(never_type))]\n#[cfg(all(feature = \"a\", feature = \"b\"))]\ncompile_error!(\"\");",
			},
			"", "cargo test --workspace && cargo test --workspace --features fast",
		},
		"go and node": {
			files{"go.mod": "", "package.json": tested, "package-lock.json": ""}, "npm ci", "go test ./... && CI=true npm run test",
		},
	} {
		t.Run(name, func(t *testing.T) {
			draft, err := For(project(t, c.files))
			if err != nil {
				t.Fatal(err)
			}
			cfg, err := config.Load(t.TempDir(), project(t, files{config.ProjectFile: draft.YAML()}))
			if err != nil || cfg.Setup != c.setup || cfg.Check != c.check {
				t.Errorf("got setup %q and check %q (%v), want %q and %q", cfg.Setup, cfg.Check, err, c.setup, c.check)
			}
		})
	}
}

func TestEveryCommentedSettingWorksOnceUncommented(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# (\w+: )`).ReplaceAllString(Draft{}.YAML(), "$1")
	cfg, err := config.Load(t.TempDir(), project(t, files{config.ProjectFile: text}))
	if err != nil || cfg.Check != "make test" || cfg.Model == "" {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestABrokenManifestIsNamed(t *testing.T) {
	if _, err := For(project(t, files{"package.json": "{"})); err == nil || !strings.Contains(err.Error(), "package.json is not valid") {
		t.Errorf("got %v", err)
	}
}
