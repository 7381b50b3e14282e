package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

var openAI = dialect{parse: parseOpenAI, stream: streamOpenAI, streamError: func(kind, message string) event {
	return event{data: object{"error": object{"type": cmp.Or(kind, "InternalServerError"), "message": message}}}
}}

type openAIFunction struct {
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func parseOpenAI(body []byte) (Request, error) {
	var wire struct {
		Model               string           `json:"model"`
		MaxTokens           int              `json:"max_tokens"`
		MaxCompletionTokens int              `json:"max_completion_tokens"`
		Effort              string           `json:"reasoning_effort"`
		Thinking            thinking         `json:"thinking"`
		Tools               []openAIFunction `json:"tools"`
		Messages            []struct {
			Role    string           `json:"role"`
			Content content          `json:"content"`
			Calls   []openAIFunction `json:"tool_calls"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req := Request{Model: wire.Model, MaxTokens: max(wire.MaxTokens, wire.MaxCompletionTokens), Effort: wire.Thinking.effort(wire.Effort)}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	var system []string
	for _, m := range wire.Messages {
		if m.Role == "system" || m.Role == "developer" {
			system = append(system, m.Content.text())
			continue
		}
		message := Message{Role: m.Role, Text: m.Content.text()}
		for _, c := range m.Calls {
			call := Call{Name: c.Function.Name}
			if err := json.Unmarshal([]byte(c.Function.Arguments), &call.Args); err != nil {
				return Request{}, fmt.Errorf("arguments of %s: %w", call.Name, err)
			}
			message.Calls = append(message.Calls, call)
		}
		req.Messages = append(req.Messages, message)
	}
	req.System = strings.Join(system, "\n")
	return req, nil
}

func streamOpenAI(a answer) (content, ending []event) {
	chunk := func(delta object, finishReason any) object {
		return object{
			"id": a.id, "object": "chat.completion.chunk", "model": a.model,
			"choices": []object{{"index": 0, "delta": delta, "finish_reason": finishReason}},
		}
	}
	content = []event{{data: chunk(object{"role": roleAssistant, "content": a.text}, nil)}}
	for i, call := range a.calls {
		content = append(content, event{data: chunk(object{"tool_calls": []object{{
			"index": i, "id": call.id, "type": "function",
			"function": object{"name": call.name, "arguments": call.args},
		}}}, nil)})
	}
	prompt := a.usage.Input + a.usage.Cached
	last := chunk(object{}, a.stopReason("stop", "tool_calls", "length"))
	last["usage"] = object{
		"prompt_tokens":         prompt,
		"prompt_tokens_details": object{"cached_tokens": a.usage.Cached},
		"completion_tokens":     a.usage.Output,
		"total_tokens":          prompt + a.usage.Output,
	}
	if a.noUsage {
		delete(last, "usage")
	}
	return content, []event{{data: last}, {data: "[DONE]"}}
}
