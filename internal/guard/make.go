package guard

import (
	"path"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var (
	// makeEntries matches a rule, with its targets, prerequisites and recipe, or a variable, with its name.
	makeEntries = lazy.Regexp(`(?m)^(?:([^\s:=#][^:=#\n]*):([^=\n].*)?\n((?:(?:[ \t]*(?:#.*)?\r?\n)*\t.*\n)*)|(?:export |override )?(\w+)[ \t]*[:?+]?=.*\n)`)
	// builds matches a recipe that makes the product, which honest work must be free to change.
	builds = lazy.Regexp(`\$[({](CC|CXX|LD|AR)[)}]|\$[@<^]|\b(cc|gcc|clang|build|install|generate|tsc|javac)\b|\s-o\s`)
)

// makeTargets follows what make would run for some targets, or else for its default.
func (r *reach) makeTargets(targets []string, dir string) {
	r.targets[""] = true
	var rules [][]string
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if content, exists := r.read(path.Join(dir, name)); exists && rules == nil {
			rules = makeEntries().FindAllStringSubmatch(strings.ReplaceAll(content, "\r\n", "\n")+"\n", -1)
		}
	}
	var visit func(target string, asked bool)
	visit = func(target string, asked bool) {
		seen := path.Join(dir, "Makefile:"+target)
		if r.followed[seen] {
			return
		}
		r.followed[seen], r.targets[target] = true, r.targets[target] || asked
		for _, rule := range rules {
			if !slices.Contains(strings.Fields(rule[1]), target) || !asked && !checkName().MatchString(target) && builds().MatchString(rule[3]) {
				continue
			}
			r.targets[target] = r.targets[target] || rule[3] != "" && !builds().MatchString(rule[3]) && !strings.ContainsAny(target, "./")
			for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "$(MAKE)", "make", "$$", "$").Replace(rule[3])) {
				r.follow(strings.TrimLeft(line, "\t @+-"), dir, dir, false)
			}
			for prerequisite := range strings.FieldsSeq(rule[2]) {
				visit(prerequisite, false)
			}
		}
	}
	for _, target := range targets {
		visit(target, true)
	}
	if first := slices.IndexFunc(rules, func(rule []string) bool { return rule[1] != "" && rule[1][0] != '.' }); len(targets) == 0 && first >= 0 {
		visit(strings.Fields(rules[first][1])[0], false)
	}
}

// isTestRule is true of a rule that a check runs, of any rule or variable that is named for tests, and of what turns C's assertions off.
func (r *reach) isTestRule(match []string) bool {
	return strings.Contains(match[0], "-DNDEBUG") || slices.ContainsFunc(strings.Fields(match[1]+match[4]), func(name string) bool {
		return r.targets[name] || checkName().MatchString(name) && name != "all" || slices.Contains([]string{"SHELL", ".IGNORE", "MAKEFLAGS"}, name)
	})
}
