package clients

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"

	"troupe/e2e/rig"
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

// PlainOMP is oh-my-pi with whatever extensions the home has.
func PlainOMP(r *rig.Rig, args ...string) *exec.Cmd {
	r.T.Helper()
	dir := Dir(r.T)
	settingUp.Lock()
	defer settingUp.Unlock()
	if agent := filepath.Join(r.Home, ".omp/agent"); !r.Exists(agent + "/config.yml") {
		r.Write(agent+"/models.yml", fmt.Sprintf(ompModels, r.ModelURL()))
		r.Write(agent+"/config.yml", ompConfig)
	}
	shell := r.With("AWS_EC2_METADATA_DISABLED", "true", "OTEL_SDK_DISABLED", "true", "PI_NOTIFICATIONS", "off", "PI_NO_TITLE", "1")
	return shell.Command(bunIn(dir), append([]string{filepath.Join(dir, "node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js")}, args...)...)
}

// OMP is oh-my-pi in a home that has troupe's extension.
func OMP(r *rig.Rig, args ...string) *exec.Cmd {
	r.T.Helper()
	r.Troupe("install", "omp").Exits(0)
	return PlainOMP(r, args...)
}
