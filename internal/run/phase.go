package run

import "fmt"

// Phase is the step that a run has reached. It is stored, and changes only as Next allows.
type Phase string

// The phases. A run in one of the last four has ended.
const (
	PhaseNew       Phase = ""          // not yet admitted
	PhaseBlocked   Phase = "blocked"   // waits for the runs in After
	PhaseQueued    Phase = "queued"    // waits for a slot
	PhasePreparing Phase = "preparing" // its files are being made ready
	PhaseWorking   Phase = "working"   // its session is open
	PhaseMerging   Phase = "merging"   // in the merge queue, as a landing or a drop is throughout
	PhaseRequeued  Phase = "requeued"  // was sent back to its worker, or on to another, and waits for a slot
	PhaseNeedInput       = Phase(NeedInput)
	PhaseCompleted       = Phase(Completed)
	PhaseFailed          = Phase(Failed)
	PhaseKilled          = Phase(Killed)
)

// Event is what moves a run to another phase.
type Event string

// The events.
const (
	EventBlock    Event = "block"     // a dependency is unfinished
	EventEnqueue  Event = "enqueue"   // none is
	EventSchedule Event = "schedule"  // it has a slot, or needs none
	EventStart    Event = "start"     // its files are ready
	EventSubmit   Event = "submit"    // there is something to merge, land or drop
	EventSendBack Event = "send-back" // the worker has a repair or a new message to see to, or another takes over or reviews
	EventRestart  Event = "restart"   // a new attempt begins
	EventAsk      Event = "ask"
	EventComplete Event = "complete"
	EventFail     Event = "fail"
	EventKill     Event = "kill"
)

var transitions = map[Phase]map[Event]Phase{
	PhaseNew:       {EventBlock: PhaseBlocked, EventEnqueue: PhaseQueued, EventSchedule: PhasePreparing, EventSubmit: PhaseMerging},
	PhaseBlocked:   {EventEnqueue: PhaseQueued, EventRestart: PhaseBlocked},
	PhaseQueued:    {EventSchedule: PhasePreparing, EventRestart: PhaseQueued},
	PhasePreparing: {EventBlock: PhaseBlocked, EventStart: PhaseWorking, EventRestart: PhaseQueued},
	PhaseWorking:   {EventSubmit: PhaseMerging, EventSendBack: PhaseRequeued, EventAsk: PhaseNeedInput, EventComplete: PhaseCompleted, EventRestart: PhaseQueued},
	PhaseMerging:   {EventSendBack: PhaseRequeued, EventAsk: PhaseNeedInput, EventComplete: PhaseCompleted, EventRestart: PhaseMerging},
	PhaseRequeued:  {EventSchedule: PhaseWorking, EventRestart: PhaseQueued},
	PhaseNeedInput: {EventKill: PhaseKilled}, // the question is withdrawn
}

// Next is the phase that an event leads to. Besides what the table has, any live run can fail or be killed.
func Next(from Phase, event Event) (Phase, error) {
	live := from != PhaseNew && !from.State().Ended()
	switch to, allowed := transitions[from][event]; {
	case allowed:
		return to, nil
	case live && event == EventFail:
		return PhaseFailed, nil
	case live && event == EventKill:
		return PhaseKilled, nil
	}
	return from, fmt.Errorf("a run in phase %q cannot %s", from, event)
}

// State is what users and models are shown of a run's phase.
type State string

// The states. A live run is Interrupted, whatever its phase, from the end of one attempt until the next begins.
const (
	Queued      State = "queued"
	Running     State = "running"
	Merging     State = "merging"
	Interrupted State = "interrupted"
	NeedInput   State = "need_input"
	Completed   State = "completed"
	Failed      State = "error"
	Killed      State = "killed"
)

// State is the state of a run in this phase that is not interrupted.
func (p Phase) State() State {
	switch p {
	case PhaseBlocked, PhaseQueued:
		return Queued
	case PhasePreparing, PhaseWorking:
		return Running
	case PhaseMerging, PhaseRequeued:
		return Merging
	default:
		return State(p)
	}
}

// Ended reports whether a run in this state has its envelope.
func (s State) Ended() bool {
	return s == NeedInput || s == Completed || s == Failed || s == Killed
}

// Event is the event that ends a run with this envelope.
func (e Envelope) Event() Event {
	return map[State]Event{NeedInput: EventAsk, Completed: EventComplete, Failed: EventFail, Killed: EventKill}[e.State()]
}
