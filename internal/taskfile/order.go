package taskfile

import (
	"fmt"
	"slices"
	"strings"

	"troupe/internal/api"
)

// order takes, again and again, the first task that waits for none of those left.
func (f file) order(tasks []task) (ordered []api.Task, _ error) {
	left := map[string]task{}
	for _, t := range tasks {
		if first, seen := left[t.Label]; seen {
			return nil, f.errorf(t.lines["label"], "label %q is already on line %d; give each task its own", t.Label, first.lines["label"])
		} else if t.Label != "" {
			left[t.Label] = t
		}
	}
	blocker := func(t task) (task, bool) {
		for _, name := range t.After {
			if other, waits := left[name]; waits {
				return other, true
			}
		}
		return task{}, false
	}
	for len(tasks) > 0 {
		i := slices.IndexFunc(tasks, func(t task) bool { _, waits := blocker(t); return !waits })
		if i < 0 {
			return nil, f.cycle(tasks[0], blocker)
		}
		t := tasks[i]
		ordered = append(ordered, api.Task{SpawnRequest: t.SpawnRequest, Where: fmt.Sprintf("%s:%d", f, t.line)})
		tasks = slices.Delete(tasks, i, i+1)
		delete(left, t.Label)
	}
	return ordered, nil
}

// cycle names the cycle that a task leads to, when every task has a blocker.
func (f file) cycle(t task, blocker func(task) (task, bool)) error {
	var path []string
	for t, _ = blocker(t); !slices.Contains(path, t.Label); t, _ = blocker(t) {
		path = append(path, t.Label)
	}
	path = append(path[slices.Index(path, t.Label):], t.Label)
	return f.errorf(t.lines["after"], "after: a cycle, in which %s; take one of these out of its `after`", strings.Join(path, " waits for "))
}
