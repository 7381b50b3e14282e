package crew

import (
	"cmp"
	"maps"
	"path/filepath"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/worker"
)

// Caller is who is on a connection.
type Caller struct {
	// Director names who hands out work and is told the outcomes. Empty means the shell in Dir's project.
	Director string `json:"director,omitempty"`
	// Parked holds the director's lease while its user is in another session. Its runs can be adopted meanwhile.
	Parked bool `json:"parked,omitempty"`
	// Dir and CacheDir are canonical.
	Dir      string  `json:"dir"`
	CacheDir string  `json:"cacheDir"`
	Env      dsh.Env `json:"env"`
}

// Client is one caller's hold on the crew. A director may have several at once.
type Client struct {
	Caller
	project string
	crew    *Crew
}

// Attach admits a caller, who must Detach.
func (c *Crew) Attach(caller Caller) *Client {
	project := home.Project(caller.Dir)
	caller.Director = cmp.Or(caller.Director, shellPrefix+project)
	cl := &Client{Caller: caller, project: project, crew: c}
	if filepath.IsAbs(caller.CacheDir) {
		c.cacheDir.Store(&caller.CacheDir)
	}
	c.arrive(cl)
	c.stirred.Fire()
	return cl
}

// Detach hands back the outcomes that the client took and did not acknowledge. A director's last starts its lease.
func (cl *Client) Detach() {
	c := cl.crew
	c.leave(cl)
	c.mu.Lock()
	maps.DeleteFunc(c.claims, func(_ string, claimant *Client) bool { return claimant == cl })
	c.mu.Unlock()
	c.changed.Fire()
}

// place reads the settings afresh, and finds the DSH that this client's workers in dir run on.
func (cl *Client) place(project, dir string) (worker.Place, error) {
	troupeHome := cl.crew.home
	cfg, err := config.Load(string(troupeHome), project)
	if err != nil {
		return worker.Place{}, run.AsError(err, run.InvalidRequest)
	}
	launch, err := dsh.Locate(cl.Env, cl.Dir, troupeHome, cl.CacheDir, cfg.PrivateRuntime)
	launch.FullTools = cfg.FullTools
	return worker.Place{Dir: dir, Home: troupeHome, CacheDir: cl.CacheDir, Launch: launch, Config: cfg}, err
}

// Store is for state that is no run's, such as auto-team's.
func (cl *Client) Store() *store.Store { return cl.crew.store }

// Project is the client's git checkout, or else its directory.
func (cl *Client) Project() string { return cl.project }

// Place is where and on which DSH this client's sessions work.
func (cl *Client) Place() (worker.Place, error) { return cl.place(cl.project, cl.Dir) }
