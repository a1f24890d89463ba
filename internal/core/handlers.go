package core

import (
	"unsafe"

	"github.com/framerail/framerail/internal/pool"
	"github.com/framerail/framerail/internal/untyped"
)

type handler struct {
	stage *Stage
	call  func(f *Frame, event unsafe.Pointer) error
	key   TopicKey
	elem  *untyped.Elem
	topic *topic
	muted bool // its ledger has this frame's events
}

// On declares a fast path.
func (s *Stage) On(elem *untyped.Elem, name string, call func(f *Frame, event unsafe.Pointer) error) {
	key := s.keyOf(elem.Type, name)
	s.handlers, s.Reads = append(s.handlers, handler{stage: s, call: call, key: key, elem: elem}), append(s.Reads, key)
}

// feed is one producer's part of what the handlers see in a frame.
type feed struct {
	streams []*Stream
	lag     uint64
	order   *Stream // with several streams: which of them got each event
	next    []int   // by stream
}

func (f *feed) run(frame uint64) {
	frame -= f.lag
	if f.order == nil {
		if n := f.streams[0].Len(frame); n > 0 {
			f.streams[0].handle(frame, 0, n)
		}
		return
	}
	clear(f.next)
	for tags := EventsIn[uint16](f.order, frame); len(tags) > 0; {
		tag, n := tags[0], 1
		for n < len(tags) && tags[n] == tag {
			n++
		}
		f.streams[tag].handle(frame, f.next[tag], f.next[tag]+n)
		f.next[tag] += n
		tags = tags[n:]
	}
}

// Misordered returns an outside stage whose fed events do not match their fed
// order, as when a replay has other handlers than the recording had, or nil.
func (w *World) Misordered(frame uint64) *Stage {
	for i := range w.feeds {
		f := &w.feeds[i]
		if f.order == nil {
			continue
		}
		if s := f.order.Stage; s.Fed && !f.ordered(frame) {
			return s
		}
	}
	return nil
}

func (f *feed) ordered(frame uint64) bool {
	clear(f.next)
	for _, tag := range EventsIn[uint16](f.order, frame) {
		if int(tag) >= len(f.next) {
			return false
		}
		f.next[tag]++
	}
	for tag, stream := range f.streams {
		if f.next[tag] != stream.Len(frame) {
			return false
		}
	}
	return true
}

// RunHandlers gives the gathered events to the fast paths.
func (w *World) RunHandlers(t *pool.Thread) {
	if len(w.handling) > 0 {
		w.runHandlers(t)
	}
}

func (w *World) runHandlers(t *pool.Thread) {
	for _, s := range w.handling {
		if s.absent() {
			continue
		}
		s.thread = t
		s.frame.Number, s.frame.Time, s.frame.Delta = w.Number, w.Time, w.delta
		for _, out := range s.writers {
			out.begin(out.early, w.Number)
		}
		s.markTimers()
	}
	w.net.handleLate()
	for _, run := range w.timed.runs {
		run.stream.handle(w.Number, run.lo, run.hi)
	}
	feeds := w.feeds
	if h := &w.handover; h.pending {
		h.owing = true
		for i := range h.owed {
			h.owed[i].run(w.Number)
		}
		h.owing, feeds = false, feeds[w.stageFeeds:]
	}
	for i := range feeds {
		feeds[i].run(w.Number)
	}
	w.handleFor(nil)
	for _, s := range w.handling {
		if s.absent() {
			continue
		}
		for _, out := range s.writers {
			out.end(out.early, w.Number, s.failure == nil)
		}
		if s.failure != nil {
			s.undo()
		}
	}
}

// handleFor notes whose handlers run from now on, or with nil that none do.
func (w *World) handleFor(s *Stage) {
	if last := w.inHandler.Swap(s); last != nil && w.Probe.Handled != nil {
		w.Probe.Handled(last)
	} else if last != nil && w.Probe.Ticked != nil {
		w.Probe.Ticked(last)
	}
	w.Trace.handleFor(s)
}

// place is how far a batch has got, so that it can go on after a handler panics.
type place struct{ event, handler int }

func (t *topic) handle(events untyped.Slice) {
	for _, h := range t.handlers {
		if read := h.stage.world.Probe.Read; read != nil && !h.stage.off.Load() {
			read(h.stage, h.key, events, true)
		}
	}
	for at := (place{}); at.event < events.Len; {
		t.handleFrom(&at, events)
	}
}

func (t *topic) handleFrom(at *place, events untyped.Slice) {
	defer func() {
		if at.event < events.Len {
			s := t.handlers[at.handler].stage
			s.fail(s.faultFromCrash(recover()))
			at.handler++
		}
	}()
	for ; at.event < events.Len; at.event, at.handler = at.event+1, 0 {
		for ; at.handler < len(t.handlers); at.handler++ {
			h := t.handlers[at.handler]
			s := h.stage
			if h.muted || s.absent() {
				continue
			} else if s.world.handover.owing && s.linkedIn == s.world.Number {
				continue // the event is from before its time
			}
			if s.failure != nil {
				s.discard(1, "it has failed in this frame", false)
				continue
			} else if s.off.Load() {
				s.discard(1, "it is disabled", true)
				continue
			}
			if s.world.inHandler.Load() != s {
				s.world.handleFor(s)
			}
			if err := h.call(&s.frame, t.elem.At(events, at.event)); err != nil {
				s.fail(s.faultFrom(err))
			}
		}
	}
}
