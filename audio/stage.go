package audio

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/framerail/framerail/stage"
)

// A Stage is a mixer in a pipeline. It reads each [Command] type as an event, and any other type that [Map] names.
// A command applies on the sample that its frame's Time gives.
//
// It is [stage.Presentation]: when a checkpoint is restored, what is playing plays on, except for
// the loops that were started after the checkpoint's time.
//
// Within a frame it takes Listen, SetBus, StopBus, PlayMusic and Play, then the mapped events in the order of their
// rules, then SetGain, SetPitch, SetPan, Move, PauseMusic, ResumeMusic and Stop. So a sound can be started and
// changed in one frame, and everything can be stopped and something new started. A bad command fails the stage, but
// one whose position is not finite is only dropped.
type Stage struct {
	// Topic, if set before the pipeline starts, is where commands are read. Two stages can then play different things.
	Topic stage.Topic

	mixer  *Mixer
	err    error // from the config, kept for Init
	output Output
	logger *slog.Logger
	rules  []rule
	steps  []stage.Func
	// The mixer's time runs on when a checkpoint takes the frames' time elsewhere, so it is theirs plus shift.
	shift, end time.Duration
	recent     recentPlays
	loops      []loop
	given      uint64 // a digest of the commands so far
}

// A rule declares what it reads, and returns what turns one frame's events into commands.
type rule func(*stage.Setup) stage.Func

// NewStage makes a stage that plays to the output. With a nil output it mixes and discards, as a server or a test
// may want. A mistake in the config is reported with those of the pipeline's plan.
func NewStage(config Config, output Output) *Stage {
	if output == nil {
		output = discard()
	}
	s := &Stage{output: output}
	s.mixer, s.err = NewMixer(config)
	return s
}

func discard() Output { return Sink(func([]float32) error { return nil }) }

// Map adds a row to the stage's table of sounds: each event of type T gives the command that toCommand returns,
// unless it returns false. The stage that emits T need know nothing of sound. Call it before the pipeline starts.
func Map[T any, C Command](s *Stage, toCommand func(T) (C, bool), topic ...stage.Topic) {
	if s.steps != nil {
		panic("audio: Map was called after the pipeline started; fill the table first")
	}
	s.rules = append(s.rules, newRule(s, toCommand, topic...))
}

func newRule[T any, C Command](s *Stage, toCommand func(T) (C, bool), topic ...stage.Topic) rule {
	return func(setup *stage.Setup) stage.Func {
		in := stage.Read[T](setup, topic...)
		toPlay, plays := any(toCommand).(func(T) (Play, bool))
		var withdrawn *stage.Reader[T]
		if plays {
			withdrawn = stage.ReadWithdrawn[T](setup, topic...)
		}
		return func(f *stage.Frame) error {
			for i := 0; plays && i < len(withdrawn.Events()); i++ {
				play, played := toPlay(withdrawn.Events()[i])
				if stop, found := s.recent.cut(play); played && found {
					if err := s.give(f.Time+s.shift, stop); err != nil {
						return err
					}
				}
			}
			for _, event := range in.Events() {
				if command, ok := toCommand(event); ok {
					if play, is := any(&command).(*Play); is {
						*play = s.recent.name(*play)
						s.noteLoop(play, f.Time)
					}
					if err := s.give(f.Time+s.shift, command); err != nil {
						return fmt.Errorf("%T event: %w", *new(T), err)
					}
				}
			}
			return nil
		}
	}
}

func direct[C Command](s *Stage) rule {
	return newRule(s, func(c C) (C, bool) { return c, true }, s.Topic)
}

// Init declares the events and starts the output.
func (s *Stage) Init(setup *stage.Setup) error {
	if s.err != nil {
		return s.err
	}
	if s.steps != nil {
		return errors.New("audio: this stage has been used before; make another with NewStage")
	}
	for _, rules := range [][]rule{
		{direct[Listen](s), direct[SetBus](s), direct[StopBus](s), direct[PlayMusic](s), direct[Play](s)},
		s.rules,
		{direct[SetGain](s), direct[SetPitch](s), direct[SetPan](s), direct[Move](s)},
		{direct[PauseMusic](s), direct[ResumeMusic](s), direct[Stop](s)},
	} {
		for _, declare := range rules {
			s.steps = append(s.steps, declare(setup))
		}
	}
	if setup.Apply(stage.Presentation()); setup.Debugging() {
		s.output = discard()
	}
	s.logger = setup.Logger()
	// The commands decide the sound and, unlike the samples, do not depend on the output or its timing.
	setup.Hash("commands", &s.given)
	if err := s.output.Start(s.mixer); err != nil {
		return err
	}
	setup.Cleanup(func() error {
		err := s.output.Close()
		// Tick has already reported whatever else Close could.
		_ = s.mixer.Close()
		return err
	})
	return nil
}

// Tick gives the frame's commands to the mixer, and lets the output run to the end of the frame.
func (s *Stage) Tick(f *stage.Frame) error {
	if f.Jumped() || f.Time+2*f.Delta+s.shift <= s.end { // a guest may end on an earlier frame than it has shown
		s.shift = s.end - f.Time
	}
	s.end = f.Time + f.Delta + s.shift
	if f.Jumped() {
		if err := s.endLoopsFrom(f.Time); err != nil {
			return err
		}
	}
	for _, step := range s.steps {
		if err := step(f); err != nil {
			return err
		}
	}
	// Time plus Delta can be a nanosecond past the next frame's Time, and must not round to a later sample.
	quarterSample := time.Second / time.Duration(4*s.mixer.Rate())
	if err := s.output.Advance(s.end - quarterSample); err != nil {
		return err
	}
	return s.mixer.Err()
}

// outputPatience is how long a full queue may stay full before the output is taken to have stopped.
const outputPatience = 5 * time.Second

// give loses no command: if the queue is full, it has the output take some.
func (s *Stage) give(t time.Duration, command Command) error {
	if o, err := flatten(command); err == nil {
		s.given = o.digest(s.given)
	}
	err := s.mixer.DoAt(t, command)
	if errors.Is(err, errNowhere) {
		if s.mixer.engine.stats.rejected.Inc() == 1 {
			s.logger.Warn("dropping a sound command; Stats.Rejected counts any more", "reason", err)
		}
		return nil
	}
	for waited := time.Duration(0); errors.Is(err, ErrFull); waited += time.Millisecond {
		if waited > outputPatience {
			return fmt.Errorf("audio: the output has taken no commands for %v; check the sound device", outputPatience)
		}
		if err := s.output.Advance(t); err != nil {
			return err
		}
		if err = s.mixer.DoAt(t, command); err != nil {
			time.Sleep(time.Millisecond)
		}
	}
	return err
}

// Stats may be called from any goroutine.
func (s *Stage) Stats() Stats {
	if s.mixer == nil {
		return Stats{}
	}
	return s.mixer.Stats()
}
