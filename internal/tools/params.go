package tools

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// Param is a parameter of a tool.
type Param struct {
	Name     string
	Kind     Kind
	Required bool
	// Unless names a parameter with which a required one may be left out.
	Unless      string
	Description string
}

func (p Param) optional() Param {
	p.Required = false
	return p
}

// Kind is a type of parameter.
type Kind struct {
	schema map[string]any
	wanted string
	decode func(json.RawMessage) (any, bool)
}

// The kinds of parameter. Their values are a string, a time.Duration, an int, a bool and a []string.
var (
	Text    = Kind{map[string]any{"type": "string"}, "a string", decodeAs[string]}
	Millis  = Kind{map[string]any{"type": "number"}, "a number of milliseconds, 0 or more", decodeMillis}
	Ordinal = Kind{map[string]any{"type": "integer"}, "a whole number, 1 or more", decodeOrdinal}
	Flag    = Kind{map[string]any{"type": "boolean"}, "true or false", decodeAs[bool]}
	List    = Kind{map[string]any{"type": "array", "items": Text.schema}, "a list of strings", decodeAs[[]string]}
)

func decodeAs[T any](raw json.RawMessage) (any, bool) {
	var value T
	err := json.Unmarshal(raw, &value)
	return value, err == nil
}

// forever is as long as any wait needs to be, and far from overflow.
const forever = 365 * 24 * time.Hour

func decodeMillis(raw json.RawMessage) (any, bool) {
	var number json.Number // models often put a number in quotes
	if json.Unmarshal(raw, &number) != nil {
		return nil, false
	}
	ms, err := number.Float64()
	return time.Duration(min(ms*float64(time.Millisecond), float64(forever))), err == nil && ms >= 0
}

// decodeOrdinal also takes 0, which models pass for a number that they mean to leave out.
func decodeOrdinal(raw json.RawMessage) (any, bool) {
	var number json.Number
	_ = json.Unmarshal(raw, &number) // what is left is no number
	n, err := number.Float64()
	return int(min(n, math.MaxInt32)), err == nil && n >= 0 && n == math.Trunc(n)
}

// Schema is the JSON Schema of the tool's arguments.
func (t Tool) Schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range t.Params {
		property := maps.Clone(p.Kind.schema)
		if p.Description != "" {
			property["description"] = p.Description
		}
		properties[p.Name] = property
		if p.Required && p.Unless == "" {
			required = append(required, p.Name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

// arguments holds the parameters that were given, each as its kind's value.
type arguments map[string]any

// arg is an argument, or the zero value if it was left out.
func arg[T any](c invocation, name string) T {
	value, _ := c.args[name].(T)
	return value
}

func (t Tool) parse(raw json.RawMessage) (arguments, error) {
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return nil, run.Errorf(run.InvalidRequest, "the arguments of %s must be an object", t.Name)
	}
	maps.DeleteFunc(given, func(name string, value json.RawMessage) bool {
		return isBlank(value) || string(value) == `"[]"` && !t.requires(name) // oh-my-pi's reading of [] as a string
	})
	names := []string{}
	for _, p := range t.Params {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, run.Errorf(run.InvalidRequest, "%s has no parameter %.50q; it takes {%s}", t.Name, name, strings.Join(names, ", "))
		}
	}
	args := arguments{}
	for _, p := range t.Params {
		value, ok := given[p.Name]
		if _, excused := given[p.Unless]; !ok && p.Required && !excused {
			return nil, run.Errorf(run.InvalidRequest, "%s needs %s, and it must not be empty", t.Name, p.Name)
		} else if !ok {
			continue
		}
		if args[p.Name], ok = p.Kind.decode(value); !ok {
			return nil, run.Errorf(run.InvalidRequest, "%s must be %s, not %s", p.Name, p.Kind.wanted, render.Excerpt(string(value), 50))
		}
	}
	return args, nil
}

func (t Tool) requires(name string) bool {
	return slices.ContainsFunc(t.Params, func(p Param) bool { return p.Name == name && p.Required })
}

// isBlank is true of what models pass for a parameter that they mean to leave out.
func isBlank(value json.RawMessage) bool {
	var compact bytes.Buffer
	return json.Compact(&compact, value) == nil && slices.Contains([]string{`null`, `""`, `[]`}, compact.String())
}
