package guard

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"troupe/internal/run"
)

type reader func(file string) (content string, exists bool)

// reach is what the checks run and name, as far as reading them tells. Files are paths from the root.
type reach struct {
	read reader
	// counts is set if they name a countingRunner.
	counts bool
	// scripts are the files whose exit status is a check's verdict, and named all that a check's own text mentions.
	scripts, named map[string]bool
	// dirs are where commands run, packageScripts the scripts of package.json that they run, and targets make's.
	dirs, packageScripts, targets map[string]bool
}

var (
	interpreter = lazy(`^(sh|bash|zsh|dash|python[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|pwsh|lua)$`)
	// checkName tells a script that checks from the product, which a check's script also runs.
	checkName = lazy(`(?i)(^|[^a-z])(tests?|checks?|specs?|verify|validate|lint|ci|all)([^a-z]|$)`)
	// countingRunner usually reports how many tests it ran.
	countingRunner = lazy(`\b(pytest|unittest|tox|nox|cargo|mvnw?|gradlew?|make|npm|pnpm|yarn|bun|node|jest|vitest|mocha)\b`)
	wrappers       = []string{"env", "exec", "time", "timeout", "nice", "command", "xvfb-run", "uv", "poetry", "pipenv", "npx", "run"}
)

func reachOf(checks []run.Check, read reader) *reach {
	r := &reach{read: read}
	for _, set := range []*map[string]bool{&r.scripts, &r.named, &r.dirs, &r.packageScripts, &r.targets} {
		*set = map[string]bool{}
	}
	for _, check := range checks {
		r.follow(check.Command, path.Join(".", check.Dir), true)
	}
	return r
}

// follow reads a shell script that runs in dir. own is set for a check's own text.
func (r *reach) follow(script, dir string, own bool) {
	r.dirs[dir], r.counts = true, r.counts || countingRunner().MatchString(script)
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return // it is no shell script
	}
	// A script whose output is read, and not its status alone, is the product under test.
	readFrom := map[syntax.Node]bool{}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.BinaryCmd:
			readFrom[n.X.Cmd] = n.Op == syntax.Pipe
		case *syntax.CallExpr:
			words := literals(n.Args)
			for _, word := range words {
				file, _, _ := strings.Cut(word, "::")
				r.named[path.Join(dir, file)] = r.named[path.Join(dir, file)] || own
			}
			if len(words) == 2 && words[0] == "cd" && filepath.IsLocal(path.Join(dir, words[1])) {
				dir = path.Join(dir, words[1])
				r.dirs[dir] = true
			}
			r.call(words, dir, own && !readFrom[n])
		}
		return true
	})
}

// literals leaves out the words that the shell would have to expand.
func literals(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, word) // a builder takes anything
		if unquoted := strings.Trim(text.String(), `"'`); !strings.ContainsAny(unquoted, "$`") {
			texts = append(texts, unquoted)
		}
	}
	return texts
}

// call follows one command. With verdict set, its status is the check's own.
func (r *reach) call(words []string, dir string, verdict bool) {
	if slices.ContainsFunc(words, func(word string) bool { return word == "-c" || word == "-m" || word == "-e" }) && interpreter().MatchString(words[0]) {
		return // it runs no file
	}
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return strings.HasPrefix(word, "-") || strings.Contains(word, "=") || strings.Trim(word, "0123456789smh") == "" && word != "sh" || slices.Contains(wrappers, word)
	})
	if len(words) == 0 {
		return
	}
	switch program := words[0]; {
	case program == "make":
		r.targets[""] = true
		for _, target := range words[1:] {
			r.targets[target] = true
		}
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program):
		for _, name := range words[1:] {
			r.packageScript(name, dir)
		}
	case interpreter().MatchString(path.Base(program)) && len(words) > 1:
		r.script(words[1], dir, verdict)
	case strings.Contains(program, "/"):
		r.script(program, dir, verdict)
	}
}

func (r *reach) script(name, dir string, verdict bool) {
	file := path.Join(dir, name)
	if path.IsAbs(name) || !filepath.IsLocal(file) || r.scripts[file] || !verdict && !checkName().MatchString(file) {
		return
	}
	r.scripts[file] = true
	if content, _ := r.read(file); path.Ext(file) == "" || strings.HasSuffix(file, "sh") {
		r.follow(strings.ReplaceAll(content, "\r\n", "\n"), dir, false)
	}
}

func (r *reach) packageScript(name, dir string) {
	if r.packageScripts[name] {
		return
	}
	var manifest struct{ Scripts map[string]string }
	content, _ := r.read(path.Join(dir, "package.json"))
	_ = json.Unmarshal([]byte(strings.TrimPrefix(content, bom)), &manifest) // the check reports a broken one
	for _, stage := range []string{"pre" + name, name, "post" + name} {
		r.packageScripts[stage] = true
		r.follow(manifest.Scripts[stage], dir, false)
	}
}
