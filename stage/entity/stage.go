package entity

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/framerail/framerail/stage"
)

// Stage runs actions that arrive as events. In each frame it takes every
// [Remote], then every [Request], and emits [Response] and [Forward] events. A
// failed action never fails the frame.
//
// It declares that it mutates the World. Add stage.Mutates for anything else that handlers change.
type Stage struct {
	// Topic is the topic of all four events.
	Topic stage.Topic
	// Admit, if set, is asked about each Remote first. An error turns it
	// down, and nil leaves it to the world's grants.
	Admit func(Remote) error

	world     *World
	log       *slog.Logger
	requests  *stage.Reader[Request]
	remotes   *stage.Reader[Remote]
	responses *stage.Writer[Response]
	forwards  *stage.Writer[Forward]
	failures  int // unanswered, in this Tick
}

// NewStage returns the stage for a world.
func NewStage(w *World) *Stage { return &Stage{world: w} }

// Init declares the stage's events and state.
func (s *Stage) Init(setup *stage.Setup) error {
	if s.world == nil {
		return errors.New("entity: the stage has no world (make it with NewStage(NewWorld()))")
	}
	if s.world.servedBy != "" {
		return fmt.Errorf("entity: stage %q already runs this world's requests, and each would run twice (add only one of the two)", s.world.servedBy)
	}
	s.world.servedBy = setup.Name()
	setup.Cleanup(func() error { s.world.servedBy = ""; return nil })
	setup.Apply(stage.Mutates(s.world))
	setup.State("entities", &s.world.roster)
	setup.State("stores", &s.world.saved)
	s.log = setup.Logger()
	s.requests, s.remotes = stage.Read[Request](setup, s.Topic), stage.Read[Remote](setup, s.Topic)
	s.responses, s.forwards = stage.Write[Response](setup, s.Topic), stage.Write[Forward](setup, s.Topic)
	return nil
}

// Tick runs the frame's requests.
func (s *Stage) Tick(*stage.Frame) error {
	s.failures = 0
	s.world.seal()
	s.world.readmitStores()
	s.world.Tidy()
	for _, remote := range s.remotes.Events() {
		s.serveRemote(remote)
	}
	requests := s.requests.Events()
	for i := range requests {
		s.serveLocal(&requests[i])
	}
	if s.failures > loggedPerTick {
		s.log.Warn("more actions failed in this frame", "count", s.failures-loggedPerTick)
	}
	s.forwards.EmitAll(s.world.TakeForwards())
	return nil
}

func (s *Stage) serveLocal(r *Request) {
	if r.Where <= Local && r.Kind == Run && r.Name == "" && !r.wantsAnswer() { // the common case, kept short
		if _, _, err := s.world.dispatch(Here, r.Entity, r.Action.Name, r.Action.Params); err != nil {
			s.report(Here, err)
		}
		return
	}
	e, _ := s.world.target(*r) // before the action, which may remove it
	result, err := s.world.route(*r)
	if here, away := s.world.role.split(r.Where); here || away == 0 || err != nil {
		s.finish(Here, *r, e, result, err)
	}
}

func (s *Stage) serveRemote(r Remote) {
	if r.From.IsLocal() {
		s.report(Here, errors.New("entity: a Remote with no From was dropped (set it to the sender's identity)"))
		return
	}
	if s.Admit != nil {
		if err := s.Admit(r); err != nil {
			s.finish(r.From, r.Request, 0, Result{}, fmt.Errorf("entity: the request from %v was not admitted: %w", r.From, err))
			return
		}
	}
	var (
		result Result
		err    error
	)
	e, _ := s.world.reach(r.From, r.Request)
	if r.Kind == Run {
		result, err = s.world.run(r.From, r.Request)
	}
	s.finish(r.From, r.Request, e, result, err)
}

func (s *Stage) finish(from Origin, r Request, e ID, result Result, err error) {
	if !r.wantsAnswer() {
		if err != nil {
			s.report(from, err)
		}
		return
	}
	answer := Response{Sender: r.Sender, Tag: r.Tag, To: from, Entity: e, Handled: result.Handled, Replies: result.Replies}
	if err == nil {
		err = s.world.list(from, r, &answer)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	s.responses.Emit(answer)
}

// loggedPerTick keeps a flood of bad requests from making the frame late.
const loggedPerTick = 8

func (s *Stage) report(from Origin, err error) {
	if s.failures++; s.failures <= loggedPerTick {
		s.log.Warn("action failed", "from", from.String(), "error", err)
	}
}
