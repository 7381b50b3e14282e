package chaos

import (
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// loopers go round for ever once they have written their files: in one call, and in a cycle whose results have noise.
var loopers = []role{
	{name: "repeater", ending: run.Stuck, cycle: []scripted.Reply{scripted.Tool("read", args{"file_path": "missing"})}},
	{name: "circler", ending: run.Stuck, cycle: []scripted.Reply{
		scripted.Tool("read", args{"file_path": "shared"}),
		scripted.Bash(`echo "FAIL in 0.${RANDOM}s, pid $$"; exit 1`),
	}},
}

// goRound is a looper's next step. Each resume may take the whole count again, and each crash may lose a few steps.
func (w *worker) goRound(request scripted.Request) scripted.Reply {
	runs, crashes := request.Count(w.Brief), request.Count("You were interrupted")
	t := w.episode.T
	promise(t, 1, request.Step() < 25*runs+3*crashes, "%s is at step %d after %d runs and %d interruptions", w.name, request.Step(), runs, crashes)
	promise(t, 1, request.Count("going round without progress") <= runs, "%s was warned twice in one run", w.name)
	return w.cycle[request.Step()%len(w.cycle)]
}
