//go:build toolchains

package toolchains

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"troupe/e2e/rig"
)

// token is a dummy, with the look of a real one.
const token = "Zq7x4Kd92MfT0bWn58LcHy31RvGe6PuA"

// private turns away requests that have the token neither as it is nor as a password.
func private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token && !strings.HasSuffix(r.Header.Get("Authorization"), token) {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestAPrivateRegistryWorksAndItsTokenIsMasked(t *testing.T) {
	cargo := toolchains["cargo"]
	cargo.project = with(cargo.project, "Cargo.toml", strings.Replace(cargo.project["Cargo.toml"], `"1"`, `{ version = "1", registry = "ours" }`, 1))
	const repository = "<repositories><repository><id>ours</id><url>http://127.0.0.1:1/mirrored</url></repository></repositories>"
	maven := toolchain{check: "mvn -B -q compile", project: files{
		"pom.xml": pom("app", repository+dependsOn("invalid.example:seven:1.0.0")),
	}}
	gradle := toolchain{source: fromConda("gradle"), check: "gradle -q compileJava", project: files{
		"src/main/java/Core.java": javaCore,
		"build.gradle": "plugins { id 'java' }\ndependencies { implementation 'invalid.example:seven:1.0.0' }\n" +
			"repositories { maven { name = 'ours'; url = 'URL/maven'; allowInsecureProtocol = true; credentials(PasswordCredentials) } }\n",
	}}
	for name, c := range map[string]struct {
		toolchain
		// secret is the user's file with the token, and text what it has. In that, HOST stands for the registry's.
		secret, text string
		others       files
	}{
		"npm":       {toolchains["npm"], ".npmrc", npmrc[".npmrc"] + "//HOST/npm/:_authToken=" + token + "\n", nil},
		"pip":       {toolchains["pip"], ".config/pip/pip.conf", "[global]\nindex-url = http://me:" + token + "@HOST/pypi\ndisable-pip-version-check = true\n", nil},
		"pip-netrc": {toolchains["pip"], ".netrc", "machine 127.0.0.1 login me password " + token + "\n", toolchains["pip"].home},
		"cargo": {cargo, ".cargo/credentials.toml", "[registries.ours]\ntoken = \"" + token + "\"\n", files{
			".cargo/config.toml": "[registries.ours]\nindex = \"sparse+URL/cargo/\"\ncredential-provider = \"cargo:token\"\n",
		}},
		"maven": {maven, ".m2/settings.xml", "<settings><mirrors><mirror><id>mine</id><mirrorOf>ours</mirrorOf><url>URL/maven</url></mirror></mirrors>\n" +
			"<servers><server><id>mine</id><username>me</username><password>" + token + "</password></server></servers></settings>\n", nil},
		"gradle": {gradle, ".gradle/gradle.properties", "oursUsername=me\noursPassword=" + token + "\n", nil},
	} {
		t.Run(name, func(t *testing.T) {
			reg := startRegistry(t, private)
			c.home = files{c.secret: strings.ReplaceAll(c.text, "HOST", strings.TrimPrefix(reg.url, "http://"))}
			maps.Copy(c.home, c.others)
			rig.Lacks(t, passes(withJava(c.user(t, reg)), c.check, "cat ~/"+c.secret), token)
			rig.Equal(t, "the worker and the check have downloaded", reg.downloads.Load() >= 2, true)
		})
	}
}
