package worker

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/lazy"
	"troupe/internal/render"
)

// siteCustomize makes Python import from the worktree what an editable install has in the checkout.
//
//go:embed sitecustomize.py
var siteCustomize []byte

var (
	// searchPath matches the variables that list where code is found.
	searchPath = lazy.Regexp(`^(PATH|PYTHONPATH|MYPYPATH|NODE_PATH|CLASSPATH|PERL5?LIB|RUBYLIB|CPATH|\w*(LIBRARY|INCLUDE)_PATH)$`)
	// loadsCode matches those that could load a worker's code into the programs that start the sandbox.
	loadsCode = lazy.Regexp(`^(LD_|DYLD_|GCONV_PATH$|LOCPATH$|NODE_OPTIONS$)`)
	plainPath = lazy.Regexp(`^[\pL\pN_./@+-]+$`)
)

// redirect adds to env the variables that lead to the worktree where the user's lead to their checkout.
func (p Place) redirect(env dsh.Env) error {
	c := p.checkout()
	if c == nil {
		return nil
	}
	maps.Copy(env, p.redirected(c).Only(func(name string) bool { return !loadsCode().MatchString(name) }))
	if err := p.writeSiteCustomize(); err != nil {
		return fmt.Errorf("prepare Python for the worktree: %w", err)
	}
	paths, ok := env["PYTHONPATH"]
	if !ok {
		paths = p.Launch.Env["PYTHONPATH"]
	}
	env["PYTHONPATH"] = strings.TrimSuffix(p.pythonDir()+":"+paths, ":")
	env["TROUPE_CHECKOUT"], env["TROUPE_WORKTREE"] = c.dir, c.worktree
	return nil
}

// redirected are the user's variables that name the checkout, with new values.
func (p Place) redirected(c *checkout) dsh.Env {
	env := dsh.Env{}
	for name, value := range p.Launch.Env {
		if !strings.Contains(value, "/") || hiddenName().MatchString(name) && !p.passes(name) ||
			strings.HasPrefix(name, "GIT_") || slices.Contains([]string{"PWD", "OLDPWD", "TMPDIR", "_"}, name) {
			continue
		}
		var redirected string
		if searchPath().MatchString(name) {
			redirected = c.searchPath(value)
		} else {
			// What only the checkout has, such as a certificate that git ignores, is still read there.
			redirected = c.replace(value, exists)
		}
		if redirected != value {
			env[name] = redirected
		}
	}
	return env
}

// searchPath keeps of the checkout only the user's installed tools, behind any that the worktree has.
func (c *checkout) searchPath(list string) string {
	var dirs []string
	for _, dir := range filepath.SplitList(list) {
		switch counterpart := c.counterpart(dir); {
		case counterpart == "" || !filepath.IsAbs(dir):
			dirs = append(dirs, dir)
		case c.isInstalled(counterpart):
			dirs = append(dirs, counterpart, dir)
		default:
			dirs = append(dirs, counterpart)
		}
	}
	return strings.Join(dirs, ":")
}

func (p Place) pythonDir() string { return p.Home.Join("python") }

func (p Place) writeSiteCustomize() error {
	path := filepath.Join(p.pythonDir(), "sitecustomize.py")
	if present, _ := os.ReadFile(path); bytes.Equal(present, siteCustomize) {
		return nil
	}
	if err := os.MkdirAll(p.pythonDir(), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(p.pythonDir(), "new")
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(siteCustomize); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// redirectScript is a setup or a check as bash gets it, with the worktree's paths for the checkout's.
// If something still leads to the checkout, it says what, and the remedy.
func (p Place) redirectScript(script string) (command, problem string) {
	c := p.checkout()
	if c == nil {
		return Strict(script), ""
	}
	redirected := c.replace(script, func(counterpart string) bool {
		// The user's own tools and settings are no part of the work, and only the checkout may have them.
		return exists(counterpart) || !c.isInstalled(counterpart) && !strings.HasPrefix(filepath.Base(counterpart), ".env")
	})
	if redirected != script && !plainPath().MatchString(c.worktree) {
		return "", "it names " + c.dir + " (write the path relative to the repository)"
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(redirected), ""); err == nil { // or else the shell says what is wrong
		if problem := p.leadsBack(c, file); problem != "" {
			return "", problem
		}
		redirected = p.keepPythonPath(redirected, file)
	}
	var exports strings.Builder
	for name, value := range p.redirected(c).Only(loadsCode().MatchString) {
		fmt.Fprintf(&exports, "export %s; ", render.ShellWord(name+"="+value))
	}
	return exports.String() + Strict(redirected), ""
}

// keepPythonPath keeps troupe's directory in a PYTHONPATH that the script sets.
func (p Place) keepPythonPath(script string, file *syntax.File) string {
	var offsets []uint
	syntax.Walk(file, func(node syntax.Node) bool {
		if assign, ok := node.(*syntax.Assign); ok && assign.Name != nil && assign.Name.Value == "PYTHONPATH" && assign.Value != nil && !assign.Append {
			offsets = append(offsets, assign.Value.Pos().Offset())
		}
		return true
	})
	slices.Sort(offsets)
	for _, at := range slices.Backward(offsets) {
		script = script[:at] + render.ShellWord(p.pythonDir()) + ":" + script[at:]
	}
	return script
}

// scriptFiles hold the commands that a program runs.
var scriptFiles = map[string]string{"make": "Makefile", "just": "justfile", "npm": "package.json", "pnpm": "package.json", "yarn": "package.json"}

// leadsBack looks at the programs and scripts that a script runs, for one that links to the checkout or names it.
func (p Place) leadsBack(c *checkout, file *syntax.File) (problem string) {
	env := dsh.Env{"PATH": c.searchPath(p.Launch.Env["PATH"])}
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || problem != "" {
			return problem == ""
		}
		name := call.Args[0].Lit()
		program := env.LookPath(name, p.Dir)
		if counterpart := c.counterpart(resolve(program)); counterpart != "" && !c.isInstalled(counterpart) {
			problem = fmt.Sprintf("%s is a link to %s (call it by its path in the repository)", program, resolve(program))
			return false
		}
		script := name
		if name == "sh" || name == "bash" {
			script = call.Args[min(1, len(call.Args)-1)].Lit()
		} else if file, ok := scriptFiles[name]; ok {
			script = file
		}
		if !filepath.IsAbs(script) {
			script = filepath.Join(p.Dir, script)
		}
		if home.Contains(c.worktree, script) && c.isEnteredBy(script) {
			problem = fmt.Sprintf("%s changes to a directory in %s (write the path relative to the repository)", filepath.Base(script), c.dir)
		}
		return true
	})
	return problem
}

// changesDir matches a line, other than a comment, from where it changes directory.
var changesDir = lazy.Regexp(`(?m)^[^#\n]*?(?:\bcd|\bpushd|\s-C|--prefix)( +[^\n;&|]+)`)

func (c *checkout) isEnteredBy(script string) bool {
	if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(script)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, 256<<10))
	return slices.ContainsFunc(changesDir().FindAllStringSubmatch(string(text), -1), func(match []string) bool {
		return c.replace(match[1], func(counterpart string) bool { return !c.isInstalled(counterpart) }) != match[1]
	})
}
