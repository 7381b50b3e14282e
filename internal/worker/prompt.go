// Package worker decides what a worker is told, which tools it has and where it may write.
package worker

import (
	"fmt"

	"troupe/internal/dsh"
	"troupe/internal/lazy"
	"troupe/internal/run"
)

// persona is the same for every worker, so that providers can cache it.
const persona = "You are a coding agent working on one brief from a director, who sees only your final message. " +
	"Work on your own until the brief is done, and verify the result. " +
	"If you need a decision that only the director can make, call ask_director: " +
	"a question in your final message counts as your result. " +
	"If you cannot do the brief, call give_up, as a final message claims that it is done. " +
	"That is better than weakening, skipping or special-casing a test. " +
	"End with a short report: what you changed, how you checked it, and anything that failed or is left. " +
	"Background processes are stopped when you finish or ask."

const bashDescription = "Run a command with `bash -c` and return its output. Each call is a fresh shell: " +
	"pass `workdir` instead of using `cd`. Long output is cut to its tail, with the path of a file that has it all. " +
	"For a server or a long job set `run_in_background`, then use job_output and job_kill."

// These say in fewer words what DSH's own do, which leaves a first request room for a brief and a hand-off.
const (
	editAdvice = "Read a file before you edit or overwrite it, and prefer edit to write."
	jobsAdvice = "You are told when a background job ends, so do not poll or sleep. " +
		"Before you finish, collect the jobs that matter with job_output, and stop the rest with job_kill."
)

func described(text string) map[string]any { return map[string]any{"description": text} }

// delegating matches tools that start other agents or wait for a user, whichever row of the profile adds them.
var delegating = lazy.Regexp(`^(.*subagent.*|workflow|ralph|send_message|interrupt_agent|list_agents|` +
	`.*teammate.*|create_goal|ask_user_question|auto_team_score|(mcp__.*)?dsh_\w+)$`)

// escaping matches tools that move a session, start it again later, or run code in the host, outside the sandbox.
var escaping = lazy.Regexp(`^(working_directory|schedule_\w+|plugin_manager|cordis_\w+|load_workspace_dependencies)$`)

var lean = lazy.Regexp(`^(bash|read|write|edit|glob|grep|job_output|job_kill)$`)

// Prompt shapes DSH's prompt and tools for a worker in a place.
func Prompt(place Place, hostTools []string) dsh.Prompt {
	denied := []string{}
	for _, tool := range hostTools {
		if delegating().MatchString(tool) || escaping().MatchString(tool) || !place.Config.FullTools && !lean().MatchString(tool) ||
			place.Role == run.RoleReview && (writesFiles(tool) || !lean().MatchString(tool)) {
			denied = append(denied, tool)
		}
	}
	sections := map[string]string{"deployment:persona": personaOf(place.Role), "tool:write": "", "tool:edit": editAdvice, "tool:jobs": jobsAdvice}
	if place.Role == run.RoleReview {
		sections["tool:edit"] = ""
	}
	noEscalation := func(name, description string) map[string]map[string]any {
		return map[string]map[string]any{"sandbox_permissions": nil, "justification": nil, name: described(description)}
	}
	return dsh.Prompt{
		Sections: sections,
		Contexts: map[string]string{"sandbox:policy": place.describe(), "approval:policy": ""},
		Tools: map[string]dsh.ToolChange{
			"bash":  {Description: bashDescription, Parameters: noEscalation("description", "What it does, in a few words.")},
			"write": {Parameters: noEscalation("file_path", "The file to write.")},
			"edit":  {Parameters: noEscalation("file_path", "The file to edit. Give this first.")},
			"glob": {Parameters: map[string]map[string]any{
				"pattern": described("Such as src/**/*.ts. One with no / matches the base name at any depth."),
			}},
		},
		DeniedTools: denied,
	}
}

const denial = "the sandbox denies it, and nobody can grant more. If the brief needs this, say so in your report"

const inPlace = " These are the user's own files, with their unfinished work: unless the brief asks for it, " +
	"do not commit, stash, reset, clean or switch branches."

func (p Place) describe() string {
	text := fmt.Sprintf("Your working directory is %q.", p.Dir)
	own := "there"
	if p.Role == run.RoleReview {
		return text + " It is the author's worktree, with the change. You can read it and run commands, and write only in $TMPDIR: " +
			"to try an edit, or a build that writes beside its sources, copy the files there." + p.Worktree.describeChecks(" `%s` has passed in %q.")
	}
	if p.Worktree != nil {
		text, own = text+p.Worktree.describe(p.Role, p.Dir), "in your worktree"
	} else if !p.Launch.Lead {
		text += inPlace
	}
	if p.Config.Sandbox {
		text += " You can write only " + own + " and in $TMPDIR; package managers have caches that you can write."
		if len(p.Config.Writable) > 0 {
			text += fmt.Sprintf(" You can also write in %q.", p.Config.Writable)
		}
		if p.Launch.Lead {
			text += " While your instructions say that the checkout is read-only, you cannot write there."
		}
		text += " A sandbox denial is final: do not ask to escalate."
	}
	return text
}
