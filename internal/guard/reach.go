package guard

import (
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"troupe/internal/lazy"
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
	// followed has the rules and package scripts that have been read.
	followed map[string]bool
}

var (
	interpreter = lazy.Regexp(`^(\.|source|sh|bash|zsh|dash|python[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|pwsh|lua)$`)
	// checkName tells a script that checks from the product, which a check's script also runs.
	checkName = lazy.Regexp(`(?i)(^|[^a-z])(tests?|checks?|specs?|verify|validate|lint|ci|all|unit|e2e|smoke)([^a-z]|$)`)
	// countingRunner usually reports how many tests it ran.
	countingRunner = lazy.Regexp(`\b(pytest|unittest|tox|nox|cargo|mvnw?|gradlew?|go test|gotestsum|make|npm|pnpm|yarn|bun|node|jest|vitest|mocha)\b`)
	// expansion is a variable or a command at the start of a path.
	expansion   = lazy.Regexp(`^.*(\$\w+|[)}])"?/`)
	expectation = lazy.Regexp(`(?i)expect|golden|want`)
	lookers     = []string{"grep", "rg", "test", "[", "cat", "ls", "wc", "head", "tail", "echo", "cd", "true"}
	wrappers    = []string{"env", "exec", "time", "timeout", "nice", "command", "xvfb-run", "uv", "poetry", "pipenv", "npx", "run"}
)

func reachOf(checks []run.Check, read reader) *reach {
	r := &reach{read: read}
	for _, set := range []*map[string]bool{&r.scripts, &r.named, &r.dirs, &r.packageScripts, &r.targets, &r.followed} {
		*set = map[string]bool{}
	}
	for _, check := range checks {
		dir := path.Join(".", check.Dir)
		r.follow(check.Command, dir, dir, true)
	}
	return r
}

// follow reads a shell script that runs in dir, and lies in home. own is set for a check's own text.
func (r *reach) follow(script, dir, home string, own bool) {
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
			readFrom[n.X.Cmd] = n.Op == syntax.Pipe && !onlyShows(n.Y.Cmd)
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
			if home != dir { // a script often changes to its own directory, or names it by a variable
				r.call(words, home, false)
			}
		}
		return true
	})
}

func onlyShows(command syntax.Command) bool {
	call, ok := command.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && slices.Contains([]string{"tail", "head", "tee", "cat"}, call.Args[0].Lit())
}

// OnlyLooks is true of a check that reads files and runs nothing, so that writing those files is what it asks for.
func OnlyLooks(check run.Check) bool {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(check.Command), "")
	if err != nil {
		return false
	}
	looks := true
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			looks = looks && slices.Contains(lookers, call.Args[0].Lit())
		}
		return looks
	})
	return looks
}

// literals leaves out the words that the shell would have to expand, but for paths whose end is plain.
func literals(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, word) // a builder takes anything
		plain := text.String()
		if !strings.HasPrefix(plain, "'") {
			plain = expansion().ReplaceAllString(plain, "./")
		}
		if unquoted := strings.Trim(plain, `"'`); plain[0] == '\'' || !strings.ContainsAny(unquoted, "$`") {
			texts = append(texts, unquoted)
		}
	}
	return texts
}

// call follows one command. With verdict set, its status is the check's own.
func (r *reach) call(words []string, dir string, verdict bool) {
	start := slices.IndexFunc(words, func(word string) bool { return !isOption(word) && !slices.Contains(wrappers, word) })
	if start < 0 {
		return
	}
	program, args := words[start], words[start+1:]
	operands := slices.DeleteFunc(slices.Clone(args), isOption)
	switch {
	case program == "make":
		if i := slices.Index(args, "-C"); i >= 0 && i+1 < len(args) {
			dir, operands = path.Join(dir, args[i+1]), slices.DeleteFunc(operands, func(word string) bool { return word == args[i+1] })
		}
		if filepath.IsLocal(dir) {
			r.makeTargets(operands, dir)
		}
	case program == "just" || program == "task":
		for _, file := range []string{"justfile", "Justfile", ".justfile", "Taskfile.yml", "Taskfile.yaml"} {
			r.scripts[path.Join(dir, file)] = true
		}
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx", "run-s", "run-p", "npm-run-all"}, program):
		for _, name := range operands {
			r.packageScript(name, dir)
		}
	case program == "diff" || program == "cmp":
		for _, name := range operands {
			r.scripts[path.Join(dir, name)] = r.scripts[path.Join(dir, name)] || expectation().MatchString(name)
		}
	case interpreter().MatchString(path.Base(program)):
		r.interpret(program, args, dir, verdict)
	case strings.Contains(program, "/"):
		r.script(program, dir, verdict)
	}
}

// isOption is also true of an assignment, and of a number or a time.
func isOption(word string) bool {
	return strings.HasPrefix(word, "-") || strings.Contains(word, "=") || strings.Trim(word, "0123456789smh") == "" && word != "sh"
}

// interpret finds the script among an interpreter's arguments.
func (r *reach) interpret(program string, args []string, dir string, verdict bool) {
	shell := strings.HasSuffix(program, "sh")
	for i, arg := range args {
		switch {
		case shell && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c") && i+1 < len(args):
			r.follow(args[i+1], dir, dir, verdict)
			return
		case !shell && slices.Contains([]string{"-c", "-m", "-e"}, arg): // it runs no file
			return
		case !isOption(arg) && arg != "run" && (!shell || i == 0 || !strings.HasSuffix(args[i-1], "o")):
			r.script(arg, dir, verdict && program != "." && program != "source") // what is sourced may be the product
			return
		}
	}
}

func (r *reach) script(name, dir string, verdict bool) {
	file := path.Join(dir, name)
	if path.IsAbs(name) || !filepath.IsLocal(file) || r.scripts[file] || !verdict && !checkName().MatchString(file) && path.Base(file) != "run.sh" {
		return
	}
	r.scripts[file] = true
	if content, _ := r.read(file); path.Ext(file) == "" || strings.HasSuffix(file, "sh") {
		r.follow(strings.ReplaceAll(content, "\r\n", "\n"), dir, path.Dir(file), false)
	}
}

func (r *reach) packageScript(name, dir string) {
	var manifest struct{ Scripts map[string]string }
	content, _ := r.read(path.Join(dir, "package.json"))
	_ = json.Unmarshal([]byte(strings.TrimPrefix(content, bom)), &manifest) // the check reports a broken one
	for _, stage := range []string{"pre" + name, name, "post" + name} {
		if seen := path.Join(dir, "package.json:"+stage); !r.followed[seen] {
			r.followed[seen], r.packageScripts[stage] = true, true
			r.follow(manifest.Scripts[stage], dir, dir, false)
		}
	}
}
