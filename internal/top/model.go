package top

import (
	"math"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"troupe/internal/run"
)

// model is the dashboard's state. Keys go to the prompt if there is one, else to the pager, else to the board.
type model struct {
	source        *source
	width, height int

	board  board
	pager  *pager
	prompt *prompt
	// notice is shown until the next key.
	notice notice
	// lost is why the daemon cannot be reached, while it cannot.
	lost error
	// drafts are texts for workers that were typed and have not got through.
	drafts  map[string]string
	ticking bool
}

type notice struct {
	style ansi.Style
	text  string
}

func failure(err error) notice { return notice{red, run.AsError(err, run.Internal).Line()} }

type tick struct{}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.source.watch(m.board.snapshot), m.source.noticeLanded(m.board.snapshot), m.keepTime())
}

// keepTime redraws the clocks of live runs. It asks the daemon nothing.
func (m *model) keepTime() tea.Cmd {
	if m.ticking || !slices.ContainsFunc(m.board.workers, func(w worker) bool { return !w.State.Ended() }) {
		return nil
	}
	m.ticking = true
	return tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} })
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tick:
		m.ticking = false
	case snapshot:
		m.lost, cmd = msg.err, m.source.watch(msg)
		if msg.err == nil {
			m.board.take(msg)
		}
	case pageRead:
		if msg.pager == m.pager {
			m.pager.take(msg)
			if msg.err != nil {
				m.notice = failure(msg.err)
			}
		}
	case diffRead:
		if msg.pager == m.pager {
			m.showDiff(msg)
		}
	case acted:
		m.notice = msg.notice
		delete(m.drafts, msg.delivered)
	case tea.PasteMsg:
		if p := m.prompt; p != nil && !p.confirms {
			p.insert(msg.Content)
			p.edited(string(p.text))
		}
	case tea.KeyPressMsg:
		m.notice = notice{}
		if m.prompt != nil {
			cmd = m.pressInPrompt(msg)
		} else {
			cmd = m.press(msg.String())
		}
	}
	if m.pager == nil {
		return m, tea.Batch(cmd, m.keepTime())
	}
	if w, listed := m.board.find(m.pager.worker.Worker); listed {
		m.pager.worker = w
	}
	return m, tea.Batch(cmd, m.keepTime(), m.pager.readOn(m.source))
}

func (m *model) pressInPrompt(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch name := key.String(); {
	case p.confirms && (name == "y" || name == "Y"), !p.confirms && name == "enter":
		m.prompt = nil
		return p.accept(string(p.text))
	case p.confirms, name == "esc", name == "ctrl+c":
		m.prompt = nil
	default:
		p.edit(key)
		p.edited(string(p.text))
	}
	return nil
}

// subject is the worker that the keys act on.
func (m *model) subject() (worker, bool) {
	if m.pager != nil {
		return m.pager.worker, true
	}
	return m.board.find(m.board.selected)
}

func (m *model) show(p *pager) {
	if m.pager != nil {
		m.pager.close()
	}
	m.pager = p
}

func (m *model) setFilter(text string) {
	m.board.filter = text
	m.board.arrange()
}

// stride is how far a key moves the cursor or the page, and zero for any other key.
func (m *model) stride(key string) int {
	page := max(m.height/2, 1)
	return map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "b": -page, "pgdown": page, "space": page,
		"home": -math.MaxInt32, "g": -math.MaxInt32, "end": math.MaxInt32, "G": math.MaxInt32,
	}[key]
}

func (m *model) press(key string) tea.Cmd {
	w, chosen := m.subject()
	switch by := m.stride(key); {
	case by != 0 && m.pager != nil:
		m.pager.move(by)
	case by != 0:
		m.board.move(by)
	case key == "ctrl+z":
		return tea.Suspend
	case key == "ctrl+c", key == "q" && m.pager == nil:
		return tea.Quit
	case key == "q", key == "esc" && m.pager != nil:
		m.show(nil)
	case key == "esc":
		m.setFilter("")
	case key == "/" && m.pager == nil:
		m.prompt = &prompt{label: "find:", about: "Part of a label, a state, a project or a director.", edited: m.setFilter,
			accept: func(string) tea.Cmd { return nil }}
		m.prompt.insert(m.board.filter)
	case !chosen:
	case key == "enter":
		m.show(transcriptOf(w))
	default:
		return m.act(key, w)
	}
	return nil
}

func (m *model) act(key string, w worker) tea.Cmd {
	i := slices.IndexFunc(actions, func(a action) bool { return a.key == key })
	switch {
	case i < 0:
	case actions[i].applies(w):
		return actions[i].begin(m, w)
	default:
		m.notice = notice{yellow, w.called() + " " + actions[i].otherwise}
	}
	return nil
}
