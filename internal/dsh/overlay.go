package dsh

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/home"
	"troupe/shims"
)

// unwantedRows would run a one-shot task, spend tokens on a title, delegate, score, wait for a user,
// move a session to another directory, or install plugins.
// DSH ignores an id that it lacks, such as the two that omp-dsh-workers adds.
var unwantedRows = []string{
	"headless-startup", "headless-runner", "headless-resume-startup", "headless-resume-runner", "session-title-llm",
	"tool-subagent", "tool-subagent-fork", "tool-subagent-control", "tool-subagent-list-agents", "tool-workflow",
	"tool-ralph", "plan-mode", "auto-team", "tool-agent-team", "tool-working-directory", "tool-plugin-manager",
}

// uploadRows would send more than the conversation to a provider or to DeepSeek: the session's log, the list of
// plugins, and whatever else a plugin adds to requests through the first.
var uploadRows = []string{
	"deepseek-llm-api-extensions", "session-log-deepseek", "plugin-package-inventory-deepseek", "session-telemetry-otel",
}

// goalRows would keep a finished worker going. A Lead needs them.
var goalRows = []string{"tool-goal", "goal-round-driver"}

// fullRows are left out for lean workers.
var fullRows = []string{"tool-str-replace-editor", "tool-web", "tool-todo", "tool-skill"}

type row struct {
	ID       string         `json:"id,omitempty"`
	Name     string         `json:"name,omitempty"`
	Disabled any            `json:"disabled,omitempty"`
	Inject   []string       `json:"inject,omitzero"`
	Config   map[string]any `json:"config,omitzero"`
	Insert   []row          `json:"insert,omitempty"`
}

// writeOverlay puts the patch that loads the plugin into dir. It returns the patch's path.
func writeOverlay(troupeHome home.Dir, dir string, launch Launch) (string, error) {
	plugins, err := shims.Unpack(troupeHome, shims.DSHHost)
	if err != nil {
		return "", err
	}
	disabled := slices.Concat(unwantedRows, uploadRows)
	if !launch.FullTools {
		disabled = slices.Concat(disabled, fullRows)
	}
	if !launch.Lead {
		// troupe itself tells a worker that repeats itself. DSH would also tell one that waits for a job.
		disabled = slices.Concat(disabled, goalRows, []string{"repeat-tool-reminder"})
	}
	if launch.bare() {
		disabled = slices.Concat(disabled, idleRows)
		if !launch.FullTools && !launch.Lead {
			disabled = slices.Concat(disabled, leanIdleRows)
		}
	}
	rows := providerRows(launch)
	for _, id := range disabled {
		rows = append(rows, row{ID: id, Disabled: true})
	}
	plugin := url.URL{Scheme: "file", Path: filepath.Join(plugins, "dsh-host", "index.mjs")}
	rows = append(rows,
		// A finished background job must not wake an idle worker.
		row{ID: "tool-jobs", Config: map[string]any{"completionDelivery": "quiet"}},
		// A command that times out must end. Newer DSH would make it a background job.
		row{ID: "tool-bash", Config: map[string]any{"promoteOnTimeout": false}},
		// Code mode's run_code is outside the sandbox. Native is the default of `tools`, or in newer DSH a row.
		row{ID: "tools", Config: map[string]any{}},
		row{ID: "tool-executor-native", Disabled: false}, row{ID: "tool-executor-ptc", Disabled: true},
		row{ID: "tool-registry-native", Disabled: false}, row{ID: "tool-registry-ptc", Disabled: true},
		// In newer DSH the policy would wait for headless-startup. With approval it must match a permission preset.
		row{ID: "sandbox-policy", Inject: []string{}, Config: map[string]any{"mode": "workspace-write"}},
		row{ID: "approval", Config: map[string]any{"policy": "ask"}},
		row{Insert: []row{{ID: "troupe-host", Name: plugin.String()}}})
	patch, err := json.Marshal(rows) // JSON is YAML
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.yml")
	return path, os.WriteFile(path, patch, 0o600)
}
