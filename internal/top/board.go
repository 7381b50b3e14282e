package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/home"
	"troupe/internal/render"
)

// board is the list of workers: questions first, then the rest under their directors.
type board struct {
	snapshot
	userHome string
	filter   string
	items    []item
	// selected names a worker, not a position, so that a key never acts on one that slid under the cursor.
	selected string
	offset   int
}

// item is a worker or else a heading.
type item struct {
	worker  *worker
	heading line
}

func (b *board) take(shot snapshot) {
	b.snapshot = shot
	b.arrange()
}

func (b *board) arrange() {
	var questions []item
	byDirector := map[api.Director][]item{}
	directors := slices.DeleteFunc(slices.Clone(b.Connected), func(s api.Director) bool { return !b.matches(b.directorName(s)) })
	slices.SortStableFunc(b.workers, func(x, y worker) int { return x.place() - y.place() })
	for i := range b.workers {
		switch w := &b.workers[i]; {
		case !b.matches(w.Name(), string(w.State), b.directorName(w.director())):
		case w.Asking():
			questions = append(questions, item{worker: w})
		default:
			directors, byDirector[w.director()] = append(directors, w.director()), append(byDirector[w.director()], item{worker: w})
		}
	}
	b.items = nil
	if len(questions) > 0 {
		b.items = append([]item{{heading: line{{yellow, "Questions"}}}}, questions...)
	}
	// Directors with work in hand go before those with only a history.
	idle := func(s api.Director) int {
		if items := byDirector[s]; len(items) > 0 && !items[0].worker.Settled() {
			return 0
		}
		return 1
	}
	slices.SortFunc(directors, func(x, y api.Director) int { return cmp.Or(idle(x)-idle(y), x.Compare(y)) })
	for _, director := range slices.Compact(directors) {
		b.items = append(append(b.items, item{heading: line{{bold, b.directorName(director)}}}), byDirector[director]...)
	}
	if b.cursor() < 0 {
		b.selected = ""
		b.move(0)
	}
}

func (b *board) matches(texts ...string) bool {
	return strings.Contains(strings.ToLower(strings.Join(texts, " ")), strings.ToLower(b.filter))
}

func (b *board) shortPath(path string) string {
	if b.userHome != "" && home.Contains(b.userHome, path) {
		return "~" + strings.TrimPrefix(path, b.userHome)
	}
	return path
}

// directorName is like "~/shop · omp 3f2a". Ids that start with a time differ most at their ends.
func (b *board) directorName(s api.Director) string {
	name, id, _ := strings.Cut(s.Name, ":")
	if id != s.Project {
		name += " " + id[max(len(id)-4, 0):]
	}
	if b.Gone(s) {
		name += " (gone)"
	}
	return b.shortPath(s.Project) + " · " + name
}

// find is the newest run of a worker, also of one that the filter hides.
func (b *board) find(id string) (worker, bool) {
	if i := slices.IndexFunc(b.workers, func(w worker) bool { return w.Worker == id }); i >= 0 {
		return b.workers[i], true
	}
	return worker{}, false
}

func (b *board) cursor() int {
	return slices.IndexFunc(b.items, func(it item) bool { return it.worker != nil && it.worker.Worker == b.selected })
}

// move selects the worker that is so many further on.
func (b *board) move(by int) {
	var ids []string
	for _, it := range b.items {
		if it.worker != nil {
			ids = append(ids, it.worker.Worker)
		}
	}
	if len(ids) > 0 {
		b.selected = ids[min(max(slices.Index(ids, b.selected)+by, 0), len(ids)-1)]
	}
}

func (b *board) view(width, height int, now time.Time) []line {
	columns := newColumns(b.workers, width)
	lines, room := []line{columns.heading()}, max(height-1, 1)
	// The item above the cursor stays in view, since it may be its heading.
	cursor := b.cursor()
	b.offset = max(min(b.offset, cursor-1, len(b.items)-room), cursor-room+1, 0)
	for _, it := range b.items[b.offset:min(b.offset+room, len(b.items))] {
		if it.worker == nil {
			lines = append(lines, it.heading)
		} else {
			lines = append(lines, columns.row(*it.worker, it.worker.Worker == b.selected, now))
		}
	}
	switch {
	case cursor >= 0:
	case b.filter != "":
		lines = append(lines, line{{plain, "No worker matches. Esc shows them all."}})
	default:
		lines = append(lines, line{{plain, `No workers yet. Start one in a project: troupe spawn "a task"`}})
	}
	return fill(lines, height)
}

// position says which of the listed workers is selected.
func (b *board) position() string {
	at, count := 0, 0
	for _, it := range b.items {
		if it.worker != nil {
			count++
			if it.worker.Worker == b.selected {
				at = count
			}
		}
	}
	if b.filter != "" {
		return fmt.Sprintf("/%s %d of %d", render.Excerpt(b.filter, 16), at, count)
	}
	return fmt.Sprintf("%d of %d", at, count)
}
