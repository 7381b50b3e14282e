package hosted

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// stage is a host that one attempt has to itself.
type stage struct {
	host        dsh.Host
	release     func()
	place       worker.Place
	settings    config.Team
	model       run.Model
	fingerprint string
}

func (l *lead) settings() (config.Team, error) {
	place, err := l.client.Place()
	if err != nil {
		return config.Team{}, err
	}
	return place.Config.Team.With("")
}

func (l *lead) boot(ctx context.Context) (*stage, error) {
	place, placeErr := l.client.Place()
	settings, err := l.settings()
	if err := cmp.Or(placeErr, err); err != nil {
		return nil, run.AsError(err, run.InvalidRequest)
	}
	berth, vacate := l.leads.takeBerth()
	place.Launch.Lead, place.Launch.Isolate = true, berth
	place.Launch.FullTools, place.Config.FullTools = true, true
	host, model, release, err := l.client.Host(ctx, place, cmp.Or(l.row.ModelSpec, settings.Model))
	if err != nil {
		vacate()
		return nil, err
	}
	s := &stage{host: host, model: model, place: place, settings: settings, release: func() { release(); vacate() }}
	s.fingerprint = place.Launch.Fingerprint(l.client.Store().Salt())
	return s, nil
}

// takeBerth names a host that no Lead is in. It takes the first, so that a follow-up or the next team finds it warm.
func (ls *Leads) takeBerth() (name string, vacate func()) {
	for n := 0; ; n++ {
		name := "lead-" + strconv.Itoa(n)
		if _, taken := ls.berths.LoadOrStore(name, true); !taken {
			return name, func() { ls.berths.Delete(name) }
		}
	}
}

// opening is a worker's, but for its persona, its goal tools and whom it asks.
func (l *lead) opening(s *stage, bounds dsh.Bounds) dsh.Opening {
	prompt := worker.Prompt(s.place, s.host.Tools())
	prompt.Sections = map[string]string{}
	prompt.DeniedTools = slices.DeleteFunc(prompt.DeniedTools, func(tool string) bool { return tool == "create_goal" })
	return dsh.Opening{
		Session: l.row.Session, Resume: true, Dir: l.row.Dir, Model: s.model, Bounds: bounds, Prompt: prompt, Tools: []dsh.Tool{askTool},
	}
}
