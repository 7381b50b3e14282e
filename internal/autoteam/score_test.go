package autoteam

import (
	"strings"
	"testing"

	"troupe/internal/config"
)

func everyScore(visit func(Factors)) {
	for n := range 3125 {
		visit(Factors{n%5 + 1, n/5%5 + 1, n/25%5 + 1, n/125%5 + 1, n/625 + 1})
	}
}

// The reference is in whole numbers: with weights and thresholds in hundredths, nothing is ever divided.
func TestEveryScoreAgainstWholeNumbers(t *testing.T) {
	for _, c := range []struct {
		plugin             string
		weights            [5]int
		threshold, factor  int
		teams, teamsOnGoal int
	}{
		{``, [5]int{30, 25, 15, 15, 15}, 55, 60, 1268, 2623},
		{`{"threshold":0}`, [5]int{30, 25, 15, 15, 15}, 0, 60, 3125, 3125},
		{`{"threshold":1,"manualGoalFactor":1}`, [5]int{30, 25, 15, 15, 15}, 100, 100, 1, 1},
		{`{"threshold":0.7,"manualGoalFactor":0.1,"weights":{"scope":0.1,"parallelism":0.2,"ambiguity":0,"risk":7e-1}}`,
			[5]int{10, 20, 0, 70, 15}, 70, 10, -1, -1},
	} {
		settings, err := config.DefaultTeam().With(c.plugin)
		if err != nil {
			t.Fatal(err)
		}
		for usersGoal, wantTeams := range map[bool]int{false: c.teams, true: c.teamsOnGoal} {
			teams, factor := 0, map[bool]int{false: 100, true: c.factor}[usersGoal]
			everyScore(func(f Factors) {
				points, total := 0, 0
				for i, weight := range c.weights {
					points, total = points+weight*(f[i]-1), total+weight
				}
				want := Solo
				if points*100*100 >= c.threshold*factor*4*total {
					want, teams = Team, teams+1
				}
				if got := decisionFor(settings, f, usersGoal); got != want {
					t.Fatalf("%s, %v, goal %t: %s, want %s", c.plugin, f, usersGoal, got, want)
				}
			})
			if wantTeams >= 0 && teams != wantTeams {
				t.Errorf("%s, goal %t: %d are team, want %d", c.plugin, usersGoal, teams, wantTeams)
			}
		}
	}
}

func TestADigitPastFloatingPointBreaksATie(t *testing.T) {
	settings := config.DefaultTeam()
	for _, tie := range []Factors{{4, 2, 4, 3, 3}, {5, 5, 1, 1, 1}} {
		for threshold, want := range map[config.Decimal]string{"0.55": Team, "0.550000000000000000001": Solo} {
			if settings.Threshold = threshold; decisionFor(settings, tie, false) != want {
				t.Errorf("%v at %s is not %s", tie, threshold, want)
			}
		}
	}
}

func TestArguments(t *testing.T) {
	factors, objective, err := parseScore([]byte(`{"scope":1,"parallelism":"2","ambiguity":3.0,"risk":4,"expected_steps":5,"objective":" x "}`))
	if err != nil || factors != (Factors{1, 2, 3, 4, 5}) || objective != "x" {
		t.Errorf("%v, %q, %v", factors, objective, err)
	}
	for _, args := range []string{`{"scope":0,"parallelism":6,"ambiguity":2.5,"risk":null,"expected_steps":1e999,"objective":" "}`, `[]`, ``} {
		_, _, err := parseScore([]byte(args))
		for _, name := range []string{"scope", "parallelism", "ambiguity", "risk", "expected_steps", "objective"} {
			if err == nil || !strings.Contains(err.Error(), name+" ") {
				t.Errorf("%s: %s is not named in: %v", args, name, err)
			}
		}
	}
}
