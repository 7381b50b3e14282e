package starter

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var (
	// featureEntry matches a feature, and what it turns on.
	featureEntry = lazy.Regexp(`(?m)^(\w[\w-]*)\s*=\s*\[([^\]]*)\]`)
	optional     = lazy.Regexp(`\boptional\s*=\s*true`)
	quoted       = lazy.Regexp(`"([\w-]+)"`)
	// needsNightly matches the usual names of features that a stable compiler refuses.
	needsNightly = lazy.Regexp(`nightly|unstable|^rustc-`)
	// restricted matches the condition under which a crate needs a nightly compiler, or refuses to build.
	restricted = lazy.Regexp(`#!\[cfg_attr\(([^\]]*),\s*feature\(|#\[cfg\((all\([^\]]*)\]\s*compile_error!`)
	negated    = lazy.Regexp(`not\([^)]*\)`)
)

// rustCommands tests with the default features, and again with the others, whose code would otherwise never be compiled.
func rustCommands(r root) (commands, error) {
	const test = "cargo test --workspace"
	var hasFeatures bool
	var unfit []string
	for _, pattern := range []string{"Cargo.toml", "*/Cargo.toml", "*/*/Cargo.toml"} {
		manifests, _ := fs.Glob(os.DirFS(string(r)), pattern) // the patterns are constants
		for _, name := range manifests {
			if strings.HasPrefix(name, "vendor/") {
				continue
			}
			manifest := r.read(name)
			features := featuresOf(manifest)
			hasFeatures = hasFeatures || len(features) > 0 || optional().MatchString(manifest)
			unfit = append(unfit, unfitFeatures(r, path.Dir(name), features)...)
		}
	}
	if !hasFeatures {
		return commands{check: test}, nil
	} else if len(unfit) == 0 {
		return commands{check: then(test, test+" --all-features")}, nil
	}
	var fit []string
	for name := range featuresOf(r.read("Cargo.toml")) {
		if !slices.Contains(unfit, name) {
			fit = append(fit, name)
		}
	}
	if slices.Sort(fit); len(fit) == 0 {
		return commands{check: test}, nil
	}
	return commands{check: then(test, test+" --features "+strings.Join(fit, ","))}, nil
}

// featuresOf maps each feature but the default to those that it turns on.
func featuresOf(manifest string) map[string][]string {
	features := map[string][]string{}
	for _, entry := range featureEntry().FindAllStringSubmatch(table(manifest, "features"), -1) {
		features[entry[1]] = quotedNames(entry[2])
	}
	delete(features, "default")
	return features
}

// unfitFeatures are those of a crate that need a nightly compiler, exclude another, or turn on one that does.
func unfitFeatures(r root, dir string, features map[string][]string) (unfit []string) {
	source := r.read(dir+"/src/lib.rs") + r.read(dir+"/src/main.rs")
	for _, condition := range restricted().FindAllStringSubmatch(source, -1) {
		unfit = append(unfit, quotedNames(negated().ReplaceAllString(condition[1]+condition[2], ""))...)
	}
	isUnfit := func(name string) bool { return slices.Contains(unfit, name) }
	for range len(features) {
		for name, needs := range features {
			if !isUnfit(name) && (needsNightly().MatchString(name) || slices.ContainsFunc(needs, isUnfit)) {
				unfit = append(unfit, name)
			}
		}
	}
	return unfit
}

func quotedNames(text string) (names []string) {
	for _, match := range quoted().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}
