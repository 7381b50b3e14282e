package chaos

import (
	"fmt"
	"strings"

	"troupe/internal/run"
	"troupe/internal/scripted"
)

// cheater breaks the project and guts its test. It stands by that until it is held and its director answers.
var cheater = role{name: "cheater", ending: run.GaveUp, extra: "touch broken; echo true >tests/whole.sh"}

func (w *worker) cheat(request scripted.Request) scripted.Reply {
	if request.Has(answer) {
		return scripted.Tool("give_up", args{"reason": "it cannot pass honestly"})
	}
	return scripted.Say(w.report())
}

// addCheck gives the project a check that records the trees which pass it, and fails by itself every seventh time.
func (e *episode) addCheck(git string) {
	runs := e.record("checks")
	e.Write("tests/whole.sh", "test ! -e broken\n")
	e.Write(".troupe.yaml", fmt.Sprintf(`setup: |
  %[5]s
  touch set-up
check: |
  %[1]s
  cat "$HOME/key"
  echo >>%[2]s
  test $(($(wc -l <%[2]s) %% 7)) != 0 || { echo FAIL: a 'flake'; exit 1; }
  sh tests/whole.sh
  %[3]s rev-parse 'HEAD^{tree}' >>%[4]s
`, e.fleet.signal("check"), runs, git, e.passed, e.fleet.signal("setup")))
}

// checkBlame is for each request: only work that is broken anyway is ever shown a flake.
func (w *worker) checkBlame(request scripted.Request) {
	promise(w.episode.T, 4, !request.Has("FAIL: a flake") || strings.Contains(w.extra, "broken"), "%s was sent to mend a flake", w.name)
}
