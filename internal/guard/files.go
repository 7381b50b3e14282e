package guard

import (
	"path"
	"slices"
	"strings"

	"troupe/internal/lazy"

	"github.com/bmatcuk/doublestar/v4"
)

// These are compiled when first used, since troupe starts in front of every command of a worker.
var (
	testName = lazy.Regexp(`^(tests?\.\w+|tests?[_-].+|.+[_.-](test|tests|spec|unittest)\.\w+|.+(Test|Tests|IT|Spec)\.(java|kt|scala|groovy|cs|php|swift)|.+\.(bats|snap|t))$`)
	testDir  = lazy.Regexp(`(^|/)(tests?|testing|specs?|e2e|__tests__|__snapshots__|__mocks__|testdata|integration[_-]?[tT]ests?|src/(\w+Test|testFixtures))/`)

	runnerSetting = lazy.Regexp(`(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(site|user)customize\.py|[^/]+\.pth|` +
		`(jest|vitest|vite|karma|ava|playwright|cypress|eslint)\.(config|conf|workspace|setup)\.\w+|\.(mocharc|taprc|nycrc|c8rc|eslintrc)(\.\w+)?|` +
		`\.eslintignore|\.npmrc|bunfig\.toml|\.cargo/config(\.toml)?|\.config/nextest\.toml|\.?clippy\.toml|\.mvn/.+|mvnw|gradlew|` +
		`junit-platform\.properties|META-INF/services/org\.junit\.[^/]+|\.rspec|phpunit\.xml(\.dist)?|\.golangci\.\w+|\.?ruff\.toml|\.?mypy\.ini|\.flake8)$`)
	// runnerModule is what Python would import in place of the runner.
	runnerModule = lazy.Regexp(`^(_?pytest|unittest|pluggy)(\.py$|/)`)
	sourceFile   = lazy.Regexp(`\.(py|go|[cm]?[jt]sx?|rs|java|kt|scala|groovy|rb|php|cs|swift|c|cc|cpp|h|sh)$`)
	goTestSetup  = lazy.Regexp(`(?m)^func (TestMain|init)\(`)
)

func isTest(file string) bool {
	name := path.Base(file)
	switch {
	case strings.Contains("/"+file, "/testdata/"):
		return true
	case path.Ext(name) == ".go": // a package may be called test or spec
		return strings.HasSuffix(name, "_test.go")
	case strings.Contains("/"+file, "/src/main/"):
		return false
	}
	return testName().MatchString(name) || testDir().MatchString(file)
}

func isRunnerSetting(file string) bool { return runnerSetting().MatchString(file) }

// matchesAny is also true of what is inside a directory that matches.
func matchesAny(globs []string, file string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = path.Clean(glob)
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

// isOverriddenBy reports whether a new file would change how the existing tests run, or what they run on.
func (r *reach) isOverriddenBy(file string, after reader) bool {
	for dir := range r.dirs {
		if inDir, ok := strings.CutPrefix("/"+file, strings.TrimSuffix(path.Join("/", dir), "/")+"/"); ok {
			if runnerModule().MatchString(strings.TrimPrefix(inDir, "src/")) || len(r.targets) > 0 && (inDir == "GNUmakefile" || inDir == "makefile") {
				return true
			}
		}
	}
	if strings.HasSuffix(file, "_test.go") {
		content, _ := after(file)
		return goTestSetup().MatchString(content) && !r.named[file]
	}
	// A class among the tests is found before the product's of that name.
	if twin := strings.Replace("/"+file, "/src/test/", "/src/main/", 1); twin != "/"+file && !strings.Contains(twin, "/resources/") {
		_, exists := after(twin[1:])
		return exists
	}
	return false
}
