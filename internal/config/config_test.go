package config

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"troupe/internal/prices"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load reads the two texts as files, with /home/me as the user's home. HOME stands for their directory in errors.
func load(t *testing.T, user, project string) (Config, error) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/me")
	check(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(user), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, ".troupe.yaml"), []byte(project), 0o600))
	c, err := Load(dir, dir)
	if err != nil {
		err = errors.New(strings.ReplaceAll(err.Error(), dir, "HOME"))
	}
	return c, err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v\nwant in it: %s", err, want)
	}
}

func TestDefaults(t *testing.T) {
	want := Config{Repairs: 2, CommandLimit: 30 * time.Minute, Workers: 16, Deadline: 30 * time.Minute, Lease: DefaultLease, IdleExit: 5 * time.Minute, Sandbox: true}
	want.Outage, want.Machines.Lease = time.Hour, 30*time.Second
	want.Budget, want.Team = Budget{Run: 2_000_000, Day: 20_000_000}, DefaultTeam()
	if got, err := Load(filepath.Join(t.TempDir(), "absent"), ""); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("without files: %+v, %v", got, err)
	}
	for _, text := range []string{"", "\n\n", "# a comment\n", "---\n", "{}", "sandbox:\nwritable:\n  # - /srv\n"} {
		if got, err := load(t, text, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

const everyKey = `model: deepseek-official/deepseek-v4-flash:low
check: go test ./... && echo "ok"
setup: npm ci
copy: [.env, "config/*.yml"]
guard: [golden]
editTests: true
hooks: true
escalate: [a/b, "a/c:high"]
testsFirst: true
review: a/c
land: manual
repairs: 0
checkTimeout: 90s # slow suite
workers: 010
deadline: 1h30m
outage: 2h
lease: 1m
budget:
  run: 0
  day: 5000
prices:
  a/b: {input: 1, output: 2}
idleExit: 250ms
sandbox: off
notify: say "$TROUPE_TEXT"
writable:
  - ~/my cache
  - /srv/data/
readable: ~/.aws/
passEnv: NPM_TOKEN
workerTools: full
runtime: "private"
cluster: tls://me:pw@nats.example.com:4222
machines:
  copy: [mini]
  platforms: [darwin/arm64]
  lease: 10s
` + everyTeamKey

func TestEveryKeyAsPeopleSaveIt(t *testing.T) {
	want := Config{
		Model: "deepseek-official/deepseek-v4-flash:low", CommandLimit: 90 * time.Second, Workers: 10,
		Deadline: 90 * time.Minute, Lease: time.Minute, IdleExit: 250 * time.Millisecond, Writable: []string{"/home/me/my cache", "/srv/data"},
		Readable: []string{"/home/me/.aws"}, PassEnv: []string{"NPM_TOKEN"}, FullTools: true, PrivateRuntime: true,
		Check: `go test ./... && echo "ok"`, Setup: "npm ci", Guard: []string{"golden"}, EditTests: true, Hooks: true, Copy: []string{".env", "config/*.yml"}, ManualLanding: true,
		Outage: 2 * time.Hour, Budget: Budget{Day: 5000}, Team: everyTeamValue, Notify: `say "$TROUPE_TEXT"`,
	}
	want.Escalate, want.TestsFirst, want.Review = []string{"a/b", "a/c:high"}, true, "a/c"
	want.Cluster, want.ClusterCredentials = "tls://nats.example.com:4222", "me:pw"
	want.Machines = Machines{Copy: []string{"mini"}, Platforms: []string{"darwin/arm64"}, Lease: 10 * time.Second}
	want.Prices = prices.Table{"a/b": {Input: 1, Cached: 1, Output: 2, CacheWrite: 1}}
	for _, name := range Keys() {
		if !strings.Contains(everyKey, name[strings.LastIndex(name, ".")+1:]+":") {
			t.Errorf("the sample lacks %s", name)
		}
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	check(t, err)
	for name, text := range map[string]string{
		"clean":           everyKey,
		"CRLF and BOM":    "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"UTF-16":          utf16,
		"blank lines":     strings.ReplaceAll(everyKey, "\n", " \t\n\n"),
		"no last newline": strings.TrimSpace(everyKey),
		"markers":         "%YAML 1.2\n---\n" + everyKey + "...\n",
		"Latin-1 comment": "# caf\xe9\n" + everyKey,
		"letter case":     strings.NewReplacer("sandbox: off", "Sandbox: OFF", "passEnv", "passenv", "90s", "90S").Replace(everyKey),
	} {
		if got, err := load(t, text, ""); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
	encoded, err := json.Marshal(want)
	check(t, err)
	var decoded Config
	want.ClusterCredentials = "" // never encoded
	if check(t, json.Unmarshal(encoded, &decoded)); !reflect.DeepEqual(decoded, want) {
		t.Errorf("through JSON: %+v", decoded)
	}
}

func TestProjectOverridesOnlyItsKeys(t *testing.T) {
	got, err := load(t, everyKey, "model: p/m\ncheckTimeout: 2m\nland: auto\n")
	if err != nil || got.Model != "p/m" || got.CommandLimit != 2*time.Minute || got.Workers != 10 || !got.ManualLanding {
		t.Errorf("%+v, %v", got, err)
	}
	for _, name := range Keys() {
		if !slices.Contains([]string{"model", "check", "setup", "copy", "guard", "editTests", "escalate", "testsFirst", "review", "hooks", "land", "repairs", "checkTimeout"}, name) && !strings.HasPrefix(name, "team.") {
			_, err := load(t, "", "\n"+strings.ToUpper(name)+": off")
			wantError(t, err, "HOME/.troupe.yaml:2: "+name+": a project may not set this; move it to HOME/config.yaml")
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"# note\r\n\r\nwrokers: 4\r\n", `:3: unknown key "wrokers"; did you mean "workers"?`},
		{"timeout: 1m", `:1: unknown key "timeout"; did you mean "checkTimeout"?`},
		{"apiKey: hunter2", `:1: unknown key "apiKey"; the nearest is`},
		{`"\e[2J": 1`, `:1: `},
		{"workers: 1\nWorkers: 2", ":2: Workers: already set on line 1"},
		{"workers: 1\n---\nworkers: 2", ":3: workers: already set on line 1"},
		{"---\n---\nworkers: -1", `:3: workers: "-1" is not valid`},
		{"---\n...\n# note\n---\nworkers: -1\n---\n", `:5: workers: "-1" is not valid`},
		{"workers: -1", `:1: workers: "-1" is not valid; write a whole number, 0 or more`},
		{"workers: 1.5", `:1: workers: "1.5" is not valid`},
		{"workers: [1]", ":1: workers: found a list"},
		{"model:\n  provider: p", ":1: model: found nested keys; write <provider>/<model>"},
		{"model: flash", ":1: model: "},
		{"deadline: 30", `:1: deadline: "30" is not valid; write a time with its unit`},
		{"deadline: 0s", `:1: deadline: "0s" is not valid`},
		{"checkTimeout: 600h", "from 1ms to 576h"},
		{"sandbox: false", `:1: sandbox: "false" is not valid; write workspace or off`},
		{"writable:\n  - /srv\n  - build", `:3: writable: "build" is not absolute`},
		{"writable: [/]", `:1: writable: "/" would let workers write troupe's own state`},
		{"passEnv:\n  - A\n  - B=hunter2", ":3: passEnv: this item is not a name"},
		{"passEnv:\n  -\n", ":2: passEnv: this item is not a name"},
		{"workers:4", `:1: not a setting; write "key: value"`},
		{"workers:\u00a04", ":1: has a no-break space"},
		{"KEY=hunter2", ":1: not a setting"},
		{"apiKey: hunter2\nmodel: 'open", ":2: not valid YAML"},
		{"workers: 1\nwritable: [/caf\xe9]", ":2: has bytes that are not text"},
		{"a: &a [x, x]\nb: &b [*a, *a]", ":1: YAML anchors, aliases"},
		{"a: " + strings.Repeat("[", 60000), ":1: more than 1000 keys and list items"},
		{strings.Repeat("#", maxBytes+1), ": larger than 64 KiB"},
	} {
		_, err := load(t, c[0], "")
		wantError(t, err, c[1])
		if err != nil && (!strings.HasPrefix(err.Error(), "HOME/config.yaml:") || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\x1b")) {
			t.Errorf("%q lacks the file's name, or shows too much", err)
		}
	}
}

func TestWritableKeepsOutOfTroupesHome(t *testing.T) {
	dir := t.TempDir()
	home := filepath.Join(dir, "state")
	t.Setenv("HOME", dir)
	check(t, os.Mkdir(home, 0o700))
	check(t, os.Symlink(home, filepath.Join(dir, "link")))
	for path, refused := range map[string]bool{"~": true, "~/state": true, "~/link/new": true, "~/state-too": false} {
		check(t, os.WriteFile(userFile(home), []byte("writable: ["+path+"]"), 0o600))
		if _, err := Load(home, ""); refused {
			wantError(t, err, "troupe's own state")
		} else {
			check(t, err)
		}
	}
}

func TestOnlyRegularFilesAreRead(t *testing.T) {
	for name, c := range map[string]struct {
		create func(path string) error
		want   string
	}{
		"FIFO":      {func(p string) error { return syscall.Mkfifo(p, 0o600) }, "not a regular file"},
		"device":    {func(p string) error { return os.Symlink("/dev/zero", p) }, "not a regular file"},
		"directory": {func(p string) error { return os.Mkdir(p, 0o700) }, "not a regular file"},
		"dead link": {func(p string) error { return os.Symlink("gone", p) }, `links to "gone"`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, c.create(filepath.Join(dir, ".troupe.yaml")))
			_, err := Load(dir, dir)
			wantError(t, err, ".troupe.yaml: "+c.want)
		})
	}
}

func TestNestedKeys(t *testing.T) {
	known := table{{name: "team.weights.scope", set: func(c *Config, v value) error { return v.integer(&c.Workers, 0) }}}
	s := source{path: filepath.Join(t.TempDir(), "config.yaml")}
	for text, want := range map[string]string{
		"team:\n  weights:\n    scope: 3":                    "",
		"team.weights.scope: 3":                              "",
		"team: {weights.scope: 3}":                           "",
		"team:\n  weights:\n    scop: 3":                     `:3: unknown key "team.weights.scop"; did you mean "team.weights.scope"?`,
		"taem:\n  weights: 3":                                `:1: unknown key "taem"; did you mean "team"?`,
		"team: 3":                                            ":1: team: takes no value of its own; set team.weights.scope",
		"team.weights.scope: 3\nteam: {weights: {scope: 4}}": ":2: team.weights.scope: already set on line 1",
	} {
		check(t, os.WriteFile(s.path, []byte(text), 0o600))
		var c Config
		if err := s.apply(&c, known); want != "" {
			wantError(t, err, want)
		} else if err != nil || c.Workers != 3 {
			t.Errorf("%q: %d, %v", text, c.Workers, err)
		}
	}
}

func TestAnyTextLoadsOrNamesTheFile(t *testing.T) {
	home := t.TempDir()
	pieces := append(Keys(), ": ", ": ", ":", "\n", "\n", "  ", "\t", "- ", "[", "]", "{", "}", ",", "'", `"`, `\`, "|", ">",
		"#", "%", "---", "...", "~", "1", "/a", "? ", "*", "writable: ")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		check(t, os.WriteFile(userFile(home), []byte(text.String()), 0o600))
		if _, err := Load(home, ""); err != nil && !strings.HasPrefix(err.Error(), userFile(home)+":") {
			t.Fatalf("%q: %v", text.String(), err)
		}
	}
}

func TestAFileNamedYmlIsNotPassedOver(t *testing.T) {
	for _, name := range []string{"config", ".troupe"} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name+".yml"), []byte("check: make\n"), 0o600))
		_, err := Load(dir, dir)
		wantError(t, err, name+".yml: troupe reads only "+name+".yaml; rename it")
	}
}
