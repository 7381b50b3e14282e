//go:build toolchains

package toolchains

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// online is the shell with the registries, proxies and certificates that this machine is set up with, and none of its credentials.
func online(r *rig.Rig) *rig.Rig {
	for name := range strings.FieldsSeq(`SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS PIP_CERT CURL_CA_BUNDLE CARGO_HTTP_CAINFO
		http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY PIP_INDEX_URL UV_DEFAULT_INDEX`) {
		r = r.With(name, os.Getenv(name))
	}
	return r
}

// setting asks a program what this machine's settings make of something.
func setting(t *testing.T, command ...string) string {
	value, err := exec.Command(command[0], command[1:]...).Output()
	rig.Must(t, err)
	return strings.TrimSpace(string(value))
}

func TestEachPublicRegistry(t *testing.T) {
	const python = "import six, unittest\n\nclass Test(unittest.TestCase):\n    def test(self):\n        self.assertEqual(six.b('7'), b'7')\n"
	// like is a toolchain above with another project, and with no registry on loopback.
	like := func(name string, project files, env ...string) toolchain {
		tc := toolchains[name]
		tc.home, tc.project, tc.env = nil, project, append(env, tc.env...)
		return tc
	}
	pip := like("pip", files{"test_app.py": python})
	pip.setup = strings.Replace(pip.setup, "seven", "six", 1)
	for name, tc := range map[string]toolchain{
		"npm": like("npm", files{
			"package.json": `{"name":"app","private":true,"scripts":{"test":"node --test"},"dependencies":{"is-number":"7.0.0"}}`,
			"app.test.js":  `require('node:test').test('it', () => require('node:assert').ok(require('is-number')(7)))`,
		}, "npm_config_registry", setting(t, "npm", "config", "get", "registry"), "npm_config_audit", "false"),
		"pip": pip,
		"uv":  like("uv", files{"test_app.py": python, "pyproject.toml": strings.Replace(pyproject, "seven", "six", 1)}, "UV_PYTHON_DOWNLOADS", "never"),
		"cargo": like("cargo", files{
			"Cargo.toml": "[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n",
			"src/lib.rs": "#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(7), \"7\") }\n",
		}),
		"go": like("go", files{
			"go.mod":      "module app\n\ngo 1.22\n\nrequire github.com/google/uuid v1.6.0\n",
			"app_test.go": "package app\n\nimport (\"testing\"; \"github.com/google/uuid\")\n\nfunc TestNew(t *testing.T) { if len(uuid.NewString()) != 36 { t.Fail() } }\n",
		}, "GOPROXY", setting(t, "go", "env", "GOPROXY"), "GOSUMDB", setting(t, "go", "env", "GOSUMDB")),
	} {
		t.Run(name, func(t *testing.T) { passes(online(tc.user(t, startRegistry(t))), tc.check, "") })
	}
}

// passes has a worker run the check and then another command, and merge. It returns all that the commands printed.
func passes(r *rig.Rig, check, then string) string {
	r.T.Helper()
	w := r.Actor(scripted.Bash(check+" && echo all-passed && touch new.txt\n"+then), scripted.Say("done"))
	result := r.Troupe("run", w.Brief).Exits(0)
	rig.Contains(r.T, w.Last().LastResult(), "all-passed")
	rig.Lacks(r.T, result.Prints("new.txt", "check passed").Stdout, "denied")
	return w.Last().LastResult()
}
