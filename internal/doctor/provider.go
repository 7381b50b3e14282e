package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/scratch"
)

// checkProvider checks what the scripted model stood in for: the user's own model and key.
func (c *checker) checkProvider(ctx context.Context) {
	var model run.Model
	err := c.inInstance(ctx, scratch.Providers, func(s *scratch.Instance) error {
		catalog, err := api.Models.Call(ctx, s.Client, api.None{})
		if err != nil {
			return err
		}
		// The instance sees the user's `model`, and has no default if DSH cannot call that.
		if model = catalog.Default; model.Name == "" {
			return fmt.Errorf("DSH cannot call %s\nremedy: set `model` in %s to one that `troupe models` lists",
				cmp.Or(c.user.Config.Model, "its own default model"), c.user.Home.Settings())
		}
		return nil
	})
	if !c.report(ctx, "model", "workers get "+model.String(), err) {
		return
	}
	launch, _ := c.user.Launch() // findDSH has reported its error
	missing := launch.MissingKey(model.Provider)
	switch {
	case missing != nil && c.Live:
		c.report(ctx, "live", "", missing)
	case missing != nil:
		c.Report(Finding{Noted, "key", missing.Error()})
	case c.Live:
		answered, err := c.callProvider(ctx, model)
		c.report(ctx, "live", answered, err)
	default:
		c.Report(Finding{Skipped, "key", "not tried; `troupe doctor --live` has your model call a tool with it"})
	}
}

func leastEffort(model run.Model, known []run.ModelInfo) run.Model {
	if i := slices.IndexFunc(known, func(m run.ModelInfo) bool { return m.Provider == model.Provider && m.Name == model.Name }); i >= 0 {
		model.Effort = run.NearestEffort("off", known[i].Efforts)
	}
	return model
}

func (c *checker) callProvider(ctx context.Context, model run.Model) (answered string, _ error) {
	err := c.inInstance(ctx, scratch.Everything, func(s *scratch.Instance) error {
		// Newer DSH lists a provider's models, and so their efforts, only if it has the key.
		catalog, err := api.Models.Call(ctx, s.Client, api.None{})
		if err != nil {
			return err
		}
		// The model can learn the word only from a tool.
		word := rand.Text()[:8]
		if err := os.WriteFile(filepath.Join(s.Caller.Dir, "word.txt"), []byte(word+"\n"), 0o600); err != nil {
			return err
		}
		outcome, err := expect(ctx, s, run.Completed, api.SpawnRequest{
			Task:    "This is a connection test. Read the file word.txt, and reply with only the word in it.",
			Options: run.Options{ModelSpec: leastEffort(model, catalog.Models).String(), Timeout: proofLimit},
		})
		e := outcome.Envelope
		if err == nil && !strings.Contains(e.Result, word) {
			return fmt.Errorf("%s answered, but did not read a file with a tool: %q\n"+
				"remedy: turn tool calling on in the model's server, or set `model` in %s to one that calls tools",
				e.Model, render.Excerpt(e.Result, 300), c.user.Home.Settings())
		}
		answered = fmt.Sprintf("%s answered, with what it read by a tool call (tokens: %s)", e.Model, e.Usage)
		return err
	})
	return answered, err
}

// version is what the user's DSH calls itself, for the report. If it cannot say, the proofs will say why.
func version(ctx context.Context, launch dsh.Launch) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, launch.Command[0], "--version")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return " (" + render.Excerpt(string(output), 40) + ")"
}
