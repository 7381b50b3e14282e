package toolchain_test

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"troupe/internal/toolchain"
)

type project = map[string]string

func plainInstall(t *testing.T, setup string, files project) (_ toolchain.Install, dir string, _ bool) {
	dir = t.TempDir()
	write(t, dir, files)
	install, ok := toolchain.PlainInstall(setup, dir, func(name string) ([]string, error) {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(file string) bool { return path.Base(file) != name }), nil
	})
	return install, dir, ok
}

func TestAnInstallIsPlainOnlyIfNoSourceCanChangeIt(t *testing.T) {
	const (
		pip        = "python3 -m venv .venv && echo '*' >.venv/.gitignore && .venv/bin/python -m pip install -r r.txt pytest"
		workspaces = `{"workspaces":["p/*"]}`
	)
	for name, c := range map[string]struct {
		setup string
		files project
		plain bool
	}{
		"npm":                    {"npm ci", project{"package.json": "\ufeff{\"scripts\":{\"test\":\"x\"}}\r\n"}, true},
		"flags":                  {"npm ci --no-audit\n", project{"package.json": `{}`}, true},
		"a fixture's script":     {"npm ci", project{"package.json": `{}`, "t/package.json": `{"scripts":{"install":"x"}}`}, true},
		"workspaces":             {"npm ci", project{"package.json": workspaces, "p/a/package.json": `{}`}, true},
		"pnpm":                   {"pnpm install --frozen-lockfile", project{"package.json": `{}`, "pnpm-lock.yaml": "  read-file: 1.0.0\n"}, true},
		"a build after it":       {"npm ci && npm run build", project{"package.json": `{}`}, false},
		"a second line":          {"npm ci\nmake", project{"package.json": `{}`}, false},
		"no manifest":            {"npm ci", project{}, false},
		"a broken manifest":      {"npm ci", project{"package.json": `{`}, false},
		"postinstall":            {"npm ci", project{"package.json": `{"scripts":{"postinstall":"x"}}`}, false},
		"prepare":                {"npm ci", project{"package.json": `{"scripts":{"prepare":"x"}}`}, false},
		"an addon":               {"npm ci", project{"package.json": `{}`, "binding.gyp": ""}, false},
		"a workspace's script":   {"npm ci", project{"package.json": workspaces, "p/a/package.json": `{"scripts":{"prepare":"x"}}`}, false},
		"a workspace's program":  {"npm ci", project{"package.json": workspaces, "p/a/package.json": `{"bin":"a.js"}`}, false},
		"a local package":        {"npm ci", project{"package.json": `{"dependencies":{"a":"./a"}}`}, false},
		"a local archive":        {"npm ci", project{"package.json": `{}`, "package-lock.json": `{"resolved":"file:a.tgz"}`}, false},
		"a preloaded script":     {"npm ci", project{"package.json": `{}`, ".npmrc": "node-options=-r ./a.js"}, false},
		"a patch":                {"pnpm install --frozen-lockfile", project{"package.json": `{}`, "pnpm-lock.yaml": "patchedDependencies:\n"}, false},
		"an injected workspace":  {"pnpm install --frozen-lockfile", project{"package.json": `{}`, "pnpm-lock.yaml": "    injected"}, false},
		"another letter case":    {"yarn install --frozen-lockfile", project{"package.json": `{}`, ".yarnrc.yml": "yarnPath: a.js"}, false},
		"words like those":       {"npm ci", project{"package.json": `{"scripts":{"profile:a":"injectedly uninjected"}}`}, true},
		"pnpm's hooks":           {"pnpm install --frozen-lockfile", project{"package.json": `{}`, ".pnpmfile.cjs": ""}, false},
		"uv":                     {"uv sync --locked", project{"uv.lock": "source = { virtual = \".\" }\nsource = { registry = \"https://a\" }"}, true},
		"uv builds the project":  {"uv sync --locked", project{"uv.lock": `source = { editable = "." }`}, false},
		"pip":                    {pip, project{"r.txt": "six>=1 # why\r\n\r\na[b]==1 ; python_version<'4' \\\n  --hash=sha256:ab\n"}, true},
		"pip is shadowed":        {pip, project{"r.txt": "six\n", "pip.py": ""}, false},
		"pip builds the project": {pip, project{"r.txt": "-e .\n"}, false},
		"pip reads another list": {pip, project{"r.txt": "-r more.txt\n"}, false},
		"pip takes a directory":  {pip, project{"r.txt": "libs/a\n"}, false},
		"pip takes a wheel":      {pip, project{"r.txt": "a-1-py3-none-any.whl\n"}, false},
	} {
		if _, _, plain := plainInstall(t, c.setup, c.files); plain != c.plain {
			t.Errorf("%s: plain is %v", name, plain)
		}
	}
}

func TestWhatAnInstallWroteIsReusedOnlyWhereItHolds(t *testing.T) {
	const script = `"scripts":{"postinstall":"x"}}`
	for name, c := range map[string]struct {
		file, content, link string
		inPlace, moved      bool
	}{
		"a package":             {file: "a/package.json", content: `{"scripts":[]}`, inPlace: true, moved: true},
		"a known script":        {file: "esbuild/package.json", content: `{"name":"esbuild",` + script, inPlace: true, moved: true},
		"a package's test data": {file: "a/test/package.json", content: "{", inPlace: true, moved: true},
		"an unknown script":     {file: "a/node_modules/@prisma/client/package.json", content: `{"name":"@prisma/client",` + script},
		"the tree's path":       {file: ".bin/a", content: "DIR", inPlace: true},
		"a link within":         {file: "a", link: ".store/a", inPlace: true, moved: true},
		"a link to a workspace": {file: "a", link: "../p/a", inPlace: true, moved: true},
		"a link to a source":    {file: "a", link: "../p/a/cli.js"},
		"a link to a store":     {file: "a", link: "/store/a"},
	} {
		install, dir, _ := plainInstall(t, "npm ci", project{"package.json": `{"workspaces":["p/*"]}`, "p/a/package.json": `{}`})
		file := filepath.Join("node_modules", c.file)
		if c.content == "DIR" {
			c.content = dir
		}
		if write(t, dir, project{file: c.content}); c.link != "" {
			must(t, os.Remove(filepath.Join(dir, file)))
			must(t, os.Symlink(c.link, filepath.Join(dir, file)))
		}
		if inPlace, moved := install.Reusable(dir, false), install.Reusable(dir, true); inPlace != c.inPlace || moved != c.moved {
			t.Errorf("%s: reusable in place: %v, moved: %v", name, inPlace, moved)
		}
	}
}

func TestOnlyDownloadedCratesAreKept(t *testing.T) {
	dir := t.TempDir()
	const ours, theirs, twin = "-0123456789abcdef", "-fedcba9876543210", "-1111111111111111"
	write(t, dir, project{
		"Cargo.lock": "name = \"app\"\nversion = \"1\"\n\nname = \"a-b\"\r\nversion = \"1\"\r\nsource = \"r\"\r\n" +
			"name = \"twin\"\nversion = \"1\"\nsource = \"r\"\n\nname = \"twin\"\nversion = \"2\"\n",
		"target/debug/.fingerprint/app" + ours + "/a": "", "target/debug/deps/app" + ours: "", "target/debug/app": "",
		"target/debug/.fingerprint/a-b" + theirs + "/a": "", "target/debug/deps/liba_b" + theirs + ".rlib": "",
		"target/debug/.fingerprint/twin" + twin + "/a": "",
	})
	got := toolchain.CargoDependencies(dir, filepath.Join(dir, "target"))
	if want := []string{"debug/.fingerprint/a-b" + theirs, "debug/deps/liba_b" + theirs + ".rlib"}; !slices.Equal(got, want) {
		t.Errorf("kept %q", got)
	}
}

func TestCratesAreBuiltAheadOnlyByPlainCommands(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, project{"Cargo.toml": ""})
	const check = "cargo test --workspace -- --nocapture && cargo clippy; cargo run; cargo test --target-dir /tmp/a; cargo test $(a)"
	if got := toolchain.CargoBuilds(dir, "", check); !slices.Equal(got, []string{"cargo test --workspace --no-run", "cargo clippy"}) {
		t.Errorf("builds are %q", got)
	}
	if got := toolchain.CargoBuilds(dir, "make headers", check); got != nil {
		t.Errorf("after another setup, builds are %q", got)
	}
	write(t, dir, project{".cargo/config.toml": "[env]\nA = { value = \"a.h\", relative = true }\n"})
	if got := toolchain.CargoBuilds(dir, "", check); got != nil {
		t.Errorf("with a variable that names a source, builds are %q", got)
	}
}
