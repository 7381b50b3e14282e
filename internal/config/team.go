package config

import (
	"errors"
	"math/big"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

// Team holds auto-team's settings.
type Team struct {
	Threshold        Decimal
	ManualGoalFactor Decimal
	Weights          Weights
	ReporterName     string
	ReporterProvider string
	GoalMaxRounds    int
	EnforceNoCode    bool
	DeniedTools      []string
	// Message is logged when the plugin activates.
	Message string
	// Model is the Lead's under `troupe team`. Empty means the workers'.
	Model string
}

// Weights say how much each factor counts in a score.
type Weights struct{ Scope, Parallelism, Ambiguity, Risk, ExpectedSteps Decimal }

// List is the weights in the order of their fields.
func (w Weights) List() [5]Decimal {
	return [5]Decimal{w.Scope, w.Parallelism, w.Ambiguity, w.Risk, w.ExpectedSteps}
}

// Decimal is a number as it was written, so that no digit is lost to floating point.
type Decimal string

// Rat is the number's exact value.
func (d Decimal) Rat() *big.Rat {
	value, _ := new(big.Rat).SetString(string(d)) // decimalText has accepted it
	return value
}

// DefaultTeam is auto-team with nothing set.
func DefaultTeam() Team {
	return Team{
		Threshold: "0.55", ManualGoalFactor: "0.6", Weights: Weights{"0.3", "0.25", "0.15", "0.15", "0.15"},
		ReporterName: "reporter", ReporterProvider: "spawn", GoalMaxRounds: 256,
		EnforceNoCode: true, DeniedTools: []string{"write", "edit"}, Message: "auto-team loaded",
	}
}

// LoadTeam is Load's Team, with the DSH plugin's config laid over it.
func LoadTeam(troupeHome, projectRoot, pluginJSON string) (Team, error) {
	c, err := Load(troupeHome, projectRoot)
	if err != nil {
		return Team{}, err
	}
	return c.Team.With(pluginJSON)
}

// With lays the DSH plugin's config, which may be empty, over the settings.
func (t Team) With(pluginJSON string) (Team, error) {
	c := Config{Team: t}
	if pluginJSON != "" {
		plugin := source{path: "the config of DSH's auto-team plugin", text: `{"team": ` + pluginJSON + `}`}
		if err := plugin.apply(&c, teamKeys); err != nil {
			return Team{}, err
		}
	}
	weights := c.Team.Weights.List()
	if !slices.ContainsFunc(weights[:], func(w Decimal) bool { return w.Rat().Sign() > 0 }) {
		return Team{}, errors.New("team.weights: all five are 0; make one of them larger")
	}
	return c.Team, nil
}

func teamKey(name string, set func(*Team, value) error) key {
	return key{name: "team." + name, project: true, set: func(c *Config, v value) error { return set(&c.Team, v) }}
}

var teamKeys = table{
	teamKey("threshold", func(t *Team, v value) error { return v.fraction(&t.Threshold) }),
	teamKey("manualGoalFactor", func(t *Team, v value) error { return v.fraction(&t.ManualGoalFactor) }),
	teamKey("weights.scope", func(t *Team, v value) error { return v.weight(&t.Weights.Scope) }),
	teamKey("weights.parallelism", func(t *Team, v value) error { return v.weight(&t.Weights.Parallelism) }),
	teamKey("weights.ambiguity", func(t *Team, v value) error { return v.weight(&t.Weights.Ambiguity) }),
	teamKey("weights.risk", func(t *Team, v value) error { return v.weight(&t.Weights.Risk) }),
	teamKey("weights.expectedSteps", func(t *Team, v value) error { return v.weight(&t.Weights.ExpectedSteps) }),
	teamKey("reportingAgentName", func(t *Team, v value) error { return v.agentName(&t.ReporterName) }),
	teamKey("reportingProvider", func(t *Team, v value) error {
		return v.word(&t.ReporterProvider, "a DSH sub-agent provider, such as spawn")
	}),
	teamKey("goalMaxRounds", func(t *Team, v value) error { return v.integer(&t.GoalMaxRounds, 1) }),
	teamKey("enforceLeadNoCode", func(t *Team, v value) error { return v.either(&t.EnforceNoCode, "true", "false") }),
	teamKey("leadDeniedTools", func(t *Team, v value) error { return v.list(&t.DeniedTools, value.toolName) }),
	teamKey("message", func(t *Team, v value) (err error) {
		t.Message, err = v.text("a line of text")
		return err
	}),
	teamKey("model", func(t *Team, v value) error { return v.model(&t.Model) }),
}

var (
	// decimalText bounds the exponent, since an exact 1e999999999 would fill the memory.
	decimalText = lazy.Regexp(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	agentName   = lazy.Regexp(`^[a-z][a-z0-9-]*$`)
)

func (v value) weight(into *Decimal) error {
	return scalar(v, into, "a number, 0 or more, such as 0.25", func(text string) (Decimal, bool) {
		return Decimal(text), decimalText().MatchString(text)
	})
}

func (v value) fraction(into *Decimal) error {
	return scalar(v, into, "a number from 0 to 1, such as 0.55", func(text string) (Decimal, bool) {
		return Decimal(text), decimalText().MatchString(text) && Decimal(text).Rat().Cmp(big.NewRat(1, 1)) <= 0
	})
}

func (v value) agentName(into *string) error {
	return scalar(v, into, `small letters, digits and hyphens, a letter first, and not "lead"`, func(text string) (string, bool) {
		return text, agentName().MatchString(text) && text != "lead"
	})
}

func (v value) word(into *string, want string) error {
	return scalar(v, into, want, func(text string) (string, bool) {
		return text, text != "" && !v.isBlank() && !strings.ContainsAny(text, ", \t\n")
	})
}

func (v value) toolName() (name string, err error) {
	err = v.word(&name, "the names of tools, such as [write, edit]")
	return name, err
}
