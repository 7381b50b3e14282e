package taskfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

const sample = `# Tonight
- label: parser
  after: [lexer, 1.10]
  task: |
    Write the parser: all of it.
    See #12.
  timeoutMs: 60000
- label: lexer
  task: Write
    the lexer. # first
  check: true
  worktree: yes
  model:
- {label: 1.10, task: "no", editTests: true, after: earlier}
`

func TestTasksComeAfterThoseThatTheyWaitFor(t *testing.T) {
	yes := true
	want := []api.Task{
		{Where: "f:8", SpawnRequest: api.SpawnRequest{Task: "Write the lexer.", Worktree: &yes, Options: run.Options{Label: "lexer", Check: "true"}}},
		{Where: "f:14", SpawnRequest: api.SpawnRequest{Task: "no", Options: run.Options{Label: "1.10", EditTests: true, After: []string{"earlier"}}}},
		{Where: "f:2", SpawnRequest: api.SpawnRequest{
			Task: "Write the parser: all of it.\nSee #12.", Options: run.Options{Label: "parser", Timeout: time.Minute, After: []string{"lexer", "1.10"}},
		}},
	}
	for name, text := range map[string]string{
		"clean":          sample,
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"other case":     strings.NewReplacer("label", "Label", "editTests", "EDITTESTS", "yes", "True").Replace(sample),
		"under a key":    strings.Replace(sample, "# Tonight", "tasks:", 1),
		"with markers":   strings.Replace(sample, "# Tonight", "---", 1) + "...\n",
	} {
		if got, err := Read("f", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for _, text := range []string{"---\n---\n- task: a\n---\n- task: b\n", "[\n\t{\"task\": \"a\"},\n\t{\n\t\t\"task\": \"b\",\n\t\t\"after\": null\n\t}\n]"} {
		if got, err := Read("f", strings.NewReader(text)); len(got) != 2 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                                    "f has no tasks",
		"- task:\u00a0a":                               "f:1: has a no-break space",
		"task: a":                                      "f:1: not a list of tasks",
		"- task: a\n- b":                               "f:2: not a task",
		"- task: a\n-\n":                               "not a task",
		"- task: a\n- label: b":                        "f:2: this task has no task",
		"- task: a\n  timeout: 5m":                     `f:2: unknown key "timeout"; did you mean "timeoutMs"?`,
		"- task: a\n  colour: red":                     `f:2: unknown key "colour"; a task has task, label,`,
		"- task: a\n  timeoutMs: 5m":                   `f:2: timeoutMs: "5m" is not valid; write a number of milliseconds`,
		"- task: a\n  worktree: maybe":                 "f:2: worktree: \"maybe\" is not valid; write true or false",
		"- task: a\n  Task: b":                         "f:2: task: already set on line 1",
		"- task: fix issue #12 today":                  `f:1: YAML would drop "#12 today"`,
		"- task: a\n  check: make\n    make test":      "f:2: check: YAML would join these lines",
		"- task: a\n  check: ! grep x y":               "f:2: YAML anchors, aliases, tags",
		"- task: [a]":                                  "f:1: task: found a list",
		"- task: a\n- task: note: b":                   "f:2: ",
		"- task: \"a":                                  "f:1: not valid YAML",
		"- task: caf\xe9":                              "f:1: has bytes that are not text",
		"tasks:\n- task: a\ncheck: b":                  `f:3: only "tasks" can be at the top`,
		"- {task: a, label: x}\n- {task: b, label: x}": `f:2: label "x" is already on line 1`,
		"- {task: a, label: x, after: x}":              "f:1: after: a cycle, in which x waits for x;",
		"- {task: a, after: x}\n- {task: a, label: x, after: y}\n- {task: a, label: y, after: x}": "f:2: after: a cycle, in which x waits for y waits for x;",
		strings.Repeat("[", 100_000):              "more nesting",
		strings.Repeat("- ", 10_000):              "more nesting",
		strings.Repeat("- task: a\n", maxTasks+1): fmt.Sprintf("f:%d: more than", maxTasks+1),
	} {
		if _, err := Read("f", strings.NewReader(text)); !run.HasCode(err, run.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}
