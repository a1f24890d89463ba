package core

import (
	"context"
	"runtime/pprof"
	"slices"

	"github.com/framerail/framerail/internal/untyped"
)

// Link connects the stages, which come in plan order with Needs set. sees
// reports whether a reader must run after a writer.
func (w *World) Link(plan []*Stage, sees func(reader, writer *Stage) bool) {
	w.Stages, w.byName = plan, map[string]*Stage{}
	for _, t := range w.topics {
		t.route(sees)
	}
	for _, t := range w.snapshots {
		t.route(sees)
		w.settlers = append(w.settlers, t)
	}
	for _, s := range plan {
		w.byName[s.Name] = s
		w.linkStage(s)
	}
	for _, kind := range []Kind{NetworkInbox, InputInbox} {
		for _, in := range w.inboxes {
			if stream := in.Stream(); stream.About().Kind == kind && stream.handled() {
				w.feeds = append(w.feeds, feed{streams: []*Stream{stream}})
			}
		}
	}
	w.findTidiers()
	if len(w.Inboxes())+len(w.timed.sources)+len(w.asyncs) > 0 || w.Replaying {
		w.eventful.Store(true)
	}
	for _, in := range w.inboxes {
		in.start(w.Replaying, w.Trace != nil)
	}
}

func (w *World) linkStage(s *Stage) {
	s.timed = s.Budget > 0 || w.Trace != nil
	s.special = s.timed || s.Every > 1 || s.External
	s.onlyTraced = w.Trace != nil && s.Budget == 0 && s.Every <= 1 && !s.External
	s.careful, s.hasPorts = s.special, len(s.readers)+len(s.outputs) > 0
	s.off.Store(s.Disabled)
	s.labels = pprof.WithLabels(context.Background(), pprof.Labels("stage", s.Name))
	w.timed.sources = append(w.timed.sources, s.timers...)
	if s.hasHandlers {
		w.handling = append(w.handling, s)
	}
	w.initEvents = w.initEvents || slices.ContainsFunc(s.writers, (*Writer).unsent)
	w.linkFeeds(s)
	if s.Async || s.External {
		s.outcomes = newWriter(s, w.privateTopic(untyped.ElemOf[Outcome](), ""))
	}
	if s.Async {
		w.asyncs = append(w.asyncs, s.async)
		s.async.link()
	}
}

// linkFeeds arranges for handlers to see what s emits, in the order emitted.
func (w *World) linkFeeds(s *Stage) {
	var handled []*Writer
	var early, out feed
	for _, writer := range s.writers {
		if writer.out.handled() {
			handled = append(handled, writer)
			early.streams, out.streams = append(early.streams, writer.early), append(out.streams, writer.out)
		}
		if !s.Async && (writer.readLate || writer.out.handled()) {
			w.carryOver = append(w.carryOver, writer.out)
		} else {
			writer.out.buffer.Single = true
		}
	}
	if len(handled) == 0 {
		return
	}
	if len(handled) > 1 {
		s.order = newWriter(s, w.privateTopic(untyped.ElemOf[uint16](), orderTopic))
		for tag, writer := range handled {
			writer.logTo(s.order, uint16(tag))
		}
		early.order, out.order = s.order.early, s.order.out
		early.next, out.next = make([]int, len(handled)), make([]int, len(handled))
	}
	if s.hasHandlers {
		early.lag = 1
		w.feeds = append(w.feeds, early)
		w.carryOver = append(w.carryOver, early.streams...)
	}
	if !s.Async {
		out.lag = 1
	}
	w.feeds = append(w.feeds, out)
}
