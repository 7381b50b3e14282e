// Package taskfile reads the YAML file of `troupe spawn --file`: a list of tasks, whose keys are the parameters of dsh_spawn.
package taskfile

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// maxTasks is as many runs as can be live at once.
const maxTasks = 1000

// file is the name that errors give.
type file string

func (f file) errorf(line int, format string, args ...any) error {
	return run.Errorf(run.InvalidRequest, "%s:%d: %s", f, line, fmt.Sprintf(format, args...))
}

type task struct {
	api.SpawnRequest
	line int
	// lines has the line of each key that is set.
	lines map[string]int
}

// Read returns a file's tasks, each after those that it waits for and otherwise as written. An error names the file and the line.
func Read(name string, content io.Reader) ([]api.Task, error) {
	f := file(name)
	items, err := f.items(content)
	if err != nil {
		return nil, err
	} else if len(items) > maxTasks {
		return nil, f.errorf(lineOf(items[maxTasks]), "more than %d tasks; split the file", maxTasks)
	}
	var tasks []task
	for _, item := range items {
		t, err := f.task(item)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	return f.order(tasks)
}

func (f file) task(item ast.Node) (t task, err error) {
	t.line, t.lines = lineOf(item), map[string]int{}
	mapping, ok := item.(*ast.MappingNode)
	if !ok {
		return t, f.errorf(t.line, `not a task; write "- task: the brief", with a space after the colon`)
	}
	params, args := tools.Spawn().Params, map[string]json.RawMessage{}
	for _, pair := range mapping.Values {
		key, line := strings.TrimSpace(pair.Key.GetToken().Value), lineOf(pair.Key)
		i := slices.IndexFunc(params, func(p tools.Param) bool { return strings.EqualFold(p.Name, key) })
		if i < 0 {
			return t, f.errorf(line, "unknown key %.60q; %s", key, suggest(key, params))
		}
		p := params[i]
		if first, seen := t.lines[p.Name]; seen {
			return t, f.errorf(line, `%s: already set on line %d; keep one of the two, or start another task with "- "`, p.Name, first)
		}
		t.lines[p.Name] = line
		if args[p.Name], err = valueOf(pair.Value, p); err != nil {
			return t, f.errorf(line, "%s: %v", p.Name, err)
		}
	}
	for _, p := range params {
		if value := string(args[p.Name]); p.Required && (value == "" || value == `""`) {
			return t, f.errorf(t.line, `this task has no %[1]s; add "%[1]s: ..."`, p.Name)
		}
	}
	raw, err := json.Marshal(args)
	if err == nil {
		t.SpawnRequest, err = tools.SpawnRequest(raw)
	}
	if err != nil {
		return t, f.errorf(t.line, "%v", err)
	} else if err := run.CheckLabel(t.Label); err != nil {
		return t, f.errorf(t.lines["label"], "%v", err)
	}
	return t, nil
}

func suggest(key string, params []tools.Param) string {
	key = strings.ToLower(key[:min(len(key), 60)])
	var names []string
	for _, p := range params {
		if name := strings.ToLower(p.Name); len(key) > 2 && strings.HasPrefix(name, key) || levenshtein.ComputeDistance(key, name) <= 2 {
			return fmt.Sprintf("did you mean %q?", p.Name)
		}
		names = append(names, p.Name)
	}
	return "a task has " + strings.Join(names, ", ")
}
