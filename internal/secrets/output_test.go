package secrets

import (
	"slices"
	"strings"
	"testing"
)

const (
	keyStart = "-----BEGIN RSA PRIVATE KEY-----"
	keyBody  = "RHVtbXlEdW1teUR1bW15RHVtbXlEdW1teUR1bW15RHVtbXlEdW1teUR1bW15RHVt"
)

func untracked([]string) []string { return nil }

func TestSecretsAreFoundInOutput(t *testing.T) {
	for _, marked := range []string{
		"./other/.env:3:STRIPE_KEY=«k3y0123456789abcdef»\r\n./other/.env:4:PORT=5432\n",
		"my app/.env.local:DB_PASSWORD=«swordfish»\nb/.env-12-URL=db://app:«pw»@db\n",
		"a/.env.example:1:A_TOKEN=sample-0\ncat: .env: No such file\nsrc/a.js:3:token = process.env.TOKEN1\n",
		"notes.txt:9:use «ghp_0123456789abcdefghij» or («AKIAQ2W3E4R5T6Y7U8I9»)\n",
		"npm_package_devDependencies_vue3 sk-fading-circle-child-12 AKIAIOSFODNN7EXAMPLE\n",
		keyStart + "\n«" + keyBody + "»\n«T3RoZXJMaW5l»\n-----END RSA PRIVATE KEY-----\nafterwards\n",
		"a.pem:1:" + keyStart + "\na.pem-2-«" + keyBody + "»\n$ echo cut off\nafterwards\n",
		`{"private_key": "` + keyStart + `\n«` + keyBody + `»\n-----END RSA PRIVATE KEY-----\n"}`,
		"header = '" + keyStart + "'\nreturn certificate\nfooter = '-----END RSA PRIVATE KEY-----'\n",
	} {
		s := NewSet("salt", nil, map[string]string{"HOME": t.TempDir()})
		s.Learn(marks.Replace(marked), untracked)
		checkMasks(t, s, marked)
	}
}

func TestFixturesAndTheModelsOwnTokensStayReadable(t *testing.T) {
	const fixture, own = "ghp_fixture0123456789abcdef", "ghp_written0123456789abcdef"
	const marked = fixture + " " + own + " «ghp_0123456789abcdefghij»"
	s, asked := NewSet("salt", nil, map[string]string{"HOME": t.TempDir()}), 0
	s.Exempt("token := " + own)
	for range 2 {
		s.Learn(marks.Replace(marked), func(texts []string) []string {
			asked++
			return slices.DeleteFunc(texts, func(text string) bool { return text != fixture })
		})
	}
	if checkMasks(t, s, marked); asked != 1 {
		t.Errorf("the project was searched %d times", asked)
	}
}

func TestCommentsAndPlainNamesAreNoSecrets(t *testing.T) {
	for name, marked := range map[string]string{
		".gitconfig":   "# Basic configuration\n# password authentication2 is off\n# Bearer Credentials\n",
		".env":         "POSTGRES_PASSWORD=«myapp_development»\nPOSTGRES_DB=myapp_development\n",
		"logins":       "machine a.example login me password «n3trc-pw»\n",
		"settings.xml": "<name>Authorization</name><value>Bearer «m4ven-pw»</value>\n",
	} {
		s, _ := setWith(t, name, marks.Replace(marked))
		checkMasks(t, s, marked)
	}
}

func TestAShellsStartupFilesAreMasked(t *testing.T) {
	user := t.TempDir()
	files := map[string]string{
		".zshrc":                   "export WORK_TOKEN=«w0rk-t0ken»\nlogin() {\n  local token=\"$value\"\n}\n",
		".config/fish/config.fish": "set -gx DB_PASSWORD '«f1sh-pw»'\nset -x EDITOR vim\n",
	}
	for name, marked := range files {
		write(t, user+"/"+name, marks.Replace(marked))
	}
	s := NewSet("salt", nil, map[string]string{"HOME": user})
	s.Refresh()
	for _, marked := range files {
		checkMasks(t, s, marked)
	}
	for name := range strings.FieldsSeq(".claude.json.backup .claude/settings.json .claude/projects .codex/config.toml .cursor/mcp.json") {
		if !slices.Contains(Stores(map[string]string{"HOME": user}), user+"/"+name) {
			t.Errorf("%s is no store", name)
		}
	}
}

func TestACommandCannotRewriteAKeyInAFileThatIsNotWatched(t *testing.T) {
	s := NewSet("salt", []string{providerKey}, map[string]string{"HOME": t.TempDir()})
	s.Learn("llm:\n  deepseek: \""+providerKey+"\"\n", untracked)
	for line, want := range map[string]bool{
		"api_key: [redacted]": true, `"apiKey": "[redacted]"`: true, "  deepseek: '[redacted]'": true, `shown: "[redacted]"`: false,
	} {
		if s.HasMask("cat >config.yaml <<E\n"+line+"\nE") != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
}
