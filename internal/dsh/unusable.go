package dsh

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"troupe/internal/pinned"
	"troupe/internal/render"
	"troupe/internal/run"
)

// explainBoot names the DSH that cannot take work. Falling back is left to the user, since on the private
// runtime their code could go to a provider that they did not choose.
func (p *Pool) explainBoot(launch Launch, err error) error {
	remedy := fmt.Sprintf("Repair it, or set `runtime: private` in %s to use troupe's own DSH %s. That keeps your runs' history, "+
		"worktrees and branches, and the keys in your environment. It does not have the sessions, stored keys, providers or plugins in %s: "+
		"earlier workers cannot be continued there, and new ones use DeepSeek until you set up another provider",
		p.home.Settings(), pinned.Version, launch.Home)
	if launch.Private {
		remedy = "Check the settings in " + launch.Home + ", or remove " + filepath.Dir(launch.Command[0]) + " to have it installed again"
	}
	if _, killed := errors.AsType[killedBooting](err); killed {
		remedy = fmt.Sprintf("It was killed %d times as it started, as happens when memory runs out; free some, and retry", maxBoots)
	}
	return run.Errorf(run.AsError(err, run.SpawnFailed).Code, "DSH %s (%s) cannot run workers: %s. %s",
		p.version(launch), launch.Command[len(launch.Command)-1], strings.TrimSuffix(launch.Redactor()(err.Error()), "."), remedy)
}

// version asks the program, since a DSH that fails may never load the plugin.
func (p *Pool) version(launch Launch) string {
	if launch.Private {
		return pinned.Version
	}
	ctx, cancel := context.WithTimeout(p.ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, launch.Command[0], "--version")
	cmd.Dir, cmd.Env, cmd.WaitDelay = p.dir, launch.Env.List(), time.Second
	output, err := cmd.Output()
	if version := render.Excerpt(string(output), 40); err == nil && version != "" {
		return version
	}
	return "of an unknown version"
}
