package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Replaces reports whether dir is the user's own home of Maven or Gradle. Commands have another, and must not write this one even
// if `writable` names it: it has the user's daemons and installed jars, and settings that the checks obey.
func Replaces(dir string, env []string) bool {
	user := parseEnviron(env)
	given, err := os.Stat(dir)
	return slices.ContainsFunc(append(replaced(user), user.home(".m2")), func(home string) bool {
		theirs, theirErr := os.Stat(home)
		return filepath.Clean(dir) == home || err == nil && theirErr == nil && os.SameFile(given, theirs)
	})
}

// NamesReplaced reports whether a complaint is of a file in such a directory.
func NamesReplaced(complaint string, env []string) bool {
	return slices.ContainsFunc(replaced(parseEnviron(env)), func(dir string) bool { return filepath.IsAbs(dir) && strings.Contains(complaint, dir+"/") })
}

func replaced(user environ) []string {
	return []string{user.home(".m2/repository"), user.home(".gradle"), user["GRADLE_USER_HOME"]}
}
