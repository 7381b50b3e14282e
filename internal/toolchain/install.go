package toolchain

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

// Install is a `setup` whose result follows from a project's manifests, whatever its sources are.
type Install struct {
	// Inputs are the project's files that decide the result, and Outputs the directories that it writes. Neither need exist.
	Inputs, Outputs []string
	// Programs are those that it runs from PATH.
	Programs []string
	// Modules are the names at the root that Python would import in place of its own.
	Modules []string
}

const (
	nodeModules = "node_modules"
	venv        = ".venv"
)

var (
	nodeInstall = lazy.Regexp(`^(npm ci|npm install --no-package-lock|pnpm install --(frozen-lockfile|no-lockfile)|(yarn|bun) install --frozen-lockfile)` +
		`( --(no-audit|no-fund|prefer-offline|ignore-scripts|legacy-peer-deps|silent))*$`)
	pipInstall = lazy.Regexp(`^python3 -m venv \.venv && echo '\*' >\.venv/\.gitignore && \.venv/bin/python -m pip install(( -r \w[\w./-]*)*) pytest$`)

	uvReadsSources = lazy.Regexp(`source = \{ (editable|path|directory|registry = "[^h])|workspace|\bdynamic\s*=|find-links`)
	// fromIndex matches a line of a requirements file that names no other file.
	fromIndex = lazy.Regexp(`^(\w[\w.-]*(\[[\w, -]*\])? *([<>=!~;][^/@]*)?|--hash=\w+:\w+ *\\?)?$`)
	archive   = lazy.Regexp(`(?i)^[^<>=!~;]*\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)\b`)
)

// These, in lower case, make a package manager read or run a file of the project's. They are not one pattern, which would take
// many times as long over a lockfile.
var (
	nodeSourceProtocols = []string{"file:", "portal:", "patch:", "exec:"}
	nodeSourceSettings  = []string{
		`"link:`, "patcheddependencies", "pnpmfile", "inject-workspace", "injectworkspace", "yarn-path", "yarnpath", "offline-mirror",
		"node-options", "nodeoptions", "script-shell", "scriptshell", "install-links", "install.security",
		"modules-dir", "modulesdir", "modules-folder", "modulesfolder",
	}
)

func nodeReadsSources(content []byte) bool {
	text := strings.ToLower(string(content))
	return slices.ContainsFunc(nodeSourceSettings, func(setting string) bool { return strings.Contains(text, setting) }) ||
		slices.ContainsFunc(nodeSourceProtocols, func(protocol string) bool { return startsWord(text, protocol, isSpace) }) ||
		startsWord(text, "injected", isInWord)
}

// startsWord reports whether a word of text starts with prefix, and goes on with a byte that unless does not accept.
func startsWord(text, prefix string, unless func(byte) bool) bool {
	pieces := strings.Split(" "+text+" ", prefix)
	for i, after := range pieces[1:] {
		if before := pieces[i]; (before == "" || !isInWord(before[len(before)-1])) && (after == "" || !unless(after[0])) {
			return true
		}
	}
	return false
}

func isSpace(b byte) bool  { return b <= ' ' }
func isInWord(b byte) bool { return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' }

// versionFiles choose the program that a version manager runs.
var versionFiles = []string{".tool-versions", "mise.toml", ".mise.toml", ".nvmrc", ".node-version", ".python-version"}

// PlainInstall recognises the installs that `troupe init` writes, unless the project in dir makes one depend on its sources.
// tracked lists the project's files of one name.
func PlainInstall(setup, dir string, tracked func(name string) ([]string, error)) (install Install, ok bool) {
	switch setup = strings.TrimSpace(setup); {
	case nodeInstall().MatchString(setup):
		install, ok = plainNodeInstall(dir, tracked)
		install.Programs = []string{"node", strings.Fields(setup)[0]}
	case setup == "uv sync --locked":
		install = Install{Inputs: []string{"pyproject.toml", "uv.lock", "uv.toml"}, Outputs: []string{venv}, Programs: []string{"uv", "python3"}}
		ok = noneMatch(dir, install.Inputs, uvReadsSources().Match)
	case pipInstall().MatchString(setup):
		lists := strings.Fields(strings.ReplaceAll(pipInstall().FindStringSubmatch(setup)[1], " -r ", " "))
		install = Install{Inputs: lists, Outputs: []string{venv}, Programs: []string{"python3"}}
		install.Modules = slices.Concat(glob(dir, "*.py"), glob(dir, "*/__init__.py"))
		ok = noneMatch(dir, lists, requiresFiles) && !slices.ContainsFunc([]string{"pip.py", "venv.py", "pip/__init__.py", "venv/__init__.py"},
			func(name string) bool { return exists(filepath.Join(dir, name)) })
	}
	install.Inputs = append(install.Inputs, versionFiles...)
	return install, ok && noneMatch(dir, versionFiles, func([]byte) bool { return false })
}

// noneMatch is true if each of the files is missing, or is a regular one that does not match.
func noneMatch(dir string, names []string, match func([]byte) bool) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		content, err := readRegular(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist) && (err != nil || match(content))
	})
}

func readRegular(file string) ([]byte, error) {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	return os.ReadFile(file)
}

func requiresFiles(list []byte) bool {
	for line := range strings.Lines(strings.TrimPrefix(string(list), "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); !fromIndex().MatchString(line) || archive().MatchString(line) {
			return true
		}
	}
	return false
}

// nodeManifest is a package.json.
type nodeManifest struct {
	Scripts                                                               map[string]any
	Bin, Workspaces                                                       any
	Directories                                                           struct{ Bin any }
	Dependencies, DevDependencies, OptionalDependencies, PeerDependencies map[string]string
}

func readNodeManifest(file string) (m nodeManifest, _ error) {
	content, err := readRegular(file)
	if err == nil {
		err = json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), &m)
	}
	return m, err
}

// runsOnInstall reports whether the package in dir has a script for when it is installed, or one of some others.
func runsOnInstall(dir string, scripts map[string]any, others ...string) bool {
	return exists(filepath.Join(dir, "binding.gyp")) ||
		slices.ContainsFunc(append(others, "preinstall", "install", "postinstall"), func(name string) bool { return scripts[name] != nil })
}

func (m nodeManifest) dependsOnPath() bool {
	for _, group := range []map[string]string{m.Dependencies, m.DevDependencies, m.OptionalDependencies, m.PeerDependencies} {
		for _, spec := range group {
			if strings.HasPrefix(spec, ".") || strings.HasPrefix(spec, "/") || strings.HasPrefix(spec, "~/") || strings.HasSuffix(spec, "gz") && !strings.Contains(spec, "://") {
				return true
			}
		}
	}
	return false
}

func plainNodeInstall(dir string, tracked func(name string) ([]string, error)) (install Install, ok bool) {
	root, err := readNodeManifest(filepath.Join(dir, "package.json"))
	manifests := []string{"package.json"}
	if err == nil && (root.Workspaces != nil || exists(filepath.Join(dir, "pnpm-workspace.yaml"))) {
		manifests, err = tracked("package.json")
	}
	if err != nil || !slices.Contains(manifests, "package.json") || len(glob(dir, ".pnpmfile.*")) > 0 {
		return install, false
	}
	install.Inputs = []string{
		"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".yarnrc", ".yarnrc.yml", ".yarnclean",
		"bun.lock", "bun.lockb", "bunfig.toml",
	}
	for _, name := range manifests {
		m, err := readNodeManifest(filepath.Join(dir, name))
		pkg := path.Dir(name)
		// The link to a workspace's program is made only if that file is there.
		linksProgram := pkg != "." && (m.Bin != nil || m.Directories.Bin != nil)
		if err != nil || linksProgram || m.dependsOnPath() || runsOnInstall(filepath.Join(dir, pkg), m.Scripts,
			"prepublish", "preprepare", "prepare", "postprepare", "predependencies", "dependencies", "postdependencies", "pnpm:devPreinstall") {
			return install, false
		}
		install.Inputs = append(install.Inputs, name, path.Join(pkg, ".npmrc"))
		install.Outputs = append(install.Outputs, path.Join(pkg, nodeModules))
	}
	return install, noneMatch(dir, install.Inputs, nodeReadsSources)
}

// InstallSettings are the user's own files that steer an install.
func InstallSettings(env []string) []string {
	user := parseEnviron(env)
	config := cmp.Or(user["XDG_CONFIG_HOME"], user.home(".config"))
	files := []string{
		user["npm_config_userconfig"], user["NPM_CONFIG_USERCONFIG"], user["PIP_CONFIG_FILE"], user["UV_CONFIG_FILE"],
		user.home(".npmrc"), user.home(".yarnrc"), user.home(".bunfig.toml"), user.home(".pip/pip.conf"), user.home(".tool-versions"),
		user.home("Library/Preferences/pnpm/rc"), user.systemConfig("pip/pip.conf"),
		filepath.Join(cmp.Or(user["PYENV_ROOT"], user.home(".pyenv")), "version"), user.home(".nodenv/version"),
	}
	for _, name := range []string{"pnpm/rc", "pnpm/config.yaml", ".bunfig.toml", "pip/pip.conf", "uv/uv.toml", "uv/.python-version", "mise/config.toml"} {
		files = append(files, filepath.Join(config, name))
	}
	return files
}
