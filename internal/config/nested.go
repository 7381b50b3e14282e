package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// SkippedChecks has a warning for each settings file below the root that sets a check and is above one of the paths,
// which are from the root. Load passes over such a file.
func SkippedChecks(projectRoot string, paths []string) (warnings []string) {
	seen := map[string]bool{".": true}
	for _, path := range paths {
		for dir := filepath.Dir(path); !seen[dir] && filepath.IsLocal(dir); dir = filepath.Dir(dir) {
			seen[dir] = true
			for _, name := range []string{ProjectFile, strings.TrimSuffix(ProjectFile, ".yaml") + ".yml"} {
				entries, _ := source{path: filepath.Join(projectRoot, dir, name), project: true}.entries(keys) // one that is not valid sets nothing
				if slices.ContainsFunc(entries, func(e entry) bool { return strings.EqualFold(e.name, "check") }) {
					warnings = append(warnings, fmt.Sprintf("the check in %q was not run, since troupe reads settings only at the repository's root; "+
						"move it to %s there, where it can start with `cd`", filepath.Join(dir, name), ProjectFile))
				}
			}
		}
	}
	return warnings
}
