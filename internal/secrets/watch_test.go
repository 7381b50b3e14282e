package secrets

import (
	"slices"
	"testing"
)

func noneTracked([]string) []string { return nil }

func TestLocalSettingsAndStartupFilesAreMasked(t *testing.T) {
	for name, marked := range map[string]string{
		"p/config/master.key":           "«0123456789abcdef0123456789d00d91»\n",
		"p/config/database.yml":         "a:\n  password: «dummy-91x»\nb:\n  password: <%= ENV[\"DB_PASSWORD\"] %>\n",
		"p/terraform.tfvars":            `db_password = "«dummy-91x»"`,
		"p/terraform.tfstate":           `{"password": "«dummy-91x»", "token": null}`,
		"p/.mcp.json":                   `{"env":{"X_TOKEN":"«dummy-91x»","Y_TOKEN":"${Y_TOKEN}"}}`,
		"p/.claude/settings.local.json": `{"env":{"X_TOKEN":"«dummy-91x»"}}`,
		"p/.streamlit/secrets.toml":     `password="«dummy-91x»"`,
		"p/main.tf":                     `password = "source-91x"`,
		".secrets":                      "export A_SECRET=«dummy-91x»",
		".secrets/stripe":               "A_SECRET=«dummy-91x»",
		".config/zsh/private.zsh":       "export A_API_KEY=«dummy-91x»\nB_TOKEN=$other_token1",
		".config/fish/conf.d/a.fish":    "set -x A_TOKEN «dummy-91x»",
		".config/fish/fish_variables":   "SETUVAR --export A_TOKEN:«dummy\\x2d91x»\n# «dummy-91x»",
		".terraformrc":                  `credentials "a" { token = "«dummy-91x»" }`,
		".pg_service.conf":              "password=«dummy-91x»",
		".dbt/profiles.yml":             "password: «dummy-91x»",
		".sentryclirc":                  "token=«dummy-91x»",
	} {
		user := t.TempDir()
		write(t, user+"/"+name, marks.Replace(marked))
		s := NewSet("salt", nil, map[string]string{"HOME": user})
		s.WatchTree(user+"/p", nil)
		s.Refresh()
		checkMasks(t, s, marked)
	}
}

func TestAnotherProjectsSecretsAreMasked(t *testing.T) {
	user := t.TempDir()
	s := NewSet("salt", nil, map[string]string{"HOME": user})
	write(t, user+"/a/.npmrc", "//a/:_authToken=npm-91x")
	write(t, user+"/b/.git/config", "url = https://u:git-91x@git.example/b")
	s.WatchNamed("cd ~/a; cat .npmrc ~/b/.git/config", "/", user)
	checkMasks(t, s, "«npm-91x» «git-91x»")

	s.Exempt("git clone https://u:written-91x@git.example/c")
	const output = `origin https://u:«remote-91x»@git.example/c (fetch)
https://u:written-91x@git.example/c f"db://{user}:{db_password}@db" postgres://app:postgres@db
./gone/.npmrc://a/:_authToken=«gone-91x»
my-app/terraform.tfstate:90210:  "password": "«state-91x»",
main.go:3:password = "source-91x"`
	s.Learn(marks.Replace(output), noneTracked)
	checkMasks(t, s, output)
}

func TestAPasswordOfWordsIsMaskedHoweverItIsPrinted(t *testing.T) {
	const text = "ADMIN_PASSWORD=correcthorsebattery\nSECRET_KEY=my-super-key\nMAIL_PASS=swordfish\n"
	s, path := setWith(t, ".env", text)
	const output = `«correcthorsebattery» {'SECRET_KEY': '«my-super-key»', "MAIL_PASS"=>"«swordfish»"}
MAIL_PASS: «swordfish»
declare -x MAIL_PASS="«swordfish»"
Settings(password='«swordfish»', menu='swordfish')`
	s.Learn(marks.Replace(output), noneTracked)
	checkMasks(t, s, output)
	if got, ok := s.Restore(path, s.Mask(text)); !ok || got != text {
		t.Errorf("restored %q", got)
	}
}

func TestHistoriesAndAgentsSettingsAreStores(t *testing.T) {
	found := Stores(map[string]string{"HOME": "/u", "HISTFILE": "/u/typed"})
	for _, name := range []string{
		"typed", ".zhistory", ".histfile", ".zsh_sessions", ".psql_history", ".python_history", ".claude/file-history",
		".claude/shell-snapshots", ".codex/history.jsonl", ".gemini/settings.json", ".config/opencode/opencode.json",
		".continue/config.yaml", ".config/Claude", ".kaggle", ".authinfo", ".config/argocd",
	} {
		if !slices.Contains(found, "/u/"+name) {
			t.Errorf("%s is no store", name)
		}
	}
}
