package toolchain_test

import (
	"os"
	"path/filepath"
	"testing"

	"troupe/internal/toolchain"
)

func TestBuildsAreForgottenAndDownloadsKept(t *testing.T) {
	stays := map[string]bool{
		"uv/sdists-v9/editable/1/a.whl":                       false,
		"uv/sdists-v9/pypi/b/b.whl":                           true,
		"unshared/1/poetry/env/pyvenv.cfg":                    false,
		"unshared/1/homes/gradle/init.d/a.gradle":             false,
		"gradle/caches/build-cache-1/abc":                     false,
		"gradle/caches/modules-2/a.jar":                       true,
		"maven/repository/g/core/maven-metadata-local.xml":    false,
		"maven/repository/g/core/1/core-1.pom":                false,
		"maven/repository/g/maven-metadata-local.xml":         true,
		"maven/repository/g/other/maven-metadata-central.xml": true,
		"maven/repository/g/other/1/other-1.pom":              true,
	}
	cache := t.TempDir()
	for name := range stays {
		write(t, cache, map[string]string{name: ""})
	}
	must(t, toolchain.ForgetBuilds(cache))
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(cache, name)); (err == nil) != want {
			t.Errorf("%s: %v, want it kept: %v", name, err, want)
		}
	}
}
