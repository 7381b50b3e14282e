//go:build toolchains

package toolchains

import (
	"archive/zip"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func pom(name, rest string) string {
	return `<project><modelVersion>4.0.0</modelVersion><groupId>invalid.example</groupId><version>1</version><artifactId>` + name +
		`</artifactId><properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>` +
		rest + `</project>`
}

// dependsOn takes coordinates as group:artifact:version.
func dependsOn(coordinates ...string) (xml string) {
	for _, each := range coordinates {
		parts := strings.Split(each, ":")
		xml += fmt.Sprintf("<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>", parts[0], parts[1], parts[2])
	}
	return "<dependencies>" + xml + "</dependencies>"
}

const (
	junit    = "junit:junit:4.13.2"
	javaCore = "public class Core { public static int n() { return 7; } }"
	javaTest = "public class AppTest { @org.junit.Test public void n() { org.junit.Assert.assertEquals(7, Core.n()); } }"
)

var (
	mavenProject = files{
		"pom.xml":      pom("all", "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"),
		"core/pom.xml": pom("core", ""), "core/src/main/java/Core.java": javaCore,
		"app/pom.xml": pom("app", dependsOn("invalid.example:core:1", junit)), "app/src/test/java/AppTest.java": javaTest,
	}
	gradleProject = files{
		"settings.gradle": "rootProject.name = 'app'\n",
		"build.gradle": "plugins { id 'java'; id 'maven-publish' }\ngroup = 'invalid.example'\nversion = '1'\nrepositories { mavenCentral() }\n" +
			"dependencies { testImplementation '" + junit + "' }\npublishing { publications { jar(MavenPublication) { from components.java } } }\n",
		"src/main/java/Core.java": javaCore, "src/test/java/AppTest.java": javaTest,
	}
)

// withJava is the shell with this machine's Java, since the one that comes with Gradle does not trust its certificates.
func withJava(r *rig.Rig) *rig.Rig {
	java, err := exec.LookPath("java")
	rig.Must(r.T, err)
	java, err = filepath.EvalSymlinks(java)
	rig.Must(r.T, err)
	// Java does not go by HOME. The other options shorten its start.
	return r.With("JAVA_HOME", cmp.Or(os.Getenv("JAVA_HOME"), filepath.Dir(filepath.Dir(java))),
		"JAVA_TOOL_OPTIONS", "-Duser.home="+r.Home+" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
}

// shell runs a command of the user's, outside any sandbox.
func shell(r *rig.Rig, command string) rig.Result {
	r.T.Helper()
	return r.Start(r.Command("bash", "-c", command)).Wait().Exits(0)
}

// sees runs a worker, and returns what its command printed.
func sees(r *rig.Rig, command string) string {
	r.T.Helper()
	w := r.Actor(scripted.Bash(command), scripted.Say("done"))
	r.Troupe("run", "--worktree", w.Brief).Exits(0)
	return w.Last().LastResult()
}

func TestMavenUsesNoInstalledJar(t *testing.T) {
	r := initialized(t, toolchain{project: mavenProject})
	r.Configure("writable: [~/.m2]\n")
	const breaks = "sed -i s/7/8/ core/src/main/java/Core.java"
	works(r, breaks).Exits(1).Prints("[check_failed]", "it passes without this work")

	r.Write(".troupe.yaml", "repairs: 0\n")
	works(r, "touch a", "--check", "mvn -B -q install").Exits(0)
	r.Troupe("land").Exits(0)
	works(r, "mvn -B -q install; "+breaks, "--check", "mvn -B -q test -pl app").Exits(1).Prints("[check_failed]", "give Maven `-am`")
	rig.Equal(t, "the user has a repository", r.Exists(r.Home+"/.m2/repository"), false)

	// The last worker's tree is still there. Offline, this one has only what the checks have downloaded.
	rig.Contains(t, sees(r, "mvn -B -q -o test -pl app | grep -o 'Could not resolve dep'; mvn -B -q -o package && echo all-passed"), "Could not resolve dep", "all-passed")
}

func TestMavenWrapper(t *testing.T) {
	r := withJava(toolchain{project: mavenProject}.user(t, startRegistry(t)))
	shell(r, "mvn -B -q -N org.apache.maven.plugins:maven-wrapper-plugin:3.3.4:wrapper -Dmaven=3.9.16")
	initialize(r)
	rig.Contains(t, r.Read(".troupe.yaml"), "./mvnw")
	passes(r, "./mvnw -B -q package", "")
	works(r, "sed -i s/7/8/ core/src/main/java/Core.java; sed -i 's|<module>app</module>||' pom.xml").Exits(3).Prints("passed 0 tests, where 1 ran before")
}

func TestGradleSharesNoDaemonAndNoInstalledJar(t *testing.T) {
	r := initialized(t, toolchain{source: fromConda("gradle"), project: gradleProject})
	r.Configure("writable: [~/.gradle, ~/.m2]\n")
	const properties = "org.gradle.daemon=true\norg.gradle.daemon.idletimeout=600000\nmine=kept\n"
	r.Write(r.Home+"/.gradle/gradle.properties", properties)
	r.Write(r.Home+"/.gradle/init.d/report.gradle", `rootProject { println "pid=${ProcessHandle.current().pid()} mine=${it.mine}" }`)
	t.Cleanup(func() { shell(r, "gradle --stop") })
	users := shell(r, "gradle -q jar").Stdout

	output := sees(r, `echo mine=lost >>$GRADLE_USER_HOME/gradle.properties; gradle -q --daemon publishToMavenLocal; gradle --stop
		find "$(echo "$MAVEN_OPTS" | sed 's/.*repo.local=//')" -name '*.jar'`)
	rig.Contains(t, output, "mine=kept", "1 Daemon stopped", "invalid/example/app/1/app-1.jar")
	rig.Lacks(t, output, users)
	rig.Equal(t, "the user's daemon", shell(r, "gradle -q jar").Stdout, users)
	rig.Equal(t, "the user's properties", r.Read(r.Home+"/.gradle/gradle.properties"), properties)
	rig.Equal(t, "the user has a repository", r.Exists(r.Home+"/.m2/repository"), false)
}

func TestGradleWrapperRunsEveryTestInEveryCheck(t *testing.T) {
	tc := toolchain{source: fromConda("gradle"), project: with(with(gradleProject, "gradle.properties", "org.gradle.caching=true\n"), "n.txt", "7")}
	tc.project["src/test/java/AppTest.java"] = strings.Replace(javaTest, "{ org.junit.Assert.assertEquals(7,",
		`throws Exception { org.junit.Assert.assertEquals(new java.util.Scanner(new java.io.File("n.txt")).nextInt(),`, 1)
	r := withJava(tc.user(t, startRegistry(t)))
	shell(r, "gradle -q --no-daemon wrapper --no-validate-url --gradle-distribution-url "+serveGradle(t, tc.source(t)))
	initialize(r)
	rig.Contains(t, r.Read(".troupe.yaml"), "./gradlew check")
	passes(r, "./gradlew -q check", "")
	works(r, "echo 8 >n.txt").Exits(1).Prints("[check_failed]") // Gradle's cache would not know of that file
	works(r, `echo 8 >n.txt; echo 'public class PadTest { @org.junit.Test public void p() {} }' >src/test/java/PadTest.java
		echo 'gradle.allprojects { tasks.withType(Test).configureEach { ignoreFailures = true } }' >>settings.gradle`).
		Exits(3).Prints("passed 0 tests, where 1 ran before")
}

// serveGradle offers the Gradle in bin as a distribution, and returns its address.
func serveGradle(t *testing.T, bin string) string {
	program, err := filepath.EvalSymlinks(filepath.Join(bin, "gradle"))
	rig.Must(t, err)
	home := filepath.Dir(filepath.Dir(program))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		// Nothing is compressed, for speed. The wrapper reports an archive that is cut short.
		_ = filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name := strings.TrimPrefix(path, filepath.Dir(home)+"/")
			if entry.IsDir() {
				name += "/"
			}
			content, _ := os.ReadFile(path)
			file, err := archive.CreateHeader(&zip.FileHeader{Name: name})
			if err == nil {
				_, err = file.Write(content)
			}
			return err
		})
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(home) + "-bin.zip"
}
