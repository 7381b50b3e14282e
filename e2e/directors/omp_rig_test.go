package directors

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// With these settings oh-my-pi connects to nothing but the scripted model.
const (
	ompModels = `providers:
  fake: {baseUrl: "%[1]s/v1", api: openai-completions, apiKey: test, models: [{id: director, contextWindow: 900000, maxTokens: 8192}]}
  deepseek-official: {baseUrl: "%[1]s/v1", api: openai-completions, apiKey: test, models: [
    {id: deepseek-v4-pro, reasoning: true, contextWindow: 900000, maxTokens: 8192}]}
`
	ompConfig = `modelRoles: {default: fake/director}
startup: {checkUpdate: false, setupWizard: false}
marketplace: {autoUpdate: "off"}
power: {sleepPrevention: "off"}
dev: {autoqa: false}
compaction: {keepRecentTokens: 10}
disabledProviders: [ollama, llama.cpp, lm-studio, vllm, litellm, charm-hyper, commandcode, zenmux, alibaba-coding-plan,
  amazon-bedrock, anthropic, azure, bedrock-mantle, cerebras, cline-pass, cloudflare-ai-gateway, coreweave, deepseek,
  github-copilot, google, google-vertex, groq, huggingface, kilo, minimax, minimax-cn, minimax-code, minimax-code-cn, mistral,
  moonshot, nanogpt, nvidia, ollama-cloud, openai, opencode-go, opencode-zen, qwen-portal, synthetic, together, umans, venice,
  xai, xiaomi, xiaomi-token-plan-ams, xiaomi-token-plan-cn, xiaomi-token-plan-sgp, zai, zhipu-coding-plan]
`
)

var settingUp sync.Mutex

// ompCommand is oh-my-pi in a home that has troupe's extension.
func ompCommand(r *rig.Rig, args ...string) *exec.Cmd {
	r.T.Helper()
	dir := clients(r.T)
	settingUp.Lock()
	defer settingUp.Unlock()
	if agent := filepath.Join(r.Home, ".omp/agent"); !r.Exists(agent + "/config.yml") {
		r.Write(agent+"/models.yml", fmt.Sprintf(ompModels, r.ModelURL()))
		r.Write(agent+"/config.yml", ompConfig)
		r.Troupe("install", "omp").Exits(0)
	}
	shell := r.With("AWS_EC2_METADATA_DISABLED", "true", "OTEL_SDK_DISABLED", "true", "PI_NOTIFICATIONS", "off", "PI_NO_TITLE", "1")
	return shell.Command(bunIn(dir), append([]string{filepath.Join(dir, "node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js")}, args...)...)
}

// omp is oh-my-pi in rpc mode.
type omp struct{ *peer }

func startOMP(r *rig.Rig, args ...string) omp {
	r.T.Helper()
	o := omp{startPeer(r, ompCommand(r, append([]string{"--mode", "rpc"}, args...)...))}
	o.take(`"type":"ready"`)
	return o
}

// do sends a command, which must succeed.
func (o omp) do(kind string, fields ...string) event {
	o.t.Helper()
	command := object{"type": kind}
	for i := 0; i < len(fields); i += 2 {
		command[fields[i]] = fields[i+1]
	}
	response := o.response(o.send(command))
	rig.Equal(o.t, kind+"'s error", response.Error, "")
	return response
}

// prompt types a message. If a turn is still ending, it follows that.
func (o omp) prompt(text string) {
	o.t.Helper()
	o.do("prompt", "message", text, "streamingBehavior", "followUp")
}

func (o omp) slash(command string) {
	o.t.Helper()
	o.prompt(command)
	o.take(`"type":"prompt_result"`)
}

// end answers a request with text, and waits for the director's turn to be over.
func (o omp) end(turn rig.Turn) {
	o.t.Helper()
	text := fmt.Sprintf("Noted, at step %d after command %d.", turn.Step(), o.lastID)
	turn.Reply(scripted.Say(text))
	o.take(`"type":"agent_end"`, text)
}

// step answers a request, and returns the director's next.
func step(d *rig.Actor, turn rig.Turn, reply scripted.Reply) rig.Turn {
	turn.Reply(reply)
	return d.Next()
}

// begin has a director start workers and end its turn.
func (o omp) begin(d *rig.Actor, workers ...any) {
	o.t.Helper()
	o.prompt(d.Brief)
	o.end(step(d, d.Next(), spawns(workers...)))
}

// killBridge kills the troupe process that this oh-my-pi started.
func killBridge(o omp) {
	o.t.Helper()
	children, err := (&process.Process{Pid: int32(o.Process.Process.Pid)}).Children()
	rig.Must(o.t, err)
	for _, child := range children {
		if args, _ := child.CmdlineSlice(); slices.Equal(args, []string{rig.Binary, "bridge"}) {
			rig.Must(o.t, child.Kill())
			return
		}
	}
	o.t.Fatal("oh-my-pi has no bridge")
}
