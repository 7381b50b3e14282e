// Package service puts the daemon's parts together, and routes each of api's methods to the part that answers it.
package service

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"troupe/internal/agent"
	"troupe/internal/api"
	"troupe/internal/awake"
	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/directors"
	"troupe/internal/engine"
	"troupe/internal/home"
	"troupe/internal/leads"
	"troupe/internal/local"
	"troupe/internal/machines"
	"troupe/internal/panics"
	"troupe/internal/remote"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// pruneDelay leaves a daemon's first minute to the work that it was started for.
	pruneDelay = time.Minute
	pruneEvery = 12 * time.Hour
)

// Service is a daemon without its socket.
type Service struct {
	Engine    *engine.Engine
	Machines  *machines.Manager
	machine   *local.Machine
	fleet     *remote.Fleet
	directors *directors.Registry
	routes    map[string]route
	pruning   sync.WaitGroup
	notices   *notices
}

type route func(cl *directors.Client, ctx context.Context, params json.RawMessage) (any, error)

// New takes over a machine's store.
func New(machine *local.Machine) (_ *Service, err error) {
	s := &Service{Machines: machines.New(machine.Home, machine.Store.Salt()), machine: machine, routes: map[string]route{}}
	s.fleet = remote.NewFleet(machine, func() (*cluster.Home, error) { return s.Machines.Home(s.Settings(), api.Caller{}) }, s.Machines.Added, s.Machines.Replaced)
	machine.Others = s.fleet
	s.Engine, err = engine.New(engine.Options{
		Store: machine.Store, LeadRole: s.leadRole,
		Environment: func(caller api.Caller, project string) (engine.Environment, error) {
			return machine.Environment(caller, project)
		},
	})
	if err != nil {
		return nil, err
	}
	machine.Context = s.Engine.Context()
	machine.Recover()
	if s.directors, err = directors.New(s.Engine, func() time.Duration { return s.Settings().Lease }); err != nil {
		s.Engine.Close()
		return nil, err
	}
	s.notices = &notices{engine: s.Engine, home: machine.Home}
	if err := s.notices.start(); err != nil {
		s.directors.Close()
		s.Engine.Close()
		return nil, err
	}
	s.addRoutes()
	s.pruning.Go(func() {
		for wait, ctx := pruneDelay, machine.Context; awake.Sleep(ctx, wait); wait = pruneEvery {
			if err := machine.Prune(ctx); err != nil && ctx.Err() == nil {
				slog.Error("prune the history", "error", err)
			}
		}
	})
	return s, nil
}

// Close interrupts every live run, and returns once their sessions are closed and their processes gone.
func (s *Service) Close() {
	s.directors.Close()
	s.Engine.Close()
	s.fleet.Close()
	s.Machines.Close()
	s.pruning.Wait()
	s.notices.running.Wait()
	s.machine.Close()
}

// Notifying reports whether the command of the setting `notify` may have something left to hear.
func (s *Service) Notifying() bool { return s.notices.pending() }

// Settings are the user's, or the defaults if those cannot be read, which clients report.
func (s *Service) Settings() config.Config {
	if cfg, err := config.Load(string(s.machine.Home), ""); err == nil {
		return cfg
	}
	return config.Default()
}

func (s *Service) addRoutes() {
	type client = directors.Client
	on(s, api.Spawn, (*client).Spawn)
	on(s, api.SpawnAll, (*client).SpawnAll)
	on(s, api.Send, (*client).Send)
	on(s, api.Kill, (*client).Kill)
	on(s, api.Quit, (*client).Quit)
	on(s, api.Land, (*client).Land)
	on(s, api.Retry, (*client).Retry)
	on(s, api.Drop, (*client).Drop)
	on(s, api.Wait, (*client).Wait)
	on(s, api.WaitAll, (*client).WaitAll)
	on(s, api.Summarize, s.report)
	on(s, api.Unread, (*client).Unread)
	on(s, api.Acknowledge, (*client).Acknowledge)
	on(s, api.List, (*client).List)
	on(s, api.ListText, (*client).ListText)
	on(s, api.Logs, (*client).Logs)
	on(s, api.WatchBoard, (*client).WatchBoard)

	on(s, api.WatchOverview, s.watchOverview)
	on(s, api.Usage, s.usage)
	on(s, api.SaveResult, s.saveResult)
	on(s, api.Diff, s.diff)
	on(s, api.Branches, (*client).ToPush)
	on(s, api.LandedOn, s.landedOn)
	on(s, api.Undo, s.undo)
	on(s, api.Models, s.models)
	on(s, api.Warm, s.warm)
	on(s, api.GC, s.gc)
	on(s, api.Machines, s.listMachines)

	teams := leads.Teams{Engine: s.Engine}
	on(s, api.OpenTeam, teams.Open)
	on(s, api.FollowTeam, teams.Follow)
	on(s, api.GetTeamState, teams.State)
	on(s, api.SaveTeamState, teams.SaveState)
	on(s, api.GetTeamStatus, teams.Status)
	on(s, api.TeamObstacle, teams.Obstacle)
	on(s, api.SessionOwner, teams.SessionOwner)
}

func on[P, R any](s *Service, method api.Method[P, R], handle func(*directors.Client, context.Context, P) (R, error)) {
	s.routes[string(method)] = func(cl *directors.Client, ctx context.Context, raw json.RawMessage) (any, error) {
		var params P
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields() // an option of a newer client must not be dropped in silence
		if err := decoder.Decode(&params); err != nil {
			return nil, run.Errorf(run.InvalidRequest,
				"the parameters of %s do not fit (%v); if troupe has been upgraded, run `troupe daemon stop`", method, err)
		}
		return handle(cl, ctx, params)
	}
}

// Client is an attached director. It is an api.Conn inside the daemon.
type Client struct {
	*directors.Client
	service *Service
}

// Attach admits a caller, who must Detach.
func (s *Service) Attach(caller api.Caller) *Client {
	s.notices.attached(caller)
	s.Machines.Attached(s.Settings(), caller)
	return &Client{s.directors.Attach(caller, home.Project(caller.Dir)), s}
}

// Handle answers a request.
func (c *Client) Handle(ctx context.Context, method string, params json.RawMessage) (result any, _ error) {
	route, known := c.service.routes[method]
	if !known {
		return nil, run.Errorf(run.InvalidRequest, "%q is not a request that this connection can make", render.Cut(method, 50))
	}
	err := panics.Catch(func() (err error) {
		result, err = route(c.Client, ctx, params)
		return err
	})
	return result, err
}

// Call is Handle with the types that a client on the socket has.
func (c *Client) Call(ctx context.Context, method string, params, result any) error {
	raw, err := json.Marshal(params)
	if err != nil {
		return err
	}
	answer, err := c.Handle(ctx, method, raw)
	if err == nil {
		raw, err = json.Marshal(answer)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, result)
}

// leadRole makes a Lead a director, with the environment of the shell that started it.
func (s *Service) leadRole(ctx context.Context, lead engine.Lead) agent.Role {
	caller := lead.Caller
	caller.Director, caller.Dir = lead.Run.DirectorName(), lead.Run.Dir
	director := s.Attach(caller)
	if err := director.Recover(); err != nil {
		lead.Transcript.Stop(err)
	}
	return leads.NewRole(ctx, lead, lead.Environment.(*local.Environment), director, director.Detach)
}
