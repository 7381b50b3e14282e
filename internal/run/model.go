package run

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxModelPart = 200
	maxModelSpec = 512
)

// efforts are the reasoning efforts that a spec can name, weakest first.
var efforts = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}

// Model is a parsed <provider>/<model>[:<effort>].
type Model struct {
	Provider string `json:"provider"`
	Name     string `json:"model"`
	Effort   string `json:"reasoningEffort,omitempty"`
}

// ModelInfo describes a model that DSH can call.
type ModelInfo struct {
	Provider      string   `json:"provider"`
	Name          string   `json:"model"`
	Efforts       []string `json:"efforts,omitempty"`
	DefaultEffort string   `json:"defaultEffort,omitempty"`
}

// ParseModel parses a model spec, or fails with InvalidModel.
func ParseModel(spec string) (Model, error) {
	if utf8.RuneCountInString(spec) > maxModelSpec {
		return Model{}, Errorf(InvalidModel, "the model spec is longer than %d characters", maxModelSpec)
	}
	invalid := func(why string) (Model, error) {
		return Model{}, Errorf(InvalidModel,
			"model %q %s; write <provider>/<model>[:<effort>], as `troupe models` lists them", spec, why)
	}
	if !utf8.ValidString(spec) || strings.ContainsFunc(spec, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		return invalid("has whitespace or a control character")
	}
	var m Model
	m.Provider, m.Name, _ = strings.Cut(spec, "/")
	if i := strings.LastIndexByte(m.Name, ':'); i >= 0 && slices.Contains(efforts, m.Name[i+1:]) {
		m.Name, m.Effort = m.Name[:i], m.Name[i+1:]
	}
	switch {
	case m.Provider == "" || m.Name == "":
		return invalid("lacks a provider or a model")
	case utf8.RuneCountInString(m.Provider) > maxModelPart || utf8.RuneCountInString(m.Name) > maxModelPart:
		return invalid("has a provider or model longer than 200 characters")
	}
	return m, nil
}

// String is the model's spec.
func (m Model) String() string {
	if m.Effort == "" {
		return m.Provider + "/" + m.Name
	}
	return m.Provider + "/" + m.Name + ":" + m.Effort
}

// NearestEffort picks the offered effort closest to want; of two as close, the stronger.
// It is empty when nothing comparable is offered.
func NearestEffort(want string, offered []string) string {
	target := slices.Index(efforts, want)
	for distance := range efforts {
		for _, i := range []int{target + distance, target - distance} {
			if i >= 0 && i < len(efforts) && slices.Contains(offered, efforts[i]) {
				return efforts[i]
			}
		}
	}
	return ""
}
