package core

import (
	"reflect"
	"unsafe"
)

// Kind says where a Source's values come from.
type Kind uint8

// Inboxes come in the order in which a batch holds them.
const (
	Timed Kind = iota
	NetworkInbox
	InputInbox
	HandlerOutput
	TickOutput
	Snapshot
)

// About describes a Source.
type About struct {
	Kind  Kind
	Owner string // the stage or inbox; empty for Timed
	Topic TopicKey
	Type  reflect.Type // of the values: the topic's, or for a Snapshot its Stamped form
}

// Plumbing reports whether the values are the pipeline's own, and not a user's events.
func (a About) Plumbing() bool {
	return a.Type == reflect.TypeFor[Outcome]() || a.Type == reflect.TypeFor[Switch]() || a.Topic == TopicKey{reflect.TypeFor[uint16](), orderTopic}
}

// Source is one producer's values, frame by frame, for code that does not know
// their type. Only thread 0 may use it, between frames.
type Source interface {
	About() About
	// Batch returns the values of the frame that has just run.
	Batch(frame uint64) (first unsafe.Pointer, n int)
	// Feed adds n zero values to the frame that is about to run, for the caller
	// to fill. It is for outside sources in a replay. A Snapshot takes one.
	Feed(frame uint64, n int) (first unsafe.Pointer)
}

// Outside returns the sources of all that can differ between two runs: inboxes,
// then the output of async and External stages in plan order.
func (w *World) Outside() []Source {
	var sources []Source
	for _, in := range w.inboxes {
		sources = append(sources, in.Stream())
	}
	for _, s := range w.Stages {
		if s.Async || s.External {
			sources = append(sources, s.Sources()...)
		}
	}
	return sources
}

// Sources returns what the stage's handlers and Tick put out.
func (s *Stage) Sources() []Source {
	var sources []Source
	if s.hasHandlers {
		for _, w := range s.writers {
			sources = append(sources, w.early)
		}
	}
	for _, out := range s.outputs {
		sources = append(sources, out.source())
	}
	return sources
}

// TimedSources returns the timed events of each topic, in plan order of the first stage to time it.
func (w *World) TimedSources() []Source {
	var sources []Source
	seen := map[Source]bool{}
	for _, timed := range w.timed.sources {
		if source := timed.outlet().out; !seen[source] {
			seen[source] = true
			sources = append(sources, source)
		}
	}
	return sources
}
