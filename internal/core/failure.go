package core

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/framerail/framerail/internal/untyped"
)

// Fault is a stage's error or panic. World.Report turns it into a pipeline.StageError.
type Fault struct {
	Stage  string
	Frame  uint64
	Err    error
	Stack  []byte // set after a panic or a runtime.Goexit
	During string // "Init" or "Close"; empty in a frame
}

// Join is errors.Join, except that a single error stays as it is.
func Join(errs ...error) error {
	var only error
	for _, err := range errs {
		if err != nil && only != nil {
			return errors.Join(errs...)
		} else if err != nil {
			only = err
		}
	}
	return only
}

var errGoexit = errors.New("it called runtime.Goexit, as t.Fatal does")

// crash is a panic or a Goexit, with the stack on which it happened.
type crash struct {
	err   error
	stack []byte
}

// newCrash describes what recover returned in a function that did not return.
// It must be called while that function's stack is still there.
func newCrash(recovered any) *crash {
	switch cause := recovered.(type) {
	case *crash:
		return cause // from a chunk, perhaps on another thread
	case nil:
		return &crash{errGoexit, debug.Stack()}
	case error:
		return &crash{fmt.Errorf("panic: %w", cause), debug.Stack()}
	default:
		return &crash{fmt.Errorf("panic: %v", cause), debug.Stack()}
	}
}

func (s *Stage) faultFrom(err error) *Fault {
	if err == nil {
		return nil
	}
	return &Fault{Stage: s.Name, Frame: s.frame.Number, Err: err}
}

func (s *Stage) faultFromCrash(recovered any) *Fault {
	c := newCrash(recovered)
	return &Fault{Stage: s.Name, Frame: s.frame.Number, Err: c.err, Stack: c.stack}
}

// guard runs a stage's code outside a synchronous Tick. The failure goes through a
// pointer because after a Goexit nothing returns.
func (s *Stage) guard(during string, failure **Fault, code func() error) {
	returned := false
	defer func() {
		if !returned {
			*failure = s.faultFromCrash(recover())
		}
		if *failure != nil {
			(*failure).During = during
		}
	}()
	*failure = s.faultFrom(code())
	returned = true
}

// fail marks the stage as failed in the current frame. The first failure stands.
func (s *Stage) fail(err *Fault) {
	if s.failure == nil {
		s.failure = err
	}
	s.blockedIn = s.world.Number + 1
	s.world.anyFailed.Store(true)
}

// blocked reports whether the stage, or one that it runs after, has failed in this frame.
func (s *Stage) blocked() bool {
	w := s.world
	if s.Sends {
		return false
	}
	for _, before := range s.Needs {
		if before.blockedIn == w.Number+1 {
			s.blockedIn = w.Number + 1
		}
	}
	return s.blockedIn == w.Number+1 || w.inlineBlocked
}

// judgeFailures applies each failed stage's policy.
func (w *World) judgeFailures() (fatal []error) {
	w.anyFailed.Store(false)
	w.inlineBlocked = false
	for _, s := range w.Stages {
		if s.failure != nil && s.guessing() { // if it is real, the confirmed frame will have it too
			if s.failure = nil; s.OnFailure == DisableStage {
				s.SetEnabled(false)
			}
		}
		if s.failure != nil && s.OnFailure == StopPipeline {
			fatal = append(fatal, w.Report(s.failure))
		}
		s.judgeFailure()
	}
	return fatal
}

// FatalMessage is logged for a failure that Run or Step also returns.
const FatalMessage = "stage failed, and the pipeline stops"

// judgeFailure counts, logs and forgets the stage's failure, if it has one.
func (s *Stage) judgeFailure() {
	err := s.failure
	if err == nil {
		return
	}
	s.failure = nil
	count := s.Counts.Failures.Inc()
	message := "stage failed, and its frame was skipped"
	switch s.OnFailure {
	case StopPipeline:
		message = FatalMessage
	case DisableStage:
		message = "stage failed, and was disabled"
		s.SetEnabled(false)
	}
	if worthLogging(count) || s.OnFailure != SkipFrame {
		attrs := []any{"frame", err.Frame, "failures", count, "error", err.Err}
		if err.Stack != nil {
			attrs = append(attrs, "stack", string(err.Stack))
		}
		s.Logger().Error(message, attrs...)
	}
}

// worthLogging thins out a report that could come every frame: the first ten,
// then each power of two.
func worthLogging(count uint64) bool { return count <= 10 || count&(count-1) == 0 }

// Interrupted returns the failures of a frame that could not be finished.
func (w *World) Interrupted() []error { return w.judgeFailures() }

// Outcome is how a Tick outside the frame ended, if not quietly. It travels as
// an event, so that it lands and is recorded with the rest of the Tick's output.
type Outcome struct {
	Frame   uint64
	Stop    bool
	Failed  bool
	Message string
	failure *Fault `framerail:"-"` // nil in a replay
}

func (s *Stage) outcome(failure *Fault) Outcome {
	outcome := Outcome{Frame: s.frame.Number, Stop: s.stopAsked.Load() && failure == nil, failure: failure}
	if failure != nil {
		outcome.Failed, outcome.Message = true, failure.Err.Error()
	}
	return outcome
}

func (s *Stage) emitOutcome(failure *Fault) {
	if outcome := s.outcome(failure); outcome.Stop || outcome.Failed {
		outcomes := untyped.As[Outcome](&s.outcomes.Events.Slice)
		*outcomes = append(*outcomes, outcome)
	}
}

func (s *Stage) applyOutcomes(frame uint64) {
	for _, outcome := range EventsIn[Outcome](s.outcomes.out, frame) {
		if outcome.Stop {
			s.world.Stopping.Store(true)
		}
		if outcome.Failed && s.OnFailure != StopPipeline {
			s.judgeFailure() // of an earlier Tick that lands with this one
		}
		if outcome.failure != nil {
			s.fail(outcome.failure)
		} else if outcome.Failed {
			s.fail(&Fault{Stage: s.Name, Frame: outcome.Frame, Err: errors.New(outcome.Message)})
		}
	}
}
