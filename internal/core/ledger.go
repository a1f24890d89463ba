package core

import (
	"reflect"
	"slices"

	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/internal/untyped"
)

// A ledger holds what the simulation gave one reader or handler of a Presentation stage in
// each frame that may run again. When one does, only the difference is passed on.
type ledger struct {
	topic     *topic
	reader    *Reader  // or
	handler   *handler // with
	alone     topic    // a topic that only it handles
	withdrawn *Reader  // nil unless the stage asks

	local *audience // the reader's, without the simulation's events
	full  *audience // what the reader has, or the handler would have, in this frame

	shown     []shownEvents // by frame, in a ring
	late, now untyped.Reused
	vanished  untyped.Reused

	keyed  bool
	layout *state.Type
	unseen map[uint64]int
	keys   []uint64
}

type shownEvents struct {
	stamp  uint64 // the frame, plus one
	events untyped.Reused
}

// matchKeyed is an event that is still the same when its other fields differ.
type matchKeyed interface{ MatchKey() uint64 }

// ReadWithdrawn declares a reader for the events that the stage was given on a topic, and that did not happen after all.
func (s *Stage) ReadWithdrawn(elem *untyped.Elem, name string) *Reader {
	r := s.Read(elem, name)
	r.withdraws, r.Kept, s.Reads = r.key, true, s.Reads[:len(s.Reads)-1]
	r.key.Name += " (withdrawn)"
	return r
}

func (n *Net) listLedgers() {
	old := n.ledgers
	n.ledgers = nil
	add := func(s *Stage, t *topic, r *Reader, h *handler, parts []segment) {
		localParts := slices.DeleteFunc(slices.Clone(parts), func(part segment) bool { return !part.stream.local })
		i := slices.IndexFunc(old, func(l *ledger) bool { return l.reader == r && l.handler == h })
		if i < 0 && len(localParts) == len(parts) {
			return
		}
		l := &ledger{topic: t, reader: r, handler: h, layout: state.TypeOf(t.elem.Type), unseen: map[uint64]int{}}
		if i >= 0 {
			l = old[i]
		}
		l.keyed = reflect.PointerTo(t.elem.Type).Implements(reflect.TypeFor[matchKeyed]())
		l.local, l.full = &audience{segments: localParts, elem: t.elem}, &audience{segments: parts, elem: t.elem}
		l.alone = topic{elem: t.elem, handlers: []*handler{h}}
		first := !slices.ContainsFunc(n.ledgers, func(other *ledger) bool {
			return other.topic == t && other.withdrawn != nil && other.withdrawn.stage == s
		})
		if i := slices.IndexFunc(s.readers, func(r *Reader) bool { return r.withdraws == t.key }); i >= 0 && first && (r == nil || !r.Confirmed) {
			l.withdrawn = s.readers[i]
		}
		n.ledgers = append(n.ledgers, l)
	}
	for _, s := range n.presenting {
		for _, r := range s.readers {
			add(s, r.topic, r, nil, r.steady.segments)
		}
		for i := range s.handlers {
			h := &s.handlers[i]
			add(s, h.topic, nil, h, n.world.handledParts(h.topic))
		}
	}
}

// handledParts lists what a topic's handlers get in a frame.
func (w *World) handledParts(t *topic) (parts []segment) {
	if t.timed != nil {
		parts = append(parts, segment{t.timed, 0})
	}
	for _, f := range w.feeds {
		for _, stream := range f.streams {
			if stream.topic == t {
				parts = append(parts, segment{stream, f.lag})
			}
		}
	}
	return parts
}

// direct reports whether the frame's events reach the stage in the usual way.
func (l *ledger) direct(n *Net) bool {
	if l.reader != nil && l.reader.Confirmed {
		return !n.Hidden && !n.Guessed
	}
	return !n.Hidden && !n.Again
}

func (l *ledger) begin(n *Net) {
	if r := l.reader; r == nil {
		l.handler.muted = !l.direct(n)
	} else if l.full = r.audience; !l.direct(n) {
		r.audience = l.local
	}
	if !n.Hidden {
		l.reader.hold(&l.late)
		l.withdrawn.hold(&l.vanished)
	}
}

// hold moves events to the next Tick of the reader, which may be nil.
func (r *Reader) hold(events *untyped.Reused) {
	if r == nil || events.Len == 0 {
		return
	}
	if a := r.stage.async; a == nil {
		r.own.push(events.Slice)
	} else {
		if a.filling == nil {
			a.filling = a.takeJob()
		}
		a.filling.batches[slices.Index(r.stage.readers, r)].push(events.Slice)
	}
	events.Empty(r.elem)
}

// handleLate comes before the frame's other events go to handlers.
func (n *Net) handleLate() {
	for i := 0; n != nil && !n.Hidden && i < len(n.ledgers); i++ {
		if l := n.ledgers[i]; l.handler != nil && l.late.Len > 0 {
			l.handler.muted = false
			l.alone.handle(l.late.Slice)
			l.handler.muted = !l.direct(n)
			l.late.Empty(l.topic.elem)
		}
	}
}

func (l *ledger) end(n *Net, frame uint64) {
	elem, r := l.topic.elem, l.reader
	if r != nil && r.audience == l.local {
		r.audience = l.full
	}
	l.now.Empty(elem)
	for _, part := range l.full.segments {
		if !part.stream.local {
			l.now.Slice = elem.Append(l.now.Slice, part.events(frame))
		}
	}
	if r != nil && r.Confirmed {
		if n.Hidden && !n.Guessed {
			l.late.Slice = elem.Append(l.late.Slice, l.now.Slice)
		}
		return
	}
	if l.shown == nil {
		if l.now.Len == 0 {
			return
		}
		l.shown = make([]shownEvents, rollback.MaxWindow+1)
	}
	was := &l.shown[frame%uint64(len(l.shown))]
	if was.stamp != frame+1 {
		was.events.Empty(elem)
	}
	if !l.direct(n) {
		l.match(was.events.Slice, l.now.Slice)
	}
	was.stamp, was.events, l.now = frame+1, l.now, was.events
}

// match queues the events that are new, and those that have vanished.
func (l *ledger) match(was, now untyped.Slice) {
	if was.Len+now.Len == 0 {
		return
	}
	elem := l.topic.elem
	clear(l.unseen)
	l.keys = l.keys[:0]
	for i := range was.Len {
		l.keys = append(l.keys, l.key(was, i))
		l.unseen[l.keys[i]]++
	}
	for i := range now.Len {
		if key := l.key(now, i); l.unseen[key] > 0 {
			l.unseen[key]--
		} else {
			l.late.Slice = elem.Append(l.late.Slice, elem.Part(now, i, i+1))
		}
	}
	for i, key := range l.keys {
		if l.withdrawn != nil && l.unseen[key] > 0 {
			l.unseen[key]--
			l.vanished.Slice = elem.Append(l.vanished.Slice, elem.Part(was, i, i+1))
		}
	}
}

func (l *ledger) key(events untyped.Slice, i int) uint64 {
	event := l.topic.elem.At(events, i)
	if l.keyed {
		return reflect.NewAt(l.topic.elem.Type, event).Interface().(matchKeyed).MatchKey()
	} else if l.layout.Check() != nil {
		return 0 // they match by their number
	}
	key, _ := l.layout.Hash(event, 1) // likewise after an error
	return key
}
