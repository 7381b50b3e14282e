package local

import (
	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/git"
)

// Guest is what a node takes from the daemon that it works for. All else is its own machine's.
type Guest struct {
	// Checkout is the path of the project on the daemon's machine, which a brief may name.
	Checkout string
	// Salt makes a secret's mask the same on every machine.
	Salt     string
	Settings config.Config
}

// takeWorkSettings copies those that are about the work, and none that are about a machine.
func takeWorkSettings(to *config.Config, from config.Config) {
	to.Model, to.Check, to.Setup, to.Copy, to.CommandLimit, to.FullTools = from.Model, from.Check, from.Setup, from.Copy, from.CommandLimit, from.FullTools
}

// AsGuest is the daemon's side of ForGuest.
func (e *Environment) AsGuest() Guest {
	g := Guest{Checkout: e.project, Salt: e.salt()}
	takeWorkSettings(&g.Settings, e.cfg)
	return g
}

// ForGuest is a node's environment, in its mirror of a daemon's project unless that is nil.
func (m *Machine) ForGuest(caller api.Caller, mirror *git.Repo, g Guest) (*Environment, error) {
	var project string
	if mirror != nil {
		project = mirror.Root
	}
	e, err := m.environment(caller, project, "")
	e.opened.Store(mirror)
	takeWorkSettings(&e.cfg, g.Settings)
	e.guest, e.launch.FullTools = g, e.cfg.FullTools
	return e, err
}
