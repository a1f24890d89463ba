package core

import (
	"reflect"
	"slices"
	"unsafe"
)

// Kind says where a Source's values come from.
type Kind uint8

// Inboxes come in the order in which a batch holds them.
const (
	Timed Kind = iota
	NetworkInbox
	InputInbox
	Notices // from the pipeline itself
	HandlerOutput
	TickOutput
	Snapshot
	Control // nothing that a stage can read
)

// About describes a Source.
type About struct {
	Kind  Kind
	Owner string // the stage or inbox; empty for Timed
	Topic TopicKey
	Type  reflect.Type // of the values: the topic's, or for a Snapshot its Stamped form
}

var (
	outcomeType = reflect.TypeFor[Outcome]()
	// LandedTopic says which ticks of an async stage have landed.
	LandedTopic = TopicKey{Type: reflect.TypeFor[uint64](), Name: "(landed)"}
	// orderTopic says which of a stage's writers got each event.
	orderTopic = TopicKey{Type: reflect.TypeFor[uint16](), Name: "(order)"}
)

// Plumbing reports whether the values are the pipeline's own, and not a user's events.
func (a About) Plumbing() bool {
	return a.Kind == Control || a.Type == outcomeType || a.Topic == orderTopic
}

// A Batcher has values, frame by frame. Snapshots are Stamped.
type Batcher interface {
	// Batch returns the values of a frame.
	Batch(frame uint64) (first unsafe.Pointer, n int)
}

// A Feeder takes values, frame by frame. A snapshot is one Stamped.
type Feeder interface {
	// Feed adds n values to a frame, for the caller to fill.
	Feed(frame uint64, n int) (first unsafe.Pointer)
}

// Source is one producer's values, for code that does not know their type. Only thread 0
// may use it, between frames: Batch for the frame that has just run, and Feed, whose values
// are zero, for the next frame of a replay.
type Source interface {
	About() About
	Batcher
	Feeder
}

// Sources returns what the stage's handlers and Tick put out.
func (s *Stage) Sources() []Source {
	var sources []Source
	if s.HasHandlers() {
		for _, w := range s.writers {
			sources = append(sources, w.early)
		}
	}
	for _, out := range s.outputs {
		sources = append(sources, out.source())
	}
	if s.async != nil && s.async.landings != nil {
		sources = append(sources, s.async.landings)
	}
	if s.StandsIn() {
		sources = append(sources, s.Proxy.words)
	}
	return sources
}

// TimedSources returns the timed events of the stages' topics, in the order of the first to time each.
func TimedSources(stages []*Stage) (sources []Source) {
	for _, s := range stages {
		if s.StandsIn() {
			sources = append(sources, s.Proxy.timed...)
		}
		for _, timed := range s.timers {
			if source := Source(timed.outlet().out); !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}
