package core

import (
	"context"
	"log/slog"
	"slices"
)

// discard counts events that the stage will never get. It logs the first, and
// then each time that their number has grown tenfold. A phase that is not running is owed none.
func (s *Stage) discard(events int, why string, asked bool) {
	if events == 0 || asked && s.idle.Load() || s.Presentation && s.async == nil && s.world.hidden || s.guessing() {
		return
	}
	total := s.Counts.DroppedEvents.Add(uint64(events))
	if total < 10*s.discardLog.Load() {
		return
	}
	s.discardLog.Store(total)
	s.logDiscard("events were discarded", events, why, asked)
}

// logDiscard warns, unless the program asked for the loss.
func (s *Stage) logDiscard(message string, events int, why string, asked bool) {
	level := slog.LevelWarn
	if s.Presentation || s.leaving { // an unloaded group nearly always has some on their way
		level = slog.LevelDebug
	} else if asked {
		level = slog.LevelInfo
	}
	if s.world.Logger.Enabled(context.Background(), level) {
		s.Logger().Log(context.Background(), level, message, "events", events, "total", s.Counts.DroppedEvents.Load(), "why", why)
	}
}

// miss empties the stage's readers, and returns how many events they had for the frame.
func (s *Stage) miss(frame uint64) (events int) {
	for _, in := range s.readers {
		events += in.own.count()
		in.own.empty()
		for _, part := range in.audience.segments {
			events += part.events(frame).Len
		}
	}
	return events
}

// undelivered is miss for a frame that the stage will not be part of.
func (s *Stage) undelivered(frame uint64) int {
	events := s.miss(frame)
	if s.async != nil {
		events += s.async.filling.events()
	}
	for _, h := range s.handlers {
		for _, f := range s.world.feeds {
			for _, stream := range f.streams {
				if stream.topic == h.topic {
					events += stream.Len(frame - f.lag)
				}
			}
		}
	}
	return events
}

func (s *Stage) discardUndelivered(frame uint64, why string, asked bool) {
	if events := s.undelivered(frame); events > 0 && !s.idle.Load() {
		s.Counts.DroppedEvents.Add(uint64(events))
		s.logDiscard("events were not delivered", events, why, asked)
	}
}

// DiscardPending counts and logs the events that the given frame, which will never
// run, would have delivered. It follows CloseInboxes, and the Drain of every stage.
func (w *World) DiscardPending(frame uint64) {
	for _, in := range w.inboxes {
		w.gatherInbox(in, frame)
	}
	for _, a := range w.asyncs {
		a.landAll(frame)
	}
	for _, s := range w.Stages {
		if !s.declared || !s.awaitsOnlyStages(frame) {
			s.discardUndelivered(frame, "the run ended; end it with Drain to deliver them first", true)
		}
	}
}

// awaitsOnlyStages reports whether all the events on their way to the stage are from the Ticks of others. For
// a stage that declares its state, those are state as well: a checkpoint has them, and a world in motion always has some.
func (s *Stage) awaitsOnlyStages(frame uint64) bool {
	for _, in := range s.readers {
		if in.own.count() > 0 || slices.ContainsFunc(in.audience.segments, func(part segment) bool {
			return part.stream.about.Kind != TickOutput && part.events(frame).Len > 0
		}) {
			return false
		}
	}
	return s.async == nil && len(s.handlers) == 0
}

// gatherInbox also counts the posts that nothing reads.
func (w *World) gatherInbox(in Gatherer, frame uint64) {
	in.gather(frame)
	if g, isGate := in.(*gate); isGate && g.optional {
		return
	}
	if out := in.Stream(); !out.topic.read() {
		if n := uint64(out.Len(frame)); n > 0 {
			if total := w.Unread.Add(n); total >= 10*w.unreadLog {
				w.unreadLog = total
				w.Logger.Warn("posts were discarded, since nothing reads their topic", "inbox", out.about.Owner, "topic", out.about.Topic, "total", total)
			}
		}
	}
}
