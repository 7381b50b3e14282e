package bridge

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/autoteam"
	"troupe/internal/config"
	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/shims"
)

// leadPrefix starts the name of a director that is a session of the user's DSH.
const leadPrefix = "dsh:"

// DSHSetup is all that the loader in DSH needs to start auto-team.
type DSHSetup struct {
	autoteam.Setup
	Entry   string `json:"entry"`
	Message string `json:"message"`
	// Invalid says what is wrong with the plugin's own config.
	Invalid string `json:"invalid,omitempty"`
}

// SetUpDSH unpacks auto-team, and checks the plugin's config.
func SetUpDSH(troupeHome home.Dir, pluginJSON string) (DSHSetup, error) {
	dir, err := shims.Unpack(troupeHome, shims.DSHLead)
	setup := DSHSetup{Setup: autoteam.NewSetup(), Entry: filepath.Join(dir, "dsh-lead", "index.mjs")}
	// A fault in troupe's own settings must not keep DSH from starting. The first score reports it.
	settings := config.DefaultTeam()
	if user, err := config.LoadTeam(string(troupeHome), "", ""); err == nil {
		settings = user
	}
	settings, invalid := settings.With(pluginJSON)
	setup.Message = render.Printable(settings.Message)
	if invalid != nil {
		setup.Invalid = invalid.Error()
	}
	return setup, err
}

// attachLead gives a DSH session its policy, which follows the board only once there is a team.
func (s *director) attachLead(ctx context.Context, conn *jsonrpc2.Conn, p params) {
	session := strings.TrimPrefix(p.Director, leadPrefix)
	s.lead = autoteam.NewLead(ctx, autoteam.Options{
		Session: session, Conn: s.client,
		Settings: func() (config.Team, error) {
			return config.LoadTeam(string(s.client.Home), home.Project(s.client.Caller.Dir), p.Config)
		},
		ProjectCheck: func() string {
			cfg, _ := config.Load(string(s.client.Home), home.Project(s.client.Caller.Dir)) // a score reports what is wrong with them
			return cfg.Check
		},
		Execute: func(ctx context.Context, act autoteam.Command) (view autoteam.SessionState, _ error) {
			err := conn.Call(ctx, "act", act, &view)
			return view, shimError(err)
		},
	})
}

func (s *director) handleEvent(ctx context.Context, event autoteam.Event) (any, error) {
	if s.lead == nil {
		return nil, run.Errorf(run.InvalidRequest, "%s is not a DSH session", s.client.Caller.Director)
	}
	answer, err := s.lead.Handle(ctx, event)
	if !s.lead.Follows() {
		s.client.Close() // a solo session keeps no daemon alive
	}
	return answer, err
}

// shimError is an error in the shim's own words.
func shimError(err error) error {
	if thrown, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return errors.New(thrown.Message)
	}
	return err
}
