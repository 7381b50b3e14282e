package config

import (
	"reflect"
	"strings"
	"testing"
)

const everyTeamKey = `team:
  threshold: 0.5500000000000000000001
  manualGoalFactor: 1
  weights: {scope: 1, parallelism: .5, ambiguity: 0, risk: 1e-7, expectedSteps: 010}
  reportingAgentName: herald-2
  reportingProvider: fork
  goalMaxRounds: 9
  enforceLeadNoCode: false
  leadDeniedTools: [bash]
  message: ready
  model: p/lead
`

var everyTeamValue = Team{
	Threshold: "0.5500000000000000000001", ManualGoalFactor: "1", Weights: Weights{"1", ".5", "0", "1e-7", "010"},
	ReporterName: "herald-2", ReporterProvider: "fork", GoalMaxRounds: 9, DeniedTools: []string{"bash"}, Message: "ready", Model: "p/lead",
}

func TestPluginWinsOverProjectOverUser(t *testing.T) {
	c, err := load(t, everyTeamKey, "team: {goalMaxRounds: 3, weights: {scope: 2, risk: 2}}")
	check(t, err)
	got, err := c.Team.With(`{"weights":{"risk":0.1},"leadDeniedTools":[],"message":"a \"b\": c"}`)
	want := everyTeamValue
	want.GoalMaxRounds, want.Weights.Scope, want.Weights.Risk, want.DeniedTools, want.Message = 3, "2", "0.1", nil, `a "b": c`
	if err != nil || !reflect.DeepEqual(got, want) || got.Weights.ExpectedSteps.Rat().RatString() != "10" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestInvalidTeamSettingsNameTheirKey(t *testing.T) {
	for plugin, key := range map[string]string{
		`{"threshold":1.0000000000000000001}`: "team.threshold",
		`{"threshold":"1/2"}`:                 "team.threshold",
		`{"threshold":"1e999999999"}`:         "team.threshold",
		`{"manualGoalFactor":-0.1}`:           "team.manualGoalFactor",
		`{"weights":{"risk":-1}}`:             "team.weights.risk",
		`{"weights":3}`:                       "team.weights",
		`{"reportingAgentName":"lead"}`:       "team.reportingAgentName",
		`{"reportingAgentName":"Herald"}`:     "team.reportingAgentName",
		`{"reportingProvider":""}`:            "team.reportingProvider",
		`{"goalMaxRounds":1.5}`:               "team.goalMaxRounds",
		`{"enforceLeadNoCode":"maybe"}`:       "team.enforceLeadNoCode",
		`{"leadDeniedTools":"write, edit"}`:   "team.leadDeniedTools",
		`{"treshold":1}`:                      `did you mean "team.threshold"`,
		`{"weights":{"scope":0,"parallelism":0,"ambiguity":0,"risk":0,"expectedSteps":0.0}}`: "team.weights",
	} {
		if _, err := DefaultTeam().With(plugin); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", plugin, err)
		}
	}
}
