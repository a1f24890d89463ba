// Package stagetest drives one stage on a fake clock: feed it events, step, and
// read what it emitted.
//
//	h := stagetest.New(t, pipeline.Config{}, &Combat{})
//	shots := stagetest.Feed[Shot](h)
//	shots.Send(Shot{Target: 7})
//	h.Step()
//	hits := stagetest.Emitted[Hit](h)
//	h.Check(func() stage.Stage { return &Combat{} })
//
// The stage runs in a real pipeline, so batches, timers, handlers and loops
// behave as they will in the program. Nothing waits for the wall clock.
package stagetest

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// Name is what the stage under test is added as. Its random source depends on it.
const Name = "tested"

// Harness runs one stage. Only the test's goroutine may use it. A mistake or a
// failure ends the test, unless a method returns it.
type Harness struct {
	t       testing.TB
	config  pipeline.Config
	options []stage.Option
	tested  *tested
	inputs  []input

	pipeline *pipeline.Pipeline // nil until the first step
	post     func(frame uint64) error
	frames   uint64

	emitted   map[core.TopicKey]reflect.Value // slices
	published map[core.TopicKey]reflect.Value // pointers
}

// New returns a harness for s, which is initialised at the first step and closed
// when the test ends. The config's Pace does not matter, and its Logger defaults
// to the test's output.
//
// An async stage's results land in the frame after its tick, which waits for
// them, unless the stage has a LandAfter of its own.
func New(t testing.TB, config pipeline.Config, s stage.Stage, opts ...stage.Option) *Harness {
	t.Helper()
	if s == nil {
		t.Fatal("stagetest: the stage is nil")
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	h := &Harness{t: t, config: config, options: opts, tested: &tested{Stage: s, afterInit: landOnTime}}
	t.Cleanup(func() {
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

// Step runs one frame. The first is frame 0, at time 0.
func (h *Harness) Step() {
	h.t.Helper()
	h.Steps(1)
}

// Steps runs n frames.
func (h *Harness) Steps(n int) {
	h.t.Helper()
	if err := h.TrySteps(n); err != nil {
		h.t.Fatal(err)
	}
}

// Advance runs frames until the stage has seen a Time that is d later than the
// last that it saw, or than 0. So a timer that was set for d has fired.
func (h *Harness) Advance(d time.Duration) {
	h.t.Helper()
	if d < 0 {
		h.t.Fatalf("stagetest: cannot advance by %v, since time only goes forwards", d)
	}
	h.Steps(0)
	timeOf, last := h.tested.declared.World().TimeOf, max(h.frames, 1)-1
	for start := timeOf(last); timeOf(last)-start < d; {
		last++
	}
	h.Steps(int(last + 1 - h.frames))
}

// TrySteps is Steps, but stops at an error and returns it: the mistakes of the
// stage's Init, a [*pipeline.StageError], or [pipeline.ErrStopped] if an earlier
// frame was the last.
func (h *Harness) TrySteps(n int) error {
	if n < 0 {
		return fmt.Errorf("stagetest: cannot run %d frames, since time only goes forwards", n)
	}
	if h.pipeline == nil {
		h.pipeline, h.post = h.assemble(h.config, h.tested)
	}
	if _, err := h.pipeline.Plan(); err != nil {
		return err
	}
	h.forgetEmitted()
	for range n {
		if err := h.post(h.frames); err != nil {
			return err
		}
		err := h.pipeline.Step()
		if !errors.Is(err, pipeline.ErrStopped) {
			h.collect(h.frames)
			h.frames++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Frames returns how many frames have run.
func (h *Harness) Frames() uint64 { return h.frames }

// Close closes the stage now, and returns its error. Later calls return nil.
func (h *Harness) Close() error {
	if h.pipeline == nil {
		return nil
	}
	return h.pipeline.Close()
}

// assemble puts s in a pipeline with the inputs. post must be called before each frame.
func (h *Harness) assemble(config pipeline.Config, s *tested, extra ...stage.Option) (p *pipeline.Pipeline, post func(frame uint64) error) {
	p = pipeline.New(config)
	var posts []func(uint64) error
	for _, in := range h.inputs {
		posts = append(posts, in.attach(p))
	}
	p.Add(Name, s, slices.Concat(h.options, extra)...)
	return p, func(frame uint64) error {
		for _, post := range posts {
			if err := post(frame); err != nil {
				return err
			}
		}
		return nil
	}
}

// tested wraps the stage to learn what it declares. A reader stage could not do
// this job: it cannot tell the stage's events from those fed to the same topic.
type tested struct {
	stage.Stage
	afterInit func(*stage.Setup, *core.Stage)
	declared  *core.Stage
}

func (s *tested) Init(setup *stage.Setup) error {
	s.declared = core.Declaring((*core.Setup)(setup))
	s.declared.Unwrap(s.Stage)
	err := s.Stage.Init(setup)
	s.afterInit(setup, s.declared)
	return err
}

func landOnTime(setup *stage.Setup, s *core.Stage) {
	if s.Async && s.LandAfter == 0 {
		setup.Apply(stage.LandAfter(1))
	}
}

func (s *tested) Close() error {
	if closer, ok := s.Stage.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func keyOf[T any](h *Harness, topic []stage.Topic) core.TopicKey {
	h.t.Helper()
	key := core.TopicKey{Type: reflect.TypeFor[T]()}
	if len(topic) > 1 {
		h.t.Fatalf("stagetest: %v was given the topics %q; give it one at most", key, topic)
	} else if len(topic) == 1 {
		key.Name = string(topic[0])
	}
	return key
}
