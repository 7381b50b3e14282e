package scripted

import (
	"cmp"
	"encoding/json"
)

var anthropic = dialect{parse: parseAnthropic, stream: streamAnthropic, streamError: func(kind, message string) event {
	return event{"error", object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}}
}}

func parseAnthropic(body []byte) (Request, error) {
	var wire struct {
		Model     string   `json:"model"`
		MaxTokens int      `json:"max_tokens"`
		System    content  `json:"system"`
		Thinking  thinking `json:"thinking"`
		Output    struct {
			Effort string `json:"effort"`
		} `json:"output_config"`
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
		Messages []struct {
			Role    string  `json:"role"`
			Content content `json:"content"`
		} `json:"messages"`
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req := Request{Model: wire.Model, MaxTokens: wire.MaxTokens, Effort: wire.Thinking.effort(wire.Output.Effort), System: wire.System.text()}
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	for _, m := range wire.Messages {
		if m.Role == "system" { // it replaces the prompt, and leaves the cached start of the request alone
			req.System = cmp.Or(m.Content.text(), req.System)
			continue
		}
		if m.Role == roleUser {
			req.Messages = append(req.Messages, userMessages(m.Content)...)
			continue
		}
		message := Message{Role: m.Role, Text: m.Content.text()}
		for _, b := range m.Content {
			if b.Type == "tool_use" {
				message.Calls = append(message.Calls, Call{Name: b.Name, Args: b.Input})
			}
		}
		req.Messages = append(req.Messages, message)
	}
	return req, nil
}

// userMessages takes apart what the protocol joins: each text and tool result between two answers is a block.
func userMessages(blocks content) (messages []Message) {
	for _, b := range blocks {
		switch {
		case b.Type == "tool_result":
			messages = append(messages, Message{Role: roleTool, Text: b.Content.text()})
		case b.Text != "":
			messages = append(messages, Message{Role: roleUser, Text: b.Text})
		}
	}
	return messages
}

func streamAnthropic(a answer) (content, ending []event) {
	typed := func(name string, data object) event {
		data["type"] = name
		return event{name, data}
	}
	usage := func(output int) object {
		if a.noUsage {
			return object{}
		}
		counts := object{"input_tokens": a.usage.Input, "cache_read_input_tokens": a.usage.Cached, "output_tokens": output}
		if a.nullCount {
			counts["cache_creation_input_tokens"] = nil
		} else if a.usage.CacheWrites > 0 {
			counts["cache_creation_input_tokens"] = a.usage.CacheWrites
		}
		return counts
	}
	content = []event{typed("message_start", object{"message": object{
		"id": a.id, "type": "message", "role": roleAssistant, "model": a.model, "content": []object{}, "usage": usage(0),
	}})}
	index := 0
	addBlock := func(start, delta object) {
		content = append(content,
			typed("content_block_start", object{"index": index, "content_block": start}),
			typed("content_block_delta", object{"index": index, "delta": delta}),
			typed("content_block_stop", object{"index": index}))
		index++
	}
	if a.text != "" {
		addBlock(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": a.text})
	}
	for _, call := range a.calls {
		addBlock(object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": call.args})
	}
	return content, []event{
		typed("message_delta", object{
			"delta": object{"stop_reason": a.stopReason("end_turn", "tool_use", "max_tokens"), "stop_sequence": nil},
			"usage": usage(a.usage.Output),
		}),
		typed("message_stop", object{}),
	}
}
