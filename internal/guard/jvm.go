package guard

import (
	"path"
	"slices"
	"strings"

	"troupe/internal/git"
	"troupe/internal/lazy"
)

var (
	jvmSource  = lazy.Regexp(`(^|/)src/\w+/.+\.(?:java|kt|scala|groovy)$`)
	jvmPackage = lazy.Regexp(`(?m)^[\x{FEFF}\s]*package\s+([\w.]+)`)
	jvmClass   = lazy.Regexp(`\b(?:class|interface|enum|record|object)\s+([A-Z]\w*)`)
	// jvmFramework matches the packages of test frameworks.
	jvmFramework = lazy.Regexp(`^(junit|org/(junit|testng|hamcrest|assertj|mockito|opentest4j)|kotlin/test)(/|$)`)

	jvmLanguages = map[string]string{"java": ".java", "kotlin": ".kt", "scala": ".scala", "groovy": ".groovy"}
)

// addJVM guards the new tests that hide a class.
func (e *Edits) addJVM(changes []git.Change, after reader) {
	e.NewTests = slices.DeleteFunc(e.NewTests, func(file string) bool {
		hides := hidesAClass(file, changes, after)
		if hides {
			e.Whole = append(e.Whole, file)
		}
		return hides
	})
}

// hidesAClass goes by what a test declares, since the compiler does not mind the file's name. Such a class is found before the product's or the framework's.
func hidesAClass(test string, changes []git.Change, after reader) bool {
	if !jvmSource().MatchString(test) {
		return false
	}
	source, _ := after(test)
	var pkg string
	if declared := jvmPackage().FindStringSubmatch(source); declared != nil {
		pkg = strings.ReplaceAll(declared[1], ".", "/")
	}
	if jvmFramework().MatchString(pkg) {
		return true
	}
	for _, class := range jvmClass().FindAllStringSubmatch(source, -1) {
		for language, extension := range jvmLanguages {
			twin := path.Join("src/main", language, pkg, class[1]+extension)
			if slices.ContainsFunc(changes, func(c git.Change) bool { return strings.HasSuffix("/"+c.Path, "/"+twin) }) {
				return true
			}
		}
	}
	return false
}
