package toolchain

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"troupe/internal/lazy"
)

const mavenRepository = "maven/repository"

var (
	repositoryOption = lazy.Regexp(`"-Dmaven\.repo\.local=[^"]*"|-Dmaven\.repo\.local=("[^"]*"|\S*)`)
	setsMavenOpts    = lazy.Regexp(`(?m)^[^#\n]*\bMAVEN_OPTS=`)
	// fromRegistry matches a file in _remote.repositories. One that was installed has no registry after its name.
	fromRegistry = lazy.Regexp(`(?m)^(\w[^>/\n]*)>[^=\n]+=`)
)

// confineJava keeps installed jars and daemons with one working directory.
func confineJava(cache buildCache, unshared string, user environ, vars map[string]string) {
	repository := mavenRepository
	if !strings.HasPrefix(filepath.Base(cache.path(".")), ChecksCache) {
		// Maven keeps what it installs among its downloads, so workers can share neither.
		repository = filepath.Join(unshared, mavenRepository)
		linkDownloadsOfChecks(cache, repository)
	}
	option := "-Dmaven.repo.local=" + cache.path(repository)
	add := func(name string, options ...string) {
		vars[name] = strings.TrimSpace(repositoryOption().ReplaceAllString(user[name], "") + " " + strings.Join(options, " "))
	}
	// Gradle's mavenLocal() follows Maven's option. Kotlin would find the user's compiler daemon, wherever Gradle's home is.
	add("GRADLE_OPTS", "-Dorg.gradle.daemon=false", "-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process", strconv.Quote(option))
	const noKotlinDaemon = "-Dkotlin.compiler.daemon=false"
	// mvn splits MAVEN_OPTS at every space, and .mavenrc may replace it. Java announces the other variable, so that is the second choice.
	if strings.ContainsAny(option, " \t") || mentions(user.home(".mavenrc"), setsMavenOpts) {
		add("MAVEN_OPTS")
		add("JAVA_TOOL_OPTIONS", noKotlinDaemon, strconv.Quote(option))
	} else {
		add("MAVEN_OPTS", noKotlinDaemon, option)
	}
	if repositoryOption().MatchString(user["MAVEN_ARGS"]) {
		add("MAVEN_ARGS")
	}
}

// linkDownloadsOfChecks starts a new repository with links to the releases that the project's checks have downloaded, which no worker can write.
func linkDownloadsOfChecks(cache buildCache, repository string) {
	if exists(cache.path(repository)) {
		return
	}
	project := filepath.Dir(cache.path("."))
	for _, source := range glob(project, ChecksCache+"*/"+mavenRepository) {
		source = filepath.Join(project, source)
		_ = fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, _ error) error {
			dir := path.Dir(name)
			if path.Base(name) != "_remote.repositories" || !entry.Type().IsRegular() || strings.HasSuffix(dir, "-SNAPSHOT") {
				return nil
			}
			origins, _ := os.ReadFile(filepath.Join(source, name)) // Maven downloads what gets no link
			for _, file := range fromRegistry().FindAllStringSubmatch(string(origins), -1) {
				cache.link(filepath.Join(source, dir, file[1]), filepath.Join(repository, dir, file[1]))
			}
			return nil
		})
	}
}
