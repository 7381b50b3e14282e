package scripted

import (
	"cmp"
	"encoding/json"
	"strings"
)

// responses is OpenAI's Responses protocol. A tool in a namespace is named NAMESPACE.TOOL, and exec takes RawArgs as a script.
var responses = dialect{parse: parseResponses, stream: streamResponses, streamError: func(kind, message string) event {
	return event{"error", object{"type": "error", "code": cmp.Or(kind, "server_error"), "message": message}}
}}

type responsesTool struct {
	Name  string
	Tools []responsesTool
}

func parseResponses(body []byte) (Request, error) {
	var wire struct {
		Model, Instructions string
		Tools               []responsesTool
		Input               []struct {
			Type, Role string
			Output     content
			Tools      []responsesTool
			Content    []struct {
				Text string
				// Sealed is what one agent says to another, which only a real service would encrypt.
				Sealed string `json:"encrypted_content"`
			}
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	req, tools := Request{Model: wire.Model, System: wire.Instructions}, wire.Tools
	for _, item := range wire.Input {
		var texts []string
		for _, b := range item.Content {
			texts = append(texts, b.Text+b.Sealed)
		}
		for _, b := range item.Output {
			texts = append(texts, b.Text)
		}
		message := Message{Role: cmp.Or(item.Role, roleUser), Text: strings.Join(texts, "\n")}
		switch tools = append(tools, item.Tools...); {
		case item.Role == "developer":
			req.System += message.Text
			continue
		case strings.HasSuffix(item.Type, "_call"):
			message.Role = roleAssistant
		case strings.HasSuffix(item.Type, "_call_output"):
			message.Role = roleTool
		}
		req.Messages = append(req.Messages, message)
	}
	for _, tool := range tools {
		for _, inner := range tool.Tools {
			req.Tools = append(req.Tools, tool.Name+"."+inner.Name)
		}
		if tool.Tools == nil {
			req.Tools = append(req.Tools, tool.Name)
		}
	}
	return req, nil
}

func streamResponses(a answer) (content, ending []event) {
	typed := func(name, field string, value object) event { return event{name, object{"type": name, field: value}} }
	content = []event{typed("response.created", "response", object{"id": a.id})}
	add := func(item object) { content = append(content, typed("response.output_item.done", "item", item)) }
	if a.text != "" {
		add(object{"type": "message", "role": roleAssistant, "content": []object{{"type": "output_text", "text": a.text}}})
	}
	for _, call := range a.calls {
		item := object{"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.args}
		if namespace, name, has := strings.Cut(call.name, "."); has {
			item["namespace"], item["name"] = namespace, name
		} else if call.name == "exec" {
			item = object{"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": call.args}
		}
		add(item)
	}
	input := a.usage.Input + a.usage.Cached
	usage := object{"input_tokens": input, "output_tokens": a.usage.Output, "total_tokens": input + a.usage.Output}
	return content, []event{typed("response.completed", "response", object{"id": a.id, "usage": usage})}
}
