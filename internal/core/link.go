package core

// A stage's declarations touch only that stage, so its Init can run beside the frames.
// Link, between two frames, joins them to the world's topics.

import (
	"context"
	"runtime/pprof"
	"slices"

	"github.com/framerail/framerail/internal/untyped"
)

// Wiring is a compiled plan.
type Wiring struct {
	Stages  []*Stage // in plan order, with Index, Needs and Loop set
	Inboxes []Gatherer
	// Sees reports whether a reader must run after a writer.
	Sees func(reader, writer *Stage) bool
}

// Link makes the wiring the world's, from the given frame, which is the next. Each
// reader that stays gets what the last frame owed it, and nothing twice.
func (w *World) Link(to Wiring, frame uint64) {
	old, running := w.Stages, w.Stages != nil
	for _, s := range old {
		s.leaving = true
	}
	for _, s := range to.Stages {
		if s.leaving = false; !s.linked {
			w.attach(s, frame)
		}
	}
	for _, s := range old {
		if s.leaving {
			w.detach(s, frame)
		}
	}
	w.linkInboxes(to.Inboxes)
	w.route(to.Sees, running)

	owed := w.feeds[:w.stageFeeds]
	if w.handover.pending { // the plan has changed already since the last frame
		owed = w.handover.owed
	}
	w.Stages, w.feeds, w.timed.stages = to.Stages, nil, w.timed.stages[:0]
	w.handling, w.asyncs, w.carryOver = w.handling[:0], w.asyncs[:0], w.carryOver[:0]
	w.shown.Store(&to.Stages)
	for _, s := range to.Stages {
		w.list(s, running)
	}
	w.stageFeeds = len(w.feeds)
	for _, kind := range []Kind{NetworkInbox, InputInbox, Notices} {
		for _, stream := range w.entrances() {
			if stream.about.Kind == kind && stream.handled() {
				w.feeds = append(w.feeds, feed{streams: []*Stream{stream}})
			}
		}
	}
	if running {
		w.handover.owed, w.handover.pending = owed, true
	}
}

// handover is what differs in the first frame of a new plan.
type handover struct {
	pending bool
	readers []*Reader
	owed    []feed // of the old plan's stages
	owing   bool   // those are being handled
}

func (w *World) endHandover() {
	for _, r := range w.handover.readers {
		r.audience = r.steady
	}
	w.handover = handover{}
}

func (w *World) topic(elem *untyped.Elem, key TopicKey) *topic {
	t := w.topics[key]
	if t == nil {
		t = &topic{key: key, elem: elem}
		w.topics[key], w.topicList = t, append(w.topicList, t)
	}
	t.changed = true
	return t
}

func (w *World) attach(s *Stage, frame uint64) {
	s.linked, s.linkedIn, s.progress.Paused = true, frame, frame
	s.Fed = w.Replaying && s.Outside() && (!w.Probe.RunsFixed || s.LandAfter == 0)
	s.labels = pprof.WithLabels(context.Background(), pprof.Labels("stage", s.Name))
	s.Refresh()
	for _, r := range s.readers {
		r.topic = w.topic(r.elem, r.key)
		r.topic.readers = append(r.topic.readers, r)
	}
	for _, out := range s.writers {
		t := w.topic(out.elem(), out.out.about.Topic)
		out.out.topic, out.early.topic, t.writers = t, t, append(t.writers, out)
		w.initEvents = w.initEvents || out.unsent()
	}
	for i := range s.handlers {
		h := &s.handlers[i]
		h.topic = w.topic(h.elem, h.key)
		h.topic.handlers = append(h.topic.handlers, h)
	}
	for _, source := range s.timers {
		source.outlet().attach(w)
	}
	for _, p := range s.publishers {
		p.topic = w.snapshotsOf(p.key)
		p.topic.publisher = p
	}
	for _, v := range s.views {
		v.topic = w.snapshotsOf(v.key)
		v.topic.views = append(v.topic.views, v)
	}
	if s.Outside() {
		s.outcomes = newWriter(s, untyped.ElemOf[Outcome](), TopicKey{Type: outcomeType})
	}
	s.hasPorts = len(s.readers)+len(s.outputs)+len(s.timers) > 0
	s.timed = s.Budget > 0 || w.Trace != nil || w.Probe.Ticked != nil
	s.always = s.Every <= 1 && !s.Fed
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func (w *World) detach(s *Stage, frame uint64) {
	s.discardUndelivered(frame, "it was unloaded", true)
	s.linked = false
	for _, r := range s.readers {
		r.topic.readers, r.topic.changed = without(r.topic.readers, r), true
	}
	for _, out := range s.writers {
		if t := out.out.topic; t != nil {
			t.writers, t.changed = without(t.writers, out), true
		}
	}
	for i := range s.handlers {
		h := &s.handlers[i]
		h.topic.handlers, h.topic.changed = without(h.topic.handlers, h), true
	}
	for _, source := range s.timers {
		source.outlet().out.topic.timers--
	}
	for _, p := range s.publishers {
		if t := p.topic; t.publisher == p { // unless its successor has just arrived
			t.publisher = nil
		}
		p.withdraw()
	}
	for _, v := range s.views {
		v.topic.views = without(v.topic.views, v)
	}
}

func (w *World) linkInboxes(inboxes []Gatherer) {
	for _, in := range w.inboxes {
		if out := in.Stream(); !slices.Contains(inboxes, in) {
			out.topic.inboxes, out.topic.changed = without(out.topic.inboxes, out), true
			if in.Close(); in.Len() > 0 {
				w.Unread.Add(uint64(in.Len()))
				w.Logger.Info("posts were discarded, since their inbox was unloaded", "inbox", out.about.Owner, "events", in.Len())
			}
		}
	}
	for _, in := range inboxes {
		if out := in.Stream(); out.topic == nil {
			out.about.Topic = in.Scope().resolve(out.about.Topic)
			out.topic = w.topic(out.buffer.Elem, out.about.Topic)
			out.topic.inboxes = append(out.topic.inboxes, out)
			in.start(w.Replaying && !w.Resuming, w.Trace != nil)
		}
	}
	w.inboxes = inboxes
}

// entrances returns the streams that no stage fills, timed events apart.
func (w *World) entrances() []*Stream {
	streams := slices.Clone(w.notices)
	for _, in := range w.inboxes {
		streams = append(streams, in.Stream())
	}
	return streams
}

func (w *World) route(sees func(reader, writer *Stage) bool, running bool) {
	var scratch []byte
	w.topicList = slices.DeleteFunc(w.topicList, func(t *topic) bool {
		if t.unused() {
			delete(w.topics, t.key)
			return true
		}
		if !t.route(sees, &scratch) {
			return false
		}
		for _, r := range t.readers {
			var owed []segment
			if r.audience != nil {
				owed = r.audience.late
			}
			if r.audience = r.steady; running {
				r.audience, w.handover.readers = t.newAudience(r.steady.timing, owed), append(w.handover.readers, r)
			}
		}
		return false
	})
	w.snapshotList = slices.DeleteFunc(w.snapshotList, func(t *snapshots) bool {
		unused := t.publisher == nil && len(t.views) == 0
		if t.route(sees); unused {
			delete(w.snapshots, t.key)
		}
		return unused
	})
}

// list enters a stage in the lists that a frame walks.
func (w *World) list(s *Stage, running bool) {
	if s.HasTimers() {
		w.timed.stages = append(w.timed.stages, s)
	}
	if s.HasHandlers() {
		w.handling = append(w.handling, s)
	}
	var handled []*Writer
	for _, out := range s.writers {
		if out.out.handled() {
			handled = append(handled, out)
		}
		late := !s.Async && (out.readLate || out.out.handled())
		if late {
			w.carryOver = append(w.carryOver, out.out)
		}
		// One buffer is enough unless the last frame's events are read, as they may be in a handover.
		out.out.buffer.Single = !late && (!running || out.out.buffer.Single)
	}
	if len(handled) > 0 || s.order != nil {
		w.linkFeeds(s, handled)
	}
	if s.Async {
		w.asyncs = append(w.asyncs, s.async)
		s.async.link()
	}
}

// linkFeeds arranges for handlers to see what s emits, in the order emitted.
func (w *World) linkFeeds(s *Stage, handled []*Writer) {
	if s.Async && s.async.queue != nil && !slices.Equal(handled, s.async.handled) {
		// Its goroutine may be writing tags, so those cannot change. Handlers get one topic after another.
		for _, writer := range handled {
			w.feeds = append(w.feeds, feed{streams: []*Stream{writer.out}})
		}
		return
	}
	early, out := feed{lag: 1}, feed{lag: 1}
	for _, writer := range handled {
		early.streams, out.streams = append(early.streams, writer.early), append(out.streams, writer.out)
	}
	if len(handled) > 1 {
		s.makeOrder()
		s.order.out.buffer.Single = false
		early.order, out.order = s.order.early, s.order.out
		early.next, out.next = make([]int, len(handled)), make([]int, len(handled))
	}
	if !s.Async || s.async.queue == nil {
		for _, writer := range s.writers {
			if tag := slices.Index(handled, writer); tag >= 0 && len(handled) > 1 {
				writer.logTo(s.order, uint16(tag))
			} else {
				writer.logTo(nil, 0)
			}
		}
	}
	if s.Async {
		out.lag, s.async.handled = 0, handled
	}
	if len(handled) > 0 && s.HasHandlers() {
		w.feeds, w.carryOver = append(w.feeds, early), append(w.carryOver, early.streams...)
	}
	if len(handled) > 0 {
		w.feeds = append(w.feeds, out)
	}
}

func (s *Stage) makeOrder() {
	if s.order == nil {
		s.order = newWriter(s, orderElem, orderTopic)
	}
}

// Listen returns the streams of a topic that the pipeline itself reads, in a batch's order.
func (w *World) Listen(key TopicKey) (streams []*Stream) {
	t := w.topics[key]
	if t == nil {
		return nil
	}
	t.listened = true
	if t.timed != nil {
		streams = append(streams, t.timed)
	}
	streams = append(streams, t.inboxes...)
	for _, writer := range t.writers {
		streams = append(streams, writer.early, writer.out)
	}
	return streams
}

// NewNotices returns a stream for events that follow from the frame's inputs, and so are not recorded.
func NewNotices[T any](w *World, key TopicKey) *Stream {
	out := newStream(untyped.ElemOf[T](), key, Notices, "(pipeline)")
	out.topic = w.topic(out.buffer.Elem, key)
	out.topic.inboxes, w.notices = append(out.topic.inboxes, out), append(w.notices, out)
	return out
}
