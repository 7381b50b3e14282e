package install

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/shims"
)

const bootLimit = 90 * time.Second

// usersDSH runs one profile of the user's DSH.
type usersDSH struct {
	launch  dsh.Launch
	profile string
}

func dshHome() (string, error) {
	dir, err := os.Getwd()
	return dsh.ParseEnv(os.Environ()).UsersHome(dir), err
}

func findDSH(profile string) (usersDSH, error) {
	dir, err := os.Getwd()
	if err != nil {
		return usersDSH{}, err
	}
	launch, err := dsh.Locate(dsh.ParseEnv(os.Environ()), dir, "", "", false)
	if err != nil || launch.Private {
		return usersDSH{}, run.Errorf(run.InvalidRequest,
			"there is no dsh on PATH or in DSH_BINARY; install DeepSeek Harness, or use `troupe team`, which needs none")
	}
	return usersDSH{launch, profile}, nil
}

// run runs DSH in an empty directory, so that no project's .env applies.
func (u usersDSH) run(ctx context.Context, args ...string) (string, error) {
	dir, err := os.MkdirTemp("", "troupe-install")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, bootLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, u.launch.Command[0], append([]string{"--profile", u.profile}, args...)...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(os.Environ(), "DSH_HOME="+u.launch.Home, "DSH_TELEMETRY_DISABLED=1")
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (u usersDSH) explain(what, output string, err error) error {
	lines := strings.Split(output, "\n")
	cause := dsh.Cause(lines)
	// In a DSH that cannot boot the plugin misses its services too, which is not why.
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "auto-team is off") }); i >= 0 && cause == "" {
		cause = lines[i]
	}
	return run.Errorf(run.InvalidRequest, "%s: %s", what, render.Excerpt(u.launch.Redactor()(cmp.Or(cause, output, fmt.Sprint(err))), 600))
}

// loadRows is the profile's rows, as DSH prints them.
func (u usersDSH) loadRows(ctx context.Context) (string, error) {
	rows, err := u.run(ctx, "--dump-config")
	if err != nil {
		return "", u.explain("DSH cannot load the profile "+u.profile, rows, err)
	}
	return rows, nil
}

// proveMounts boots the profile with a probe that ends it again. It opens no browser, takes no fixed port and runs no task.
func (u usersDSH) proveMounts(ctx context.Context, rows string) error {
	dir, err := os.MkdirTemp("", "troupe-probe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	probe, patch, proof := filepath.Join(dir, "probe.mjs"), filepath.Join(dir, "patch.yml"), filepath.Join(dir, "mounted")
	type object = map[string]any
	overlay, _ := json.Marshal([]object{ // JSON is YAML, and strings always encode
		{"id": "headless-startup", "disabled": true}, {"id": "headless-runner", "disabled": true},
		// Newer DSH would move settings.yaml into the first profile that boots, and start the user's tasks that are due.
		{"id": "settings", "disabled": true}, {"id": "schedule", "disabled": true},
		{"id": "sandbox-policy", "inject": []string{}}, // in newer DSH it would wait for headless-startup
		{"insert": []object{{"id": "auto-team-probe", "name": (&url.URL{Scheme: "file", Path: probe}).String(), "config": object{"proof": proof}}}},
	})
	if err := errors.Join(os.WriteFile(probe, []byte(shims.DSHProbe), 0o600), os.WriteFile(patch, overlay, 0o600)); err != nil {
		return err
	}
	args := []string{"--patch", patch}
	if strings.Contains(rows, "id: web-startup") {
		args = append(args, "--no-open", "--port", "0")
	}
	output, err := u.run(ctx, args...)
	if _, missing := os.Stat(proof); missing != nil {
		return u.explain("auto-team did not mount in DSH", output, cmp.Or(err, errors.New("its row may be disabled")))
	}
	return nil
}
