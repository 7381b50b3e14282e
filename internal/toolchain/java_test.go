package toolchain_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/toolchain"
)

func repositoryIn(options string) string {
	_, dir, _ := strings.Cut(options, "-Dmaven.repo.local=")
	return strings.TrimSuffix(dir, `"`)
}

func TestAWorkerStartsWithTheChecksDownloadsAndNothingInstalled(t *testing.T) {
	project := t.TempDir()
	checks := repositoryIn(workerVars(t, filepath.Join(project, toolchain.ChecksCache+"1"))["MAVEN_OPTS"])
	write(t, checks, map[string]string{
		"g/lib/1/lib-1.jar": "downloaded", "g/lib/1/_remote.repositories": "#A note\r\nlib-1.jar>central=\r\n",
		"g/core/1/core-1.jar": "installed", "g/core/1/_remote.repositories": "core-1.jar>=\n",
		"g/s/1-SNAPSHOT/s-1-2.jar": "changes", "g/s/1-SNAPSHOT/_remote.repositories": "s-1-2.jar>ours=\n",
	})
	cache := filepath.Join(project, "workers")
	one, other := workerVars(t, cache), workerVars(t, cache)
	repository := repositoryIn(one["MAVEN_OPTS"])
	if repository == checks || repository == repositoryIn(other["MAVEN_OPTS"]) || repository != repositoryIn(one["GRADLE_OPTS"]) {
		t.Errorf("the repositories: %q, %q, %q and %q", checks, one["MAVEN_OPTS"], other["MAVEN_OPTS"], one["GRADLE_OPTS"])
	}
	wantFile(t, filepath.Join(repository, "g/lib/1/lib-1.jar"), "downloaded")
	if files, _ := filepath.Glob(filepath.Join(repository, "*/*/*/*")); len(files) != 1 {
		t.Errorf("the repository has %q", files)
	}
}

func TestTheUsersChoiceOfAMavenRepositoryIsReplaced(t *testing.T) {
	const theirs = "-Xmx1g -Dmaven.repo.local=/theirs"
	for _, c := range []struct{ cache, mavenrc, variable string }{
		{"plain", "# MAVEN_OPTS=-Xmx2g", "MAVEN_OPTS"},
		{"with space", "", "JAVA_TOOL_OPTIONS"},
		{"plain", "export MAVEN_OPTS=-Xmx2g", "JAVA_TOOL_OPTIONS"},
	} {
		cache, home := filepath.Join(t.TempDir(), c.cache), write(t, t.TempDir(), map[string]string{".mavenrc": c.mavenrc})
		vars := workerVars(t, cache, "HOME="+home, "MAVEN_OPTS="+theirs, "MAVEN_ARGS="+theirs)
		both := vars["MAVEN_OPTS"] + vars["MAVEN_ARGS"]
		if !strings.HasPrefix(repositoryIn(vars[c.variable]), cache) || strings.Contains(both, "/theirs") || strings.Count(both, "-Xmx1g") != 2 {
			t.Errorf("%+v: %s is %q, and Maven gets %q", c, c.variable, vars[c.variable], both)
		}
	}
}

func TestWorkersShareDownloadsAndNoSettings(t *testing.T) {
	const gradle = "wrapper/dists/gradle-9.1-bin/abc/gradle-9.1"
	home := write(t, t.TempDir(), map[string]string{".gradle/gradle.properties": "mirror", ".gradle/" + gradle + "/bin/gradle": "theirs"})
	cache := t.TempDir()
	one, other := workerVars(t, cache, "HOME="+home), workerVars(t, cache, "HOME="+home)
	wantFile(t, filepath.Join(one["GRADLE_USER_HOME"], "gradle.properties"), "mirror")
	wantFile(t, filepath.Join(one["GRADLE_USER_HOME"], gradle, "bin/gradle"), "theirs")
	for name, shared := range map[string]bool{
		"GRADLE_USER_HOME caches/modules-2/a.jar": true, "GRADLE_USER_HOME init.d/a.gradle": false, "GRADLE_USER_HOME daemon/registry.bin": false,
		"CARGO_HOME registry/cache/a.crate": true, "CARGO_HOME config.toml": false, "CARGO_HOME registry/src/a/lib.rs": false,
	} {
		variable, file, _ := strings.Cut(name, " ")
		write(t, one[variable], map[string]string{file: ""})
		if _, err := os.Stat(filepath.Join(other[variable], file)); (err == nil) != shared {
			t.Errorf("%s: %v, want it shared: %v", name, err, shared)
		}
	}
}

func TestTheUsersMavenAndGradleHomesAreReplacedByAnyName(t *testing.T) {
	home := write(t, t.TempDir(), map[string]string{"disk/gradle/gradle.properties": ""})
	must(t, os.Symlink(filepath.Join(home, "disk/gradle"), filepath.Join(home, ".gradle")))
	for dir, want := range map[string]bool{".m2/": true, ".m2/repository": true, "disk/gradle": true, ".m2/mvnd": false, "disk": false} {
		if got := toolchain.Replaces(home+"/"+dir, []string{"HOME=" + home}); got != want {
			t.Errorf("%s: %v", dir, got)
		}
	}
}
