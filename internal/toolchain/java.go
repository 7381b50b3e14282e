package toolchain

import (
	"strconv"
	"strings"
)

const mavenRepository = "maven/repository"

// confineJava gives Maven a repository without the jars that the user has installed, and keeps Gradle
// from handing a build to a daemon in another sandbox.
func confineJava(cache buildCache, user environ, vars map[string]string) {
	add := func(name, option string) { vars[name] = strings.TrimSpace(user[name] + " " + option) }
	add("GRADLE_OPTS", "-Dorg.gradle.daemon=false")
	if option := "-Dmaven.repo.local=" + cache.path(mavenRepository); strings.ContainsAny(option, " \t") {
		add("JAVA_TOOL_OPTIONS", strconv.Quote(option)) // mvn splits MAVEN_OPTS at every space, but Java announces this one
	} else {
		add("MAVEN_OPTS", option)
	}
}
