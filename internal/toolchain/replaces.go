package toolchain

import (
	"os"
	"path/filepath"
	"slices"
)

// Replaces reports whether dir is the user's own home of Maven or Gradle. Commands have another, and must not write this one even
// if `writable` names it: it has the user's daemons and installed jars, and settings that the checks obey.
func Replaces(dir string, env []string) bool {
	user := parseEnviron(env)
	given, err := os.Stat(dir)
	homes := []string{user.home(".m2"), user.home(".m2/repository"), user.home(".gradle"), user["GRADLE_USER_HOME"]}
	return slices.ContainsFunc(homes, func(home string) bool {
		theirs, theirErr := os.Stat(home)
		return filepath.Clean(dir) == home || err == nil && theirErr == nil && os.SameFile(given, theirs)
	})
}
