// Package autoteam is auto-team's policy: a DSH session scores its task, and then works solo or leads troupe's workers.
// It is the same for a plugin in the user's DSH and for a Lead that the daemon hosts.
package autoteam

import (
	"context"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/delivery"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// Options tie a Lead to its session.
type Options struct {
	Session  string
	Execute  Executor
	Conn     api.Conn
	Settings func() (config.Team, error)
	// Log logs a line for the user. It may be nil.
	Log func(kind run.EntryKind, text string)
	// Terminal is set where the user has no /goal command: the Lead stays idle until their message, which resumes any goal.
	Terminal bool
	// BeforeSolo is called before the session may change files itself. It may be nil.
	BeforeSolo func() error
	// Check is a command that every executor's work must pass.
	Check string
	// ProjectCheck is the setting `check`.
	ProjectCheck func() string
	// Decide, if set, is the user's decision, which overrides the score.
	Decide string
	// Plan is how the plan stands, if the user has asked for one.
	Plan run.Plan
}

// Lead is the policy for one session, whether or not that comes to lead a team.
type Lead struct {
	Options
	ctx       context.Context
	stop      context.CancelFunc
	following sync.WaitGroup
	director  *delivery.Session

	// mu is held across short calls to the daemon and the agent, so that each event sees what the last one did.
	mu       sync.Mutex
	opened   bool
	follows  bool
	state    api.TeamState
	settings config.Team

	reminders int
	// refused is set once a call was refused for want of a score.
	refused bool
	// emptyRound is set from the start of a goal round until its first tool call.
	emptyRound  bool
	emptyRounds int
	holding     bool
	asking      asking
	// reports are the reporter's newest, which the Lead passes on.
	reports []string

	// boardVersion is the version of the last board.
	boardVersion string
	// reporting is set while the reporter is writing, and bounds the wait for it.
	reporting *time.Timer
	batch     *time.Timer
}

// NewLead does nothing until its first event. The caller must Close it.
func NewLead(ctx context.Context, o Options) *Lead {
	if o.Log == nil {
		o.Log = func(run.EntryKind, string) {}
	}
	l := &Lead{Options: o, director: delivery.NewSession(o.Conn), settings: config.DefaultTeam()}
	l.ctx, l.stop = context.WithCancel(ctx)
	return l
}

// Close returns once the Lead makes no more use of its daemon by itself.
func (l *Lead) Close() {
	l.stop()
	l.mu.Lock()
	if l.batch != nil {
		l.batch.Stop()
	}
	l.endReport()
	l.mu.Unlock()
	l.following.Wait()
}

// Follows reports whether the Lead needs its daemon between events.
func (l *Lead) Follows() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.follows
}

// Handle answers an event. Ending ctx aborts a tool call.
func (l *Lead) Handle(ctx context.Context, e Event) (Answer, error) {
	answer, err := l.dispatch(e)
	if err == nil && e.Kind == EventCall && e.Tool != ScoreTool && !answer.IsError {
		return answerOf(l.callTool(ctx, e.Tool, e.Args)), nil
	}
	return answer, err
}

func (l *Lead) dispatch(e Event) (answer Answer, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opened = l.opened && e.Kind != EventOpen
	if err := l.open(); err != nil {
		return answer, err
	}
	switch e.Kind {
	case EventOpen, EventGoal:
	case EventAllow:
		answer.Text, err = l.allow(e)
	case EventCall:
		if e.Tool == ScoreTool {
			answer = answerOf(l.score(e.Args))
		} else if why := l.refusal(e); why != "" { // whatever the plugin has let through
			answer = answerOf(tools.Plain(tools.Bad, why))
		}
	case EventSaid:
		l.said(e.Text)
	case EventEntered:
		err = l.entered(e)
	case EventStopping:
		answer.Hold, err = l.stopping()
	case EventIdle:
		err = l.idle(e.Reason)
	case EventReport:
		answer.Text, err = l.reported(e)
	case EventReset:
		answer.Text, err = l.reset()
	default:
		err = run.Errorf(run.InvalidRequest, "auto-team has no event %.50q", e.Kind)
	}
	return answer, err
}

func answerOf(result tools.Result) Answer {
	return Answer{Message: result.Message, IsError: result.IsError}
}

// open loads the state on the first event, whichever that is: the process that had the Lead may have died.
func (l *Lead) open() (err error) {
	if l.opened || l.ctx.Err() != nil {
		return l.ctx.Err()
	}
	if l.state, err = api.GetTeamState.Call(l.ctx, l.Conn, api.None{}); err != nil {
		return err
	}
	l.state.Halted = l.state.Halted || l.Terminal && l.state.Formed
	if l.Decide != "" && l.state.Decision != l.Decide { // the user has changed their mind, which is a reset
		l.state.Decision, l.state.Goal = "", ""
	}
	if settings, err := l.Settings(); err == nil { // a score or a spawn reports what is wrong with them
		l.settings = settings
	}
	// The user may have changed their files while they read the plan.
	if l.state.Decision == Solo && l.Plan == run.PlanApproved && l.BeforeSolo != nil {
		if err := l.BeforeSolo(); err != nil {
			return err
		}
	}
	if l.state.Formed {
		if err := l.syncReceipts(); err != nil {
			return err
		}
	}
	if err = l.applyPolicy(); err == nil && l.state.Formed {
		_, err = l.command(Command{Kind: commandRelease}) // an earlier process may have held the turn
	}
	l.opened = err == nil
	return err
}

func (l *Lead) command(command Command) (SessionState, error) {
	command.Session = l.Session
	return l.Execute(l.ctx, command)
}

// update stores a change of the state, which stays as it was if that fails.
func (l *Lead) update(change func(*api.TeamState)) error {
	changed := l.state
	change(&changed)
	if changed == l.state {
		return nil
	}
	if _, err := api.SaveTeamState.Call(l.ctx, l.Conn, changed); err != nil {
		return err
	}
	l.state = changed
	return nil
}

// applyPolicy makes the session match the stored state.
func (l *Lead) applyPolicy() error {
	policy := l.sessionPolicy()
	if _, err := l.command(Command{Kind: commandApply, Policy: &policy}); err != nil {
		return err
	}
	if l.state.Formed && !l.follows && l.ctx.Err() == nil {
		l.follows = true
		l.following.Go(func() { delivery.Follow(l.ctx, l.Conn, l.onBoard) })
	}
	return nil
}

func (l *Lead) notify(text string) error {
	l.Log(run.EntryNote, text)
	_, err := l.command(Command{Kind: commandNotify, Text: text})
	return err
}

func (l *Lead) status() (api.TeamStatus, error) {
	return api.GetTeamStatus.Call(l.ctx, l.Conn, l.state.ReportedMs)
}
