package toolchain

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
)

const cargoTargets = unsharedPlace + "/*/cargo"

// builds are the places in a cache for what is made from a project's files, and not renewed whenever those change.
var builds = []string{
	// uv builds a local package again only if its manifest has changed.
	"uv/sdists-v*/editable", "uv/sdists-v*/path", "uv/built-wheels-v*/editable", "uv/built-wheels-v*/path",
	unsharedPlace + "/*/poetry", cargoTargets, "pycache",
	// These have the results of tests, which may read files that the build does not know of.
	"gradle/caches/build-cache-*", "maven/build-cache",
	// A check may have left settings here.
	unsharedPlace + "/*/" + homesPlace,
}

// ForgetBuilds removes from a cache what one commit's check has built or installed, and the next could take for its own.
// Downloads stay, and so does what is stored by its content. No command may be using the cache.
func ForgetBuilds(cacheDir string) error {
	cache, err := openCache(cacheDir)
	if err != nil {
		return fmt.Errorf("open the checks' build cache: %w", err)
	}
	defer cache.close()
	stale := installedByMaven(cache)
	for _, pattern := range builds {
		stale = append(stale, glob(cache.path("."), pattern)...)
	}
	for _, name := range stale {
		if err := removeAll(cache.root, name); err != nil {
			return fmt.Errorf("remove an earlier check's build (%w); delete %s", err, cacheDir)
		}
	}
	return nil
}

// installedByMaven finds the artifacts that `mvn install` has written. A plugin's group has the same mark, and no versions in it.
func installedByMaven(cache buildCache) (dirs []string) {
	_ = fs.WalkDir(cache.root.FS(), mavenRepository, func(name string, _ fs.DirEntry, _ error) error {
		if dir := path.Dir(name); path.Base(name) == "maven-metadata-local.xml" && len(glob(cache.path(dir), "*/*.pom")) > 0 {
			dirs = append(dirs, dir)
		}
		return nil
	})
	return dirs
}

// Retest returns the variables that make tests run although they have passed before.
// Go would reuse a result after a change to a script or a program that the test starts.
func Retest(env []string) map[string]string {
	return map[string]string{"GOFLAGS": strings.TrimSpace("-count=1 " + readGoSettings(parseEnviron(env)).get("GOFLAGS"))}
}

// IsCargoTarget reports whether dir is a target directory that ForgetBuilds removes from a cache.
func IsCargoTarget(cacheDir, dir string) bool {
	name, inside := strings.CutPrefix(dir, cacheDir+"/")
	matched, _ := path.Match(cargoTargets, name) // the pattern is valid
	return inside && matched
}
