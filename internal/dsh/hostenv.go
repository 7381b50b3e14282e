package dsh

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/lazy"
)

// A host is started with only the variables that it may read, so clients that differ in the others share it.
// Each session's commands get those others from their own client.

var (
	// hostVariable matches what DSH, its providers' libraries, Node or the system read. That takes in all that DSH hides from commands.
	hostVariable = lazy.Regexp(`(?i:KEY|TOKEN|SECRET|PASSWORD|^(DSH_|(https?|all|no)_proxy$|g(oogle|cloud)_))|_BASE_URL$|` +
		`^(TROUPE|CORDIS|NARB|RIPGREP|DEEPSEEK|ANTHROPIC|OPENAI|AWS|AZURE|GCE|CLOUDSDK|CLOUDFLARE|GEMINI|KIMI|PI|` +
		`NODE|UNDICI|SSL|OPENSSL|LD|DYLD|MALLOC|GLIBC|NIX|DBUS|XDG|LC)_|` +
		`^(PATH|HOME|USER|LOGNAME|SHELL|LANG|TZ|RES_OPTIONS|LOCALDOMAIN|HOSTALIASES|METADATA_SERVER_DETECTION|` +
		`PYTHON(HOME|PATH|USERBASE)|UV_(THREADPOOL_SIZE|USE_IO_URING)|PKG_(NATIVE_CACHE_PATH|EXECPATH))$`)
	// addsCode matches a patch that loads a plugin or has an expression, and preloads the NODE_OPTIONS that load a module.
	addsCode = lazy.Regexp(`\binsert\b|!!js|__jsExpr`)
	preloads = lazy.Regexp(`(^|\s)(-r|--(require|import|(experimental-)?loader))\b`)
	// ownProgram matches the path of DSH's program, from npm or from its wheel.
	ownProgram = lazy.Regexp(ownPath + `$`)
	// plainLauncher matches pip's script for DSH, and one that does nothing but start DSH's program.
	plainLauncher = lazy.Regexp(`(?m:^from deepseek_harness_runtime import main$)|` +
		`^#!.*\s+exec (['"]?[^\s$]*node['"]? )?[^\s$]*` + ownPath + `['"]? "\$@"\s*$`)
	variableName = lazy.Regexp(`\w+`)
)

const ownPath = `/(@deepseek-ai/dsh/[\w./-]+|deepseek-harness-sdk-runtime-[\w-]+)`

// CommandVariables are those of the client's that a host may lack, and so a session must give to its commands.
func (l Launch) CommandVariables() Env {
	return l.Env.Only(func(name string) bool { return !hostVariable().MatchString(name) })
}

// forHost leaves out the variables that a host would not read. Code of the user's may read any, so with that all stay.
func (l Launch) forHost() Launch {
	if l.wrapped() || l.Env["LD_PRELOAD"]+l.Env["DYLD_INSERT_LIBRARIES"] != "" || preloads().MatchString(l.Env["NODE_OPTIONS"]) ||
		hasPlugins(filepath.Join(l.Home, "profiles", "headless", "package.json")) {
		return l
	}
	files, _ := fs.Glob(os.DirFS(l.Home), "profiles/*/"+PatchFile) // the pattern is sound
	files = slices.Concat(files, []string{PatchFile, settingsFile, ".credentials.yaml"}, filepath.SplitList(l.Env[PatchVariable]))
	named := map[string]bool{} // as by apiKeyEnv
	for _, file := range files {
		text, _ := os.ReadFile(absolute(file, l.Home)) // what we cannot read, DSH cannot either
		if emptyPatch().Match(text) {
			continue
		} else if addsCode().Match(text) {
			return l
		}
		for _, name := range variableName().FindAll(text, -1) {
			named[string(name)] = true
		}
	}
	l.Env = l.Env.Only(func(name string) bool { return named[name] || hostVariable().MatchString(name) })
	return l
}

// wrapped reports whether the user's dsh is some other program, such as a version manager's or one that picks an account.
func (l Launch) wrapped() bool {
	if l.Private {
		return false
	}
	program, err := filepath.EvalSymlinks(l.Command[0])
	if err == nil && ownProgram().MatchString(program) {
		return false
	}
	file, err := os.Open(program)
	if err != nil {
		return true
	}
	defer file.Close()
	const longestLauncher = 1 << 10
	text, err := io.ReadAll(io.LimitReader(file, longestLauncher))
	return err != nil || len(text) == longestLauncher || !plainLauncher().Match(text)
}
