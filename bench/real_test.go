package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/config"
	"troupe/internal/scripted"
)

// A repository is a published project, with its own tests.
type repository struct {
	name, setup, check string
	// fetch returns a directory with its files.
	fetch func(*testing.B) string
	// task is the two files that a task adds: a function that returns the text, and its test.
	task func(id int, text string) (source, test addedFile)
}

type addedFile struct{ path, content string }

func realGo(b *testing.B, t *table) {
	briefToLanded(b, t, repository{
		// Of the two tests left out, one fails for root, and one builds a program.
		name: "cobra", setup: "go mod download", check: "go test -skip 'TestFailGenFish|TestDeadcode' ./...",
		fetch: func(b *testing.B) string {
			var module struct{ Dir string }
			rig.Must(b, json.Unmarshal([]byte(outputIn(b, b.TempDir(), "go", "mod", "download", "-json", "github.com/spf13/cobra@v1.10.2")), &module))
			return module.Dir
		},
		task: func(id int, text string) (source, test addedFile) {
			return addedFile{fmt.Sprintf("task%d.go", id), fmt.Sprintf("package cobra\n\nfunc Task%d() string { return %q }\n", id, text)},
				addedFile{fmt.Sprintf("task%d_test.go", id), fmt.Sprintf(
					"package cobra\n\nimport \"testing\"\n\nfunc TestTask%d(t *testing.T) {\n\tif Task%[1]d() != %q {\n\t\tt.Fail()\n\t}\n}\n", id, text)}
		},
	})
}

func realTypeScript(b *testing.B, t *table) {
	briefToLanded(b, t, repository{
		name: "Zod 3", setup: "npm ci", check: "npm test", fetch: fetchZod,
		task: func(id int, text string) (source, test addedFile) {
			return addedFile{fmt.Sprintf("src/task%d.ts", id), fmt.Sprintf("export const task = (): string => %q;\n", text)},
				addedFile{fmt.Sprintf("src/tests/task%d.test.ts", id), fmt.Sprintf("import { expect, test } from \"vitest\";\n"+
					"import { task } from \"../task%d.js\";\n\ntest(\"task\", () => expect(task()).toBe(%q));\n", id, text)}
		},
	})
}

// fetchZod adds what the package leaves out of its sources and tests: the tools that run them.
func fetchZod(b *testing.B) string {
	packed, dir := b.TempDir(), b.TempDir()
	outputIn(b, packed, "tar", "xzf", outputIn(b, packed, "npm", "pack", "--silent", "zod@3.25.76"))
	rig.Must(b, os.Rename(filepath.Join(packed, "package/src/v3"), filepath.Join(dir, "src")))
	for name, content := range map[string]string{
		".gitignore": "node_modules\n",
		"package.json": `{"name": "zod", "private": true, "type": "module", "scripts": {"test": "tsc && vitest run"},
			"devDependencies": {"typescript": "5.5.4", "vitest": "2.1.9", "@types/node": "20.14.10"}}`,
		"tsconfig.json": `{"compilerOptions": {"strict": true, "noEmit": true, "skipLibCheck": true, "target": "es2020", "module": "nodenext"},
			"include": ["src/*.ts"]}`,
		"vitest.config.js": `export default { test: { isolate: false, alias: { "zod/v3": new URL("src/index.ts", import.meta.url).pathname } } };`,
	} {
		rig.Must(b, os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o600))
	}
	outputIn(b, dir, "npm", "install", "--package-lock-only", "--no-audit")
	return dir
}

// outputIn runs a program with this machine's own settings.
func outputIn(b *testing.B, dir string, command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	output, err := cmd.Output()
	rig.Must(b, err)
	return strings.TrimSpace(string(output))
}

// byHand is what a user might write in troupe's place. It checks each task in its own worktree, and never the merged result.
// Stock DSH rewrites its home as it boots, so each of those that run at once has its own.
const byHand = `set -eu
one() {
	tree=$HOME/trees/$1
	flock "$HOME/git.lock" git worktree add -q -b "task$1" "$tree" main
	(cd "$tree"; bash -c "$SETUP"; DSH_HOME=$HOME/dsh$SLOT "$STOCK" --profile headless "$2"; bash -c "$CHECK"; git add -A; git commit -qm "Task $1")
	flock "$HOME/git.lock" git merge -q --no-edit "task$1"
}
export -f one
printf '%s\0' "$@" | xargs -0 -n 2 -P "$WORKERS" --process-slot-var SLOT bash -euc 'one "$@"' one
`

func briefToLanded(b *testing.B, t *table, repo repository) {
	n, files := taskCount(b, 64), repo.fetch(b)
	// measure has one task done first, which fills the caches.
	measure := func(do func(r *rig.Rig, first int, briefs []string)) (taken series) {
		r := repo.checkOut(b, files)
		for first, count := range []int{1, n} {
			briefs, added := repo.tasks(r, first, count)
			taken = series{"s", []float64{timeOf(func() { do(r, first, briefs) }).Seconds()}}
			rig.Contains(b, r.Git("ls-tree", "-r", "--name-only", "main"), added...)
		}
		r.Troupe("daemon", "stop")
		return taken
	}
	ours := measure(func(r *rig.Rig, _ int, briefs []string) {
		var tasks strings.Builder
		for _, brief := range briefs {
			fmt.Fprintf(&tasks, "- task: %q\n", brief)
		}
		r.Pipe(tasks.String(), "spawn", "--file", "-").Exits(0)
		runToEnd(r, "troupe wait --all && troupe land")
	})
	theirs := measure(func(r *rig.Rig, first int, briefs []string) {
		var args []string
		for i, brief := range briefs {
			args = append(args, strconv.Itoa(first+i), brief)
		}
		runToEnd(r.With("SETUP", repo.setup, "CHECK", repo.check, "STOCK", rig.Runtime.Program, "WORKERS", strconv.Itoa(config.Default().Workers),
			"DSH_TELEMETRY_DISABLED", "1", "DSH_PERMISSION_MODE", "danger-full-access"), byHand, args...)
	})
	t.compare(fmt.Sprintf("%d tasks on %s, brief to landed", n, repo.name), ours, "a script", theirs, ratioAtMost(0.2))
}

// runToEnd has no limit of its own, since a whole job may outlast the rig's patience.
func runToEnd(r *rig.Rig, script string, args ...string) {
	cmd := r.Command("bash", append([]string{"-c", script, "bash"}, args...)...)
	cmd.WaitDelay = time.Minute
	if output, err := cmd.CombinedOutput(); err != nil {
		r.T.Fatalf("%v\n%s", err, output)
	}
}

// checkOut is a new user's shell in the repository. It reaches the registries as this machine does.
func (repo repository) checkOut(b *testing.B, files string) *rig.Rig {
	r := rig.Own(b)
	for name := range strings.FieldsSeq("SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS http_proxy https_proxy no_proxy HTTP_PROXY HTTPS_PROXY NO_PROXY") {
		r = r.With(name, os.Getenv(name))
	}
	r = r.With("GOPROXY", outputIn(b, r.Home, "go", "env", "GOPROXY"), "GOFLAGS", "-modcacherw", // so that the home can be removed
		"npm_config_registry", outputIn(b, r.Home, "npm", "config", "get", "registry"),
		"npm_config_audit", "false", "npm_config_prefer_offline", "true", "npm_config_update_notifier", "false")
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.invalid")
	rig.Must(b, os.Remove(r.Path("README.md")))
	rig.Must(b, os.CopyFS(r.Dir, os.DirFS(files)))
	r.Write(".troupe.yaml", fmt.Sprintf("setup: %s\ncheck: %s\n", repo.setup, repo.check))
	r.Commit("Import " + repo.name)
	return r
}

// tasks have a text that is new each time, so no cache of an earlier benchmark has their results.
func (repo repository) tasks(r *rig.Rig, first, count int) (briefs, added []string) {
	for id := first; id < first+count; id++ {
		source, test := repo.task(id, rand.Text())
		steps := scripted.Steps(scripted.Write(source.path, source.content), scripted.Write(test.path, test.content), scripted.Say(result()))
		actor := r.Scripted(func(ctx context.Context, request scripted.Request) scripted.Reply {
			if len(request.Tools) == 0 {
				return scripted.Say("A title") // stock DSH asks for one alongside
			}
			return steps(ctx, request)
		})
		briefs, added = append(briefs, actor.Brief), append(added, source.path, test.path)
	}
	return briefs, added
}
