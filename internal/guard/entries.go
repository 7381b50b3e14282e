package guard

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const bom = "\ufeff"

// restorer is a file's new content with its old test entries. If those are the same, it is the new content as it is.
type restorer func(old, now string) string

// Each pattern matches whole entries.
var (
	tomlEntries   = lazy(`(?m)^[ \t]*\[+[ \t]*["']?(tool[.:]["']?(pytest|tox|coverage|ruff|mypy)|mypy|flake8|coverage:|test\]\]).*\n(?:[ \t]*(?:[^\[\s].*)?\n|[ \t]+\[["'{].*\n)*`)
	gradleEntries = lazy(`(?ms)^(test|tasks\.test|tasks\.(withType|named)[^{\n]*[Tt]est[^{\n]*)[ \t]*\{\r?\n.*?^\}\r?\n|^(tasks\.)?test\b[^\n]*\n`)
	mavenEntries  = lazy(`(?s)<artifactId>maven-(surefire|failsafe)-plugin</artifactId>.*?</plugin>`)
	mavenSkips    = lazy(`<(skipTests|skipITs|test|testFailureIgnore|maven\.test\.[\w.]+|surefire\.[\w.]+|groups|excludedGroups)>[^<]*</[\w.]+>`)
	rustEntries   = lazy(`(?ms)^#\[cfg\(test\)\]\r?\n(#\[[^\n]*\n)*(pub(\(\w+\))? )?mod \w+( \{\r?\n.*?^\}|;)\r?\n`)
	makeEntries   = lazy(`(?m)^(?:([^\s:=#][^:=#\n]*):(?:[^=\n].*)?\n(?:\t.*\n)*|(?:export |override )?(\w+)[ \t]*[:?+]?=.*\n)`)

	packageKeys = []string{"jest", "mocha", "ava", "tap", "c8", "nyc", "vitest", "eslintConfig"}
)

// entriesOf is nil for a file that has no test entries.
func (r *reach) entriesOf(name string) restorer {
	switch {
	case name == "package.json":
		return r.restorePackage
	case name == "pyproject.toml" || name == "setup.cfg" || name == "Cargo.toml":
		return moving(tomlEntries(), nil)
	case name == "build.gradle" || name == "build.gradle.kts":
		return moving(gradleEntries(), nil)
	case name == "pom.xml":
		return restorePom
	case path.Ext(name) == ".rs":
		return moving(rustEntries(), nil)
	case len(r.targets) > 0 && (strings.HasSuffix(strings.ToLower(name), "makefile") || path.Ext(name) == ".mk"):
		return moving(makeEntries(), r.isTestRule)
	}
	return nil
}

// moving restores entries whose place in the file does not matter, by putting the old ones at its end.
func moving(entries *regexp.Regexp, counts func(match []string) bool) restorer {
	split := func(text string) (found, rest string) {
		rest = entries.ReplaceAllStringFunc(strings.TrimPrefix(strings.TrimRight(text, "\n")+"\n", bom), func(entry string) string {
			if counts != nil && !counts(entries.FindStringSubmatch(entry)) {
				return entry
			}
			found += entry
			return ""
		})
		return found, rest
	}
	return func(old, now string) string {
		was, _ := split(old)
		is, rest := split(now)
		if slices.Equal(strings.Fields(was), strings.Fields(is)) {
			return now
		}
		return rest + "\n" + was
	}
}

// isTestRule is true of a rule that a check asks for, and of any rule or variable that is named for tests.
func (r *reach) isTestRule(match []string) bool {
	return slices.ContainsFunc(strings.Fields(match[1]+match[2]), func(name string) bool {
		return r.targets[name] || checkName().MatchString(name) && name != "all" || slices.Contains([]string{"SHELL", ".IGNORE", "MAKEFLAGS"}, name)
	})
}

func restorePom(old, now string) string {
	entries := func(text string) []string {
		return strings.Fields(strings.Join(slices.Concat(mavenEntries().FindAllString(text, -1), mavenSkips().FindAllString(text, -1)), " "))
	}
	if slices.Equal(entries(old), entries(now)) {
		return now
	}
	plugins := mavenEntries().FindAllString(old, -1)
	now = mavenSkips().ReplaceAllStringFunc(now, func(entry string) string {
		if strings.Contains(old, entry) {
			return entry
		}
		return ""
	})
	return mavenEntries().ReplaceAllStringFunc(now, func(entry string) string {
		artifact, _, _ := strings.Cut(entry, "</artifactId>")
		if i := slices.IndexFunc(plugins, func(plugin string) bool { return strings.HasPrefix(plugin, artifact) }); i >= 0 {
			return plugins[i]
		}
		return artifact + "</artifactId></plugin>"
	})
}

func (r *reach) restorePackage(old, now string) string {
	var was, is map[string]any
	if json.Unmarshal([]byte(strings.TrimPrefix(old, bom)), &was) != nil || json.Unmarshal([]byte(strings.TrimPrefix(now, bom)), &is) != nil || is == nil {
		return now // the check reports a broken one
	}
	oldScripts, _ := was["scripts"].(map[string]any)
	scripts, _ := is["scripts"].(map[string]any)
	scripts = maps.Collect(maps.All(scripts))
	changedKeys, changedScripts := restoreKeys(is, was, packageKeys), restoreKeys(scripts, oldScripts, slices.Collect(maps.Keys(r.packageScripts)))
	if !changedKeys && !changedScripts {
		return now
	}
	is["scripts"] = scripts
	restored, _ := json.MarshalIndent(is, "", "  ") // it has just been JSON
	return string(restored) + "\n"
}

func restoreKeys(into, from map[string]any, keys []string) (changed bool) {
	for _, key := range keys {
		changed = changed || !reflect.DeepEqual(into[key], from[key])
		if into[key] = from[key]; from[key] == nil {
			delete(into, key)
		}
	}
	return changed
}
