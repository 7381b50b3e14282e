package autoteam

import (
	"encoding/json"
	"slices"

	"troupe/internal/run"
	"troupe/internal/tools"
)

// harmless are the tools of DSH that change no file and start no agent. A list of what is harmless,
// not of what writes, also stops an editor or a way to delegate that a plugin or a later DSH adds.
var harmless = []string{
	"read", "read_image", "glob", "grep", "lsp", "web_search", "web_fetch", "skill", "todo_write", "ask_user_question", AskTool,
	"exit_plan_mode", "job_output", "job_list", "job_kill", "list_agents", "wait_agent", "interrupt_agent", "team_task_list", "team_task_get",
	"report", "structured_output",
	"get_goal", "create_goal", "update_goal", ScoreTool,
}

// AskTool is how a Lead under `troupe team` asks the user.
const AskTool = "ask_user"

const shell, editor = "bash", "str_replace_editor"

// teammatesSection is where DSH's agentTeams tells a session to edit files and start teammates.
const teammatesSection = "team:policy"

func unscored() SessionPolicy {
	return SessionPolicy{Prompt: scorePrompt, Tools: []Tool{scoreSchema()}, Monitored: true, ReadOnly: true}
}

func (l *Lead) sessionPolicy() SessionPolicy {
	s := unscored()
	switch l.state.Decision {
	case Solo:
		s = SessionPolicy{Tools: s.Tools, Hidden: []string{ScoreTool}, Monitored: l.state.Formed || l.Terminal, ReadOnly: l.planning()}
		s.Prompt = l.prompt(s.ReadOnly)
	case Team:
		s.ReadOnly, s.Tools = l.bansCode() || l.planning(), append(s.Tools, teamTools()...)
		if s.Prompt = l.prompt(s.ReadOnly); l.settings.EnforceNoCode {
			s.Hidden = l.settings.DeniedTools
		}
		if s.ReadOnly {
			s.Offered = append([]string{shell, PlanTool}, harmless...)
			s.HiddenSections = []string{teammatesSection}
			for _, tool := range s.Tools {
				s.Offered = append(s.Offered, tool.Name)
			}
		}
	}
	if l.state.Formed {
		s.Reporter = run.ReporterOf(l.Session)
	}
	return s
}

// bansCode is false if the user's list leaves the Lead its editing tools, since then there is nothing to go round.
func (l *Lead) bansCode() bool {
	denied := l.settings.DeniedTools
	return l.settings.EnforceNoCode && (slices.Contains(denied, "write") || slices.Contains(denied, "edit"))
}

// refusal says why a call may not run, or nothing.
func (l *Lead) refusal(e Event) string {
	if why := l.refusalWhileAsking(e.Tool); why != "" {
		return why
	}
	if l.planning() && l.state.Decision != "" {
		if e.Tool == PlanTool {
			return ""
		} else if !startsNothing(e) {
			return notApproved
		}
	}
	switch l.state.Decision {
	case "":
		// A goal of the model's own making would pass for the user's, and lower the threshold.
		if !readsOnly(e) || e.Tool == "create_goal" {
			l.refused = true
			return scoreFirst
		}
	case Team:
		if l.bansCode() && !readsOnly(e) && !isTeamTool(e.Tool) {
			return writeNoCode
		}
		if l.settings.EnforceNoCode && slices.Contains(l.settings.DeniedTools, e.Tool) {
			return "the user's leadDeniedTools keeps this tool from the Lead; brief a worker with dsh_spawn"
		}
	}
	return ""
}

// startsNothing reports whether a Lead may make a call before its plan is approved.
func startsNothing(e Event) bool {
	return readsOnly(e) && e.Tool != "update_goal" && e.Tool != "create_goal" || e.Tool == tools.KillTool || onlyLooks(e.Tool)
}

func onlyLooks(tool string) bool {
	return slices.ContainsFunc(tools.All, func(t tools.Tool) bool { return t.Name == tool && t.ReadOnly })
}

func readsOnly(e Event) bool {
	var args map[string]any
	_ = json.Unmarshal(e.Args, &args) // the tool refuses anything but an object
	switch e.Tool {
	case shell:
		return e.Confinable && args["sandbox_permissions"] == nil
	case editor:
		return args["command"] == "view"
	}
	return slices.Contains(harmless, e.Tool)
}

// IsOwnTool reports whether troupe carries out a tool, and so logs what matters of it.
func IsOwnTool(name string) bool {
	return name == ScoreTool || name == AskTool || name == PlanTool || isTeamTool(name)
}

func isTeamTool(name string) bool {
	return slices.ContainsFunc(tools.All, func(t tools.Tool) bool { return t.Name == name && !t.Blocking })
}
