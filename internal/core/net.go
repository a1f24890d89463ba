package core

// Under netplay a guest runs most frames more than once: on guesses, and last on what the
// host had. Only the first run of a frame is shown. So each stage has one of three parts:
//   - The simulation is in every run.
//   - A Presentation stage is in those that are shown. Ledgers keep its events right (ledger.go).
//   - An outside stage is fed the host's output if the simulation depends on it, and is
//     otherwise in the confirmed runs.

import (
	"slices"

	"github.com/framerail/framerail/internal/rollback"
	"github.com/framerail/framerail/internal/untyped"
)

// Net is a world's part in a match. It belongs to thread 0.
type Net struct {
	world *World
	guest bool

	// Of the frame in progress.
	Guessed, Hidden bool
	Again           bool // it is shown, and has been before

	rewinding  bool
	shownNext  uint64 // Presentation stages' last events are stamped with the frame before this
	presenting []*Stage
	entries    []entry
	ledgers    []*ledger
}

// entry is the way by which an inbox's posts go.
type entry struct {
	Gatherer
	way way
}

type way uint8

const (
	sessions way = iota // every run has them
	local               // the simulation does not read them, so frames that are shown have them
	diverted            // they are this machine's keys, which go to Presentation stages alone
	hosts               // the host's travel, and a guest's are discarded
)

// StartNet makes the world part of a match. Follow must come after each Link.
func (w *World) StartNet(guest bool) *Net {
	w.net = &Net{world: w, guest: guest}
	return w.net
}

// Guessing reports whether the frame in progress will be taken back.
func (w *World) Guessing() bool { return w.net != nil && w.net.Guessed }

// Following reports whether the frames' inputs are decided elsewhere: in a journal, or by a host.
func (w *World) Following() bool { return w.Replaying || w.net != nil && w.net.guest }

// absent reports whether the stage sits out the frame in progress, as though that never ran.
func (s *Stage) absent() bool {
	n := s.world.net
	return n != nil && (s.Presentation && n.Hidden || !s.Presentation && n.Guessed && s.Outside() && !s.Fed)
}

// guessing reports whether the stage's stops and failures may yet be taken back.
func (s *Stage) guessing() bool { return s.world.Guessing() && !s.Presentation }

// steers reports whether the topic's events can change the simulation.
func (t *topic) steers() bool { return t.mustSave || t.listened }

// Feeds reports whether the stage is outside the simulation, and only the host may run it.
func (s *Stage) Feeds() bool {
	_, leaks := s.Leak()
	leaks = leaks || slices.ContainsFunc(s.writers, func(w *Writer) bool { return w.out.topic != nil && w.out.topic.steers() })
	return s.Outside() && !s.Presentation && (leaks || s.Async && s.Saved())
}

// Follow takes up a new plan, and returns the sources whose values go from the host to its guests.
func (n *Net) Follow() (shared []Source) {
	w := n.world
	n.presenting, n.entries = n.presenting[:0], n.entries[:0]
	for _, t := range w.topicList {
		if t.replayed = n.guest; t.timed != nil {
			t.timed.local = true
		}
	}
	for _, in := range w.inboxes {
		out := in.Stream()
		e := entry{in, wayOf(out)}
		if n.entries, out.local = append(n.entries, e), e.way == local; e.way >= diverted {
			shared = append(shared, out)
		}
	}
	for _, s := range w.Stages {
		if s.Presentation {
			n.presenting = append(n.presenting, s)
		} else if s.Feeds() {
			s.Fed, shared = n.guest, append(shared, s.Sources()...)
		}
		if n.guest && (s.Presentation || s.Outside()) {
			s.always = false // it may be absent
		}
		for _, out := range s.writers {
			out.out.local, out.early.local = s.Presentation, s.Presentation
		}
		for _, source := range s.timers {
			out := source.outlet().out
			out.local = out.local && s.Presentation
		}
	}
	n.listLedgers()
	return shared
}

func wayOf(inbox *Stream) way {
	t := inbox.topic
	switch owner := inbox.about.Owner; {
	case owner == rollback.InputsInbox || owner == rollback.PresenceInbox:
		return sessions
	case !t.steers():
		return local
	case inbox.about.Kind == InputInbox && (slices.ContainsFunc(t.readers, func(r *Reader) bool { return r.stage.Presentation }) ||
		slices.ContainsFunc(t.handlers, func(h *handler) bool { return h.stage.Presentation })):
		return diverted
	}
	return hosts
}

// Begin comes before a frame is fed and gathered.
func (n *Net) Begin(frame uint64) {
	if !n.Hidden {
		n.align(frame)
		n.shownNext++
		for _, e := range n.entries {
			if e.Len() > 0 && (e.way == diverted || e.way == hosts && n.guest) {
				n.divert(e, frame)
			}
		}
	}
	for _, l := range n.ledgers {
		l.begin(n)
	}
}

func (n *Net) divert(e entry, frame uint64) {
	e.gather(frame)
	w, out := n.world, e.Stream()
	posts := out.buffer.Open(frame)
	if e.way == diverted {
		n.Tell(out.topic.key, posts)
	} else {
		if total := w.Unread.Add(uint64(posts.Len)); total >= 10*w.unreadLog {
			w.unreadLog = total
			w.Logger.Warn("posts were discarded, since a guest reaches the simulation only by its player's input", "inbox", out.about.Owner, "total", total)
		}
	}
	out.buffer.Seal(frame, out.buffer.Elem.Truncate(posts, 0))
}

// Tell gives events to the Presentation stages alone, in the next frame that is shown.
func (n *Net) Tell(key TopicKey, events untyped.Slice) {
	for _, l := range n.ledgers {
		if l.topic.key == key {
			l.late.Slice = l.topic.elem.Append(l.late.Slice, events)
		}
	}
}

// LocalEventsIn is EventsIn, but gives none for a stream that every peer has alike.
func LocalEventsIn[T any](s *Stream, frame uint64) []T {
	if !s.local {
		return nil
	}
	return EventsIn[T](s, frame)
}

func (n *Net) gather(frame uint64) {
	for _, e := range n.entries {
		if e.way == sessions {
			e.gather(frame)
		} else if e.way == local && !n.Hidden || e.way == hosts && !n.guest {
			n.world.gatherInbox(e.Gatherer, frame)
		}
	}
}

// End follows Settle.
func (n *Net) End(frame uint64) {
	for i := 0; n.guest && i < len(n.ledgers); i++ {
		n.ledgers[i].end(n, frame)
	}
}

// align makes what Presentation stages emitted last the events of the frame before next.
func (n *Net) align(next uint64) {
	for i := 0; n.shownNext != next && i < len(n.presenting); i++ {
		for _, out := range n.presenting[i].writers {
			out.out.buffer.Renumber(n.shownNext-1, next-1)
			out.early.buffer.Renumber(n.shownNext-1, next-1)
		}
	}
	n.shownNext = next
}

// restoring comes before a Restore.
func (n *Net) restoring(from, to uint64) {
	if n != nil {
		n.align(from)
		n.shownNext = to
	}
}

// Quietly runs a restore that is no jump to Presentation stages, since they go on from the frame that they were at.
func (n *Net) Quietly(corrects bool, restore func() error) error {
	jumps := n.world.jumps
	n.rewinding = true
	defer func() { n.world.jumps, n.rewinding = jumps, false }()
	if corrects {
		n.world.corrections++
	}
	return restore()
}

// Forget follows a jump: no frame has been shown.
func (n *Net) Forget() {
	for _, l := range n.ledgers {
		l.shown = nil
	}
}

// Divert hands the posts for which take reports true to it, so that they are no input to a frame.
func (c *Controls[T]) Divert(take func(T) bool) {
	if c.waiting.Load() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.posts = slices.DeleteFunc(c.posts, take)
	}
}

// Corrected reports whether frames have been run again since the last Tick that asked.
func (s *Stage) Corrected() bool {
	if s == nil || !s.Presentation {
		return false // the simulation must not be able to tell
	}
	if s.async == nil {
		s.corrections.known = s.world.corrections
	}
	return s.corrections.tell(s.frame.Number)
}
