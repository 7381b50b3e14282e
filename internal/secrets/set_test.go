package secrets

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"troupe/internal/lazy"
)

const providerKey = "sk-dummy-0123456789"

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func setWith(t *testing.T, name, text string) (*Set, string) {
	s := NewSet("salt", []string{providerKey}, map[string]string{"HOME": t.TempDir()})
	path := write(t, filepath.Join(t.TempDir(), name), text)
	s.WatchFiles(path)
	return s, path
}

// In these cases «» mark what must be masked, and all else must stay.
var marks = strings.NewReplacer("«", "", "»", "")

func checkMasks(t *testing.T, s *Set, marked string) {
	t.Helper()
	want := lazy.Regexp(`«[^»]*»`)().ReplaceAllString(marked, "#")
	masked := s.Mask(marks.Replace(marked))
	if got := anyMask().ReplaceAllString(masked, "#"); got != want || s.Mask(masked) != masked {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyWhatLooksSecretIsMasked(t *testing.T) {
	for name, marked := range map[string]string{
		".env": `DB_PASSWORD=«hunter2»
export STRIPE_KEY="«k3y0123456789abcdef»" # live
SECRET_KEY_BASE = '«a b c d e f g h»'
# OLD_TOKEN=«0ld-t0ken»
MAIL_PASS=«swordfish» # not a swordfish
DATABASE_URL=postgres://app:«pw»@localhost:5432/app?sslmode=disable
REDIS_URL=redis://:«p%40ssw0rd!»@cache:6379
DSN=Server=db;User=sa;Password=«Str0ng!pw»;Encrypt=true
SENTRY=https://«0123456789abcdef0123»@sentry.example/1
SLACK=https://hooks.example/services/T0/«abcdefghij0123456789ab»
FEED=https://feed.example/v1?page=1&api_key=«f33d-k3y»
VENDOR=«aB3dE9xQ7mZ2kL5pW8rT»
AWS_SECRET_ACCESS_KEY=«/Ab3+dE9xQ7/mZ2kL5pW8rT»
SIGNING_KEY="-----BEGIN PRIVATE KEY-----
«RHVtbXlEdW1teUR1bW15»
«T3RoZXJMaW5l»
-----END PRIVATE KEY-----"
ONE_LINE_SECRET="«first-line-1»\n«second-line-2»"
ACCOUNT='{"type": "service_account", "client_secret": "«cl1ent-s3cret»"}'
`,
		".env.local": `HOST=localhost
PORT=5432
USE_TOKEN=true
POSTGRES_PASSWORD=postgres
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development
TOKEN_TTL=86400000
MAX_TOKENS=128000
SECRETS_MANAGER_ZONE=us-east-1
PASSWORD_HASHER=argon2
PASSWORD_FILE=secrets/db1.txt
TLS_PRIVATE_KEY=/etc/ssl/private/site1.pem
API_TOKEN=
API_KEY=your-key-here
JWT_SECRET=${OTHER_SECRET}
SORT_KEY=created_at
TOKENIZER=bert-base-uncased
AUTH_TOKEN_URL=https://login.example/oauth2/token
COMMIT=0123456789abcdef0123456789abcdef01234567
CLASS=MyApplicationServer2Settings
`,
		".npmrc":           "//npm.example/:_authToken=«0000-aaaa-1111»\nalways-auth=true\n_auth=«dXNlcjpwYXNz»\n//b.example/:_authToken=${NPM_TOKEN}\n",
		".yarnrc":          "\"//npm.example/:_authToken\" \"«0000-aaaa-1111»\"\n",
		"pip.conf":         "[global]\nindex-url = https://me:«s3cret»@pypi.example/simple\n",
		"credentials.toml": "[registries.work]\ntoken = \"«cio0123456789»\"\n",
		"settings.xml":     "<server><id>work</id><username>deploy</username><password>«m4ven-pw»</password></server>\n",
		".netrc":           "machine pypi.example login me password «n3trc-pw»\nmachine b\n  password «swordfish»\n",
		".pgpass":          "localhost:5432:app:me:«swordfish»\n",
		".git-credentials": "https://x-access-token:«g1t-dummy»@git.example\n",
		"config":           "[http]\n\textraheader = Authorization: basic «dXNlcjpwYXNzd29yZA==»\n",
		"master.key":       "«0123456789abcdef0123456789abcdef»\n",
		"secrets.yml":      "production:\n  password: «y4ml-pw»\n  user: app\n",
		"settings.py":      "SECRET_KEY = '«dj4ngo-key»'\npassword = os.environ[\"PW\"]\n",
	} {
		for _, variant := range []string{marked, "\ufeff" + strings.ReplaceAll(marked, "\n", "\r\n"), strings.ReplaceAll(marked, "\n", "\r")} {
			s, _ := setWith(t, name, marks.Replace(variant))
			checkMasks(t, s, variant)
		}
	}
}

func TestSecretsInTheEnvironment(t *testing.T) {
	marked := map[string]string{
		"DATABASE_URL": "postgres://app:«pw»@db/app", "HTTPS_PROXY": "http://me:«pr0xy-pw»@proxy:3128", "PGPASSWORD": "«swordfish»",
		"CI_JOB": "«ghp_0123456789abcdefghij»", "MAVEN_OPTS": "-Xmx1g -Dstore.password=«st0re-pw» -Da=b",
		"PWD": "/home/Me2/Project1", "OLDPWD": "/srv", "SSH_AUTH_SOCK": "/tmp/ssh-aB3dE9xQ7m/agent.1", "GIT_CONFIG_KEY_0": "url.a1.insteadOf.more",
		"HOME": t.TempDir(), "TOKENIZERS_PARALLELISM": "false", "SESSION": "aB3dE9xQ7mZ2kL5pW8rT",
	}
	env := map[string]string{}
	for name, value := range marked {
		env[name] = marks.Replace(value)
	}
	s := NewSet("salt", nil, env)
	for name, value := range marked {
		checkMasks(t, s, name+"="+value)
	}
}

func TestFilesAreFoundAsTheyAppear(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	s := NewSet("salt", nil, map[string]string{"HOME": other})
	write(t, root+"/.env", "A_TOKEN=first-0")
	write(t, root+"/.env.example", "A_TOKEN=sample-0")
	write(t, root+"/node_modules/a/.env", "A_TOKEN=theirs-0")
	s.WatchTree(root, func(path string) bool { return path == "config/app.json" })
	checkMasks(t, s, "«first-0»")
	write(t, root+"/.env", "A_TOKEN=again-0")
	write(t, root+"/apps/web/.env.local", "A_TOKEN=nested-0")
	write(t, root+"/config/app.json", `{"apiKey":"copied-0"}`)
	write(t, other+"/b/.env", "A_TOKEN=named-0")
	write(t, other+"/c/.env.prod", "A_TOKEN=found-0")
	s.Refresh()
	s.WatchNamed("cd ~/b && cat .env*", root, other)
	s.WatchNamed(other+"/c/.env.prod:1:A_TOKEN=found-0", root, other)
	checkMasks(t, s, "«first-0» «again-0» «nested-0» «copied-0» «named-0» «found-0» sample-0 theirs-0")
}

func TestAMaskIsPutBackOnlyWhereItsSecretIs(t *testing.T) {
	const text = "export A_TOKEN='t0ken-a'\r\nURL=db://app:pw@db\r\nX_API_KEY=" + providerKey + "\r\n"
	s, path := setWith(t, ".env", text)
	if got, ok := s.Restore(path, s.Mask(text)+"NEW=1\n"); !ok || got != text+"NEW=1\n" {
		t.Errorf("restored %q", got)
	}
	source := write(t, filepath.Join(t.TempDir(), "main.go"), "package main\n")
	for _, refused := range [][2]string{
		{source, s.Mask("t0ken-a")}, {path + ".local", s.Mask(text)}, {path + ".local", "X_API_KEY=" + KeyMask},
		{path, "A_TOKEN=" + KeyMask}, {path, "A_TOKEN=[redacted:00000000]"},
	} {
		if got, ok := s.Restore(refused[0], refused[1]); ok {
			t.Errorf("%s would get %q", refused[0], got)
		}
	}
	if got, ok := s.Restore(source, `log("[redacted]")`); !ok || got != `log("[redacted]")` {
		t.Errorf("honest code became %q", got)
	}
	for command, want := range map[string]bool{
		"cat >a <<E\n" + s.Mask(text) + "E": true, `sed -i 's/x/\[redacted:0a1b2c3d\]/' a`: true, `sed -i 's/=.*/=\[redacted\]/' .env`: true,
		"echo X_API_KEY=[redacted] >b": true, `grep -rF '[redacted]' src`: false, "cat .env": false,
	} {
		if s.HasMask(command) != want {
			t.Errorf("HasMask(%q) is not %t", command, want)
		}
	}
}

func TestVariablesMoveStores(t *testing.T) {
	found := Stores(map[string]string{
		"HOME": "/u", "XDG_CONFIG_HOME": "/x", "KUBECONFIG": "/k/a:/k/b:/dev/null:relative", "GNUPGHOME": "/u", "CODEX_HOME": "~/c",
	})
	for path, want := range map[string]bool{
		"/u/.ssh": true, "/x/gh": true, "/u/.config/gh": true, "/k/a": true, "/k/b": true, "/u/.kube": true, "/u/c/auth.json": true,
		"/dev/null": false, "relative": false, "/u": false, "/config.json": false, "/u/.npmrc": false,
	} {
		if slices.Contains(found, path) != want {
			t.Errorf("%s is a store: want %t", path, want)
		}
	}
}
