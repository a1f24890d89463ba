package stagetest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

// MaxEvents is the most events that an [Input] takes for one frame.
const MaxEvents = 1 << 16

// input keeps what it was given for each frame, so that Check can give it again.
type input interface {
	attach(*pipeline.Pipeline) (post func(frame uint64) error)
}

type source struct {
	h    *Harness
	key  core.TopicKey
	name string
}

func newSource[T any](h *Harness, call string, topic []stage.Topic) source {
	h.t.Helper()
	key := keyOf[T](h, topic)
	if h.pipeline != nil {
		h.t.Fatalf("stagetest: %s[%v] was called after the first step; call it before, and keep what it returns", call, key)
	}
	return source{h, key, fmt.Sprintf("input-%d", len(h.inputs))}
}

// mustBeRead catches a wrong type or topic, which the stage would silently never see.
func (s source) mustBeRead() error {
	if reads := s.h.tested.declared.Reads; !slices.Contains(reads, s.key) {
		return fmt.Errorf("stagetest: the stage was given %v, but does not read it (it reads %v)", s.key, reads)
	}
	return nil
}

// Input feeds events to the stage, as an inbox does.
type Input[T any] struct {
	source
	batches map[uint64][]T
}

// Feed returns an input for one topic. Call it before the first step.
func Feed[T any](h *Harness, topic ...stage.Topic) *Input[T] {
	h.t.Helper()
	in := &Input[T]{newSource[T](h, "Feed", topic), map[uint64][]T{}}
	h.inputs = append(h.inputs, in)
	return in
}

// Send queues events for the next frame. What they point to must not change afterwards.
func (in *Input[T]) Send(events ...T) {
	in.h.t.Helper()
	frame := in.h.frames
	if n := len(in.batches[frame]) + len(events); n > MaxEvents {
		in.h.t.Fatalf("stagetest: frame %d was sent %d events of %v, but takes %d at most; step in between", frame, n, in.key, MaxEvents)
	}
	in.batches[frame] = append(in.batches[frame], events...)
}

func (in *Input[T]) attach(p *pipeline.Pipeline) func(uint64) error {
	inbox := pipeline.NewInbox[T](p, in.name, pipeline.Topic(in.key.Name), pipeline.Capacity(MaxEvents))
	return func(frame uint64) error {
		if _, err := inbox.PostAll(in.batches[frame]); errors.Is(err, eventbus.ErrClosed) {
			return pipeline.ErrStopped
		} else if err != nil {
			return err
		}
		return in.mustBeRead()
	}
}

// Snapshots publishes snapshots to the stage, as an earlier stage does.
type Snapshots[T any] struct {
	source
	values map[uint64]T
}

// Supply returns the publisher of one topic. Call it before the first step.
func Supply[T any](h *Harness, topic ...stage.Topic) *Snapshots[T] {
	h.t.Helper()
	s := &Snapshots[T]{newSource[T](h, "Supply", topic), map[uint64]T{}}
	h.inputs = append(h.inputs, s)
	return s
}

// Set publishes value in the next frame, and the stage's Tick sees it in that
// frame. What it points to must not change afterwards.
func (s *Snapshots[T]) Set(value T) { s.values[s.h.frames] = value }

func (s *Snapshots[T]) attach(p *pipeline.Pipeline) func(uint64) error {
	p.Add(s.name, stage.New(func(setup *stage.Setup) stage.Func {
		out := stage.Publish[T](setup, stage.Topic(s.key.Name))
		return func(f *stage.Frame) error {
			if value, ok := s.values[f.Number]; ok {
				*out.Next() = value
			}
			return nil
		}
	}), stage.Inline(), stage.Stateless())
	return func(uint64) error { return s.mustBeRead() }
}
