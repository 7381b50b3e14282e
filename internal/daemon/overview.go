package daemon

import "troupe/internal/crew"

// The requests of the dashboard.
const (
	Overview  Method[string, crew.Overview]           = "overview"
	AnswerFor Method[crew.SpawnRequest, crew.Started] = "answerFor"
)

func (t routeTable) addOverview() {
	on(t, Overview, (*crew.Client).Watch)
	on(t, AnswerFor, (*crew.Client).AnswerFor)
}
