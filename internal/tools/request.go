package tools

import (
	"encoding/json"
	"slices"

	"troupe/internal/api"
)

// Spawn is the tool dsh_spawn, whose parameters are also the keys of a task in a file.
func Spawn() Tool {
	return All[slices.IndexFunc(All, func(t Tool) bool { return t.Name == "dsh_spawn" })]
}

// SpawnRequest is the request that dsh_spawn makes of its arguments.
func SpawnRequest(raw json.RawMessage) (api.SpawnRequest, error) {
	args, err := Spawn().parse(raw)
	return invocation{args: args}.request(), err
}

// Type is the kind's type in a JSON Schema.
func (k Kind) Type() any { return k.schema["type"] }

// Check reports whether a value is of this kind, and describes those that are.
func (k Kind) Check(value json.RawMessage) (wanted string, ok bool) {
	_, ok = k.decode(value)
	return k.wanted, ok
}
