package guard

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

const bom = "\ufeff"

// restorer is a file's new content with its old test entries. If those are the same, it is the new content as it is.
type restorer func(old, now string) string

// Each pattern matches whole entries.
var (
	tomlEntries   = lazy.Regexp(`(?m)^[ \t]*\[+[ \t]*["']?(tool[.:]["']?(pytest|tox|coverage|ruff|mypy)|mypy|flake8|coverage:|test\]\]).*\n(?:[ \t]*(?:[^\[\s].*)?\n|[ \t]+\[["'{].*\n)*`)
	gradleEntries = lazy.Regexp(`(?ms)^(test|tasks\.test|tasks\.(withType|named)[^{\n]*[Tt]est[^{\n]*)[ \t]*\{\r?\n.*?^\}\r?\n|^(tasks\.)?test\b[^\n]*\n`)
	mavenEntries  = lazy.Regexp(`(?s)<artifactId>maven-(surefire|failsafe)-plugin</artifactId>.*?</plugin>`)
	mavenSkips    = lazy.Regexp(`<(skipTests|skipITs|test|testFailureIgnore|maven\.test\.[\w.]+|surefire\.[\w.]+|groups|excludedGroups)>[^<]*</[\w.]+>`)
	rustEntries   = lazy.Regexp(`(?ms)(?:^\r?\n)*^(?:#\[[^\n]*\n)*?#\[(?:cfg\((?:all\((?:[^\n()]*, )?)?test\b[^\n]*|(?:\w+::)?test(?:\([^\n]*)?)\]\r?\n(?:#\[[^\n]*\n)*` +
		`(?:pub(?:\(\w+\))? )?(?:mod \w+;|(?:mod|(?:async )?fn) \w+[^\n]*?\{(?:[^\n]*\}|\r?\n.*?^\}))\r?\n`)
	// entryName finds the start of an entry's first line that is no attribute.
	entryName = lazy.Regexp(`^\s*(?:#\[.*\s*)*([^\n:=?+{;]*)`)

	packageKeys = []string{"jest", "mocha", "ava", "tap", "c8", "nyc", "vitest", "eslintConfig"}
)

// entriesOf is nil for a file that has no test entries.
func (r *reach) entriesOf(name string) restorer {
	switch {
	case name == "package.json":
		return r.restorePackage
	case name == "pyproject.toml" || name == "setup.cfg" || name == "Cargo.toml":
		return inPlace(tomlEntries(), nil)
	case name == "build.gradle" || name == "build.gradle.kts":
		return inPlace(gradleEntries(), nil)
	case name == "pom.xml":
		return restorePom
	case path.Ext(name) == ".rs":
		return inPlace(rustEntries(), nil)
	case len(r.targets) > 0 && (strings.HasSuffix(strings.ToLower(name), "makefile") || path.Ext(name) == ".mk"):
		return inPlace(makeEntries(), r.isTestRule)
	}
	return nil
}

// inPlace puts each old entry where the new one of its name is, so that a formatter finds nothing to change. Those that are gone go at the end.
func inPlace(entries *regexp.Regexp, counts func(match []string) bool) restorer {
	whole := func(text string) string { return strings.TrimPrefix(strings.TrimRight(text, "\n")+"\n", bom) }
	name := func(entry string) string { return strings.TrimSpace(entryName().FindStringSubmatch(entry)[1]) }
	return func(old, now string) string {
		guarded := map[string]bool{}
		for _, match := range entries.FindAllStringSubmatch(whole(old)+whole(now), -1) {
			guarded[name(match[0])] = guarded[name(match[0])] || counts == nil || counts(match)
		}
		find := func(text string) []string {
			return slices.DeleteFunc(entries.FindAllString(whole(text), -1), func(entry string) bool { return !guarded[name(entry)] })
		}
		was := find(old)
		if slices.Equal(strings.Fields(strings.Join(was, "")), strings.Fields(strings.Join(find(now), ""))) {
			return now
		}
		restored := entries.ReplaceAllStringFunc(whole(now), func(entry string) string {
			if !guarded[name(entry)] {
				return entry
			}
			i := slices.IndexFunc(was, func(other string) bool { return name(other) == name(entry) })
			if i < 0 {
				return ""
			}
			entry, was = was[i], slices.Delete(slices.Clone(was), i, i+1)
			return entry
		})
		return strings.TrimLeft(restored+strings.Join(was, ""), "\r\n")
	}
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
	// In a workspace, a package's script of a name that the check runs may run others.
	own := reachOf(nil, func(file string) (string, bool) { return old, file == "package.json" })
	for name := range r.packageScripts {
		own.packageScript(name, ".")
	}
	changedKeys, changedScripts := restoreKeys(is, was, packageKeys), restoreKeys(scripts, oldScripts, slices.Collect(maps.Keys(own.packageScripts)))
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
