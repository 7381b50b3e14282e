package top

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/render"
	"troupe/internal/run"
)

const hostile = "\x1b]0;owned\x07\x1b[5m\u009b2J\r\n\t\u202e\xff\x00"

func crowd(count int, text string) snapshot {
	shot := snapshot{Overview: api.Overview{Day: api.Day{Today: 5_000_000, DayBudget: 20_000_000}}}
	for i := range count {
		id, project := fmt.Sprintf("%08d", i), fmt.Sprintf("/src/%s%d", text, i%3)
		w := worker{Listed: api.Listed{Activity: strings.Repeat("漢字 "+text, 40), Run: run.Run{
			ID: id, Worker: id, State: run.Running, Director: "shell:" + project, Created: time.Now(),
			Spec: run.Spec{
				Kind: run.KindWorker, Project: project, Model: run.Model{Name: text},
				Options: run.Options{Label: fmt.Sprintf("w%d%s", i, strings.Repeat("字"+text, i%7))},
			},
		}}}
		if i%2 == 1 {
			w.landing = &api.Unlanded{Onto: text, Merges: []api.Merged{{Name: w.Label}}}
		}
		if i%50 == 49 {
			w.State, w.Ended, w.summary = run.NeedInput, time.Now(), strings.Repeat("Which one? "+text, 30)
		}
		shot.workers = append(shot.workers, w)
	}
	return shot
}

func newModel(t *testing.T, shot snapshot) *model {
	m := &model{source: newSource(t.Context(), &client.Client{}), width: 80, height: 24, drafts: map[string]string{}}
	m.Update(shot)
	return m
}

func (m *model) keys(keys ...rune) {
	for _, key := range keys {
		press := tea.KeyPressMsg{Code: key}
		if key > ' ' && key < tea.KeyExtended && key != tea.KeyBackspace {
			press.Text = string(key)
		}
		m.Update(press)
	}
}

func (m *model) mustShow(t *testing.T, pattern string) {
	t.Helper()
	if screen := ansi.Strip(m.View().Content); !regexp.MustCompile(pattern).MatchString(screen) {
		t.Fatalf("%s does not match:\n%s", pattern, screen)
	}
}

func TestTwoHundredWorkersOnASmallScreen(t *testing.T) {
	m := newModel(t, crowd(200, ""))
	m.mustShow(t, `^troupe  4 need_input  196 running +today 5M of 20M ██░{8}\nmerge queue  empty\n.*\nQuestions\n> w49 +need_input .* Which one\?`)
	for row := range strings.Lines(ansi.Strip(m.View().Content)) {
		if before, _, found := strings.Cut(row, "running   "); found && strings.HasPrefix(row, "  w") && ansi.StringWidth(before) != 20 {
			t.Errorf("the state is out of its column in %q", row)
		}
	}
	m.keys('G')
	m.mustShow(t, `(?s)4 need_input.*> w197.*200 of 200`)

	// The cursor stays with its worker when that moves to the top, and a prompt with its run.
	m.keys('x')
	next := crowd(200, "")
	next.workers[197].State = run.NeedInput
	m.Update(next)
	m.mustShow(t, `(?s)> w197字 +need_input.*kill ⟨w197字⟩\? \[y/N\]`)

	m.keys('n', '/', 'W', '1', '4', '0', tea.KeyEnter)
	m.mustShow(t, `(?s)> w140.*1 of 1`)
	m.keys('a')
	m.mustShow(t, `⟨w140⟩ has no open question`)
}

func TestDollarsShowInRowsAndAgainstTheBudget(t *testing.T) {
	shot := crowd(2, "")
	shot.workers[0].Usage, shot.workers[1].Usage = run.Usage{Output: 7}.Costing(run.Dollar), run.Usage{Output: 9}
	shot.Day = api.Day{Today: 7, TodayUsage: shot.workers[0].Usage, DayBudgetUSD: 5 * run.Dollar}
	newModel(t, shot).mustShow(t, `(?s)today \$1.00 of \$5.00 \(7 tokens\) ██░{8}.*COST.* 7 +\$1.00 .* 9 +unknown `)
}

func TestATextThatDidNotGetThroughIsKept(t *testing.T) {
	m := newModel(t, crowd(1, ""))
	m.keys('s', 'h', 'i', tea.KeyEnter)
	m.Update(acted{notice: failure(errors.New("no"))})
	m.keys('s')
	m.mustShow(t, `steer ⟨w0⟩: hi$`)
	m.keys(tea.KeyEnter)
	m.Update(acted{delivered: m.board.selected})
	m.keys('s')
	m.mustShow(t, `steer ⟨w0⟩: $`)
}

func TestNoTextSteersTheTerminalOrLeavesTheScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keys := []rune{'j', 'k', 'G', 'g', 'a', 's', 'x', 'd', 'l', 'y', '/', '字', tea.KeyEnter, tea.KeyEscape, tea.KeyEscape, tea.KeyLeft, tea.KeyBackspace, tea.KeyPgUp}
	ownStyles := regexp.MustCompile(`\x1b\[(1|2|7|3[1-6])?m`)
	m := newModel(t, crowd(50, hostile))
	for step := range 400 {
		switch random.IntN(12) {
		case 0:
			m.Update(tea.WindowSizeMsg{Width: 1 + random.IntN(100), Height: 1 + random.IntN(24)})
		case 1:
			m.Update(tea.PasteMsg{Content: hostile})
		case 2:
			m.Update(acted{notice: failure(errors.New(hostile))})
		case 3:
			m.Update(crowd(random.IntN(3)*25, hostile))
		case 4:
			if m.pager != nil {
				m.pager.add(strings.Repeat("長い行"+hostile, 9), func(string) ansi.Style { return plain })
			}
		default:
			m.keys(keys[random.IntN(len(keys))])
		}
		screen := ownStyles.ReplaceAllString(m.View().Content, "")
		rows := strings.Split(screen, "\n")
		if len(rows) != m.height || render.Printable(screen) != screen || !utf8.ValidString(screen) || strings.Contains(screen, "\t") {
			t.Fatalf("step %d, at %d by %d: %q", step, m.width, m.height, screen)
		}
		for _, row := range rows {
			if ansi.StringWidth(row) > m.width {
				t.Fatalf("step %d: %q is wider than %d", step, row, m.width)
			}
		}
	}
}
