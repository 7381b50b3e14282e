package autoteam

import (
	"encoding/json"
	"math/big"
	"strings"

	"troupe/internal/config"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// The decisions.
const (
	Team = "team"
	Solo = "solo"
)

// ScoreTool is the tool with which a session's first turn rates its task.
const ScoreTool = "auto_team_score"

const (
	lowest, highest = 1, 5
	maxObjective    = 2000
)

// Factors rate a task, in the order of config.Weights.
type Factors [5]int

var factorMeanings = [len(Factors{})][2]string{
	{"scope", "1: one spot. 5: many modules."},
	{"parallelism", "1: strictly sequential. 5: many independent parts."},
	{"ambiguity", "1: fully specified. 5: needs discovery and design."},
	{"risk", "1: trivial to undo. 5: could break much."},
	{"expected_steps", "1: a few tool calls. 5: hundreds."},
}

// decisionFor compares the weighted score with the threshold, exactly.
func decisionFor(settings config.Team, factors Factors, usersGoal bool) string {
	score, total := new(big.Rat), new(big.Rat)
	for i, decimal := range settings.Weights.List() {
		weight := decimal.Rat()
		total.Add(total, weight)
		score.Add(score, weight.Mul(weight, big.NewRat(int64(factors[i]-lowest), highest-lowest)))
	}
	threshold := settings.Threshold.Rat()
	if usersGoal {
		threshold.Mul(threshold, settings.ManualGoalFactor.Rat())
	}
	if score.Quo(score, total).Cmp(threshold) >= 0 {
		return Team
	}
	return Solo
}

func scoreSchema() Tool {
	properties := map[string]any{"objective": map[string]any{"type": "string", "description": "The user's whole task, in one sentence."}}
	var required []string
	for _, factor := range factorMeanings {
		properties[factor[0]] = map[string]any{"type": "integer", "enum": []int{1, 2, 3, 4, 5}, "description": factor[1]}
		required = append(required, factor[0])
	}
	return Tool{
		Name: ScoreTool, Description: scoreDescription,
		Parameters: map[string]any{"type": "object", "properties": properties, "required": append(required, "objective")},
	}
}

// parseScore names every fault at once, so that one more call mends them.
func parseScore(args json.RawMessage) (factors Factors, objective string, _ error) {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(args, &given) // anything but an object lacks every parameter
	var faults []string
	fault := func(name, wanted string) {
		if got := string(given[name]); got == "" {
			faults = append(faults, name+" is missing: give "+wanted)
		} else {
			faults = append(faults, name+" must be "+wanted+", not "+render.Excerpt(got, 50))
		}
	}
	for i, factor := range factorMeanings {
		var number json.Number // models often put a number in quotes
		_ = json.Unmarshal(given[factor[0]], &number)
		value, err := number.Float64()
		factors[i] = int(value)
		if err != nil || value < lowest || value > highest || float64(factors[i]) != value {
			fault(factor[0], "an integer from 1 to 5")
		}
	}
	_ = json.Unmarshal(given["objective"], &objective)
	if objective = strings.TrimSpace(objective); objective == "" || len(objective) > maxObjective {
		fault("objective", "one sentence")
	}
	if len(faults) > 0 {
		return factors, "", run.Errorf(run.InvalidRequest, "%s. Nothing was recorded; call %s again", strings.Join(faults, "; "), ScoreTool)
	}
	return factors, objective, nil
}

// scoreResult is all that a model learns of its score.
type scoreResult struct {
	Decision string `json:"decision"`
	Goal     string `json:"goal"`
	Reporter string `json:"reporter,omitempty"`
}

func (v scoreResult) result() tools.Result {
	text, _ := json.Marshal(v) // strings always encode
	return tools.Plain(tools.Good, string(text))
}
