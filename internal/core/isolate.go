package core

import (
	"slices"
	"unsafe"
)

// outbound is the scope of what an Isolated stage puts out.
const outbound = "(server)"

// Leaves reports whether the values are an Isolated stage's, which another process hashes.
func (a About) Leaves() bool { return a.Topic.Scope == outbound }

// Isolated is the topics of a stage whose plan is another process's. It reads only what it
// is fed, even on a topic that it writes, since its output comes back by way of that process.
type Isolated struct {
	Inlets  []Inlet
	Outlets []Outlet
	Hashes
	Declared bool // it has called Setup.State
}

// Inlet is a topic that the stage reads. It is fed in a gather, a snapshot with the frame in which it was made.
type Inlet struct {
	Channel
	Feeder
}

// Outlet is a topic that the stage writes. Its parts have the values after the frame.
type Outlet struct {
	Channel
	Parts []Batcher
}

// Isolate follows the stage's Init, in that of feeder, an inline stage.
func (s *Stage) Isolate(feeder *Stage) *Isolated {
	l := &Isolated{Declared: s.declared}
	for _, key := range distinct(s.Reads) {
		l.addInlets(s, feeder, key)
	}
	for _, key := range distinct(s.Writes) { // in the order declared, in which a run hashes them
		l.addOutlets(s, key)
	}
	for _, timed := range s.timers { // in the order in which a run hashes them
		key := timed.outlet().key
		if s.reading(key).elem != nil && !slices.Contains(l.Timers, key) {
			l.Timers = append(l.Timers, key)
		}
	}
	for _, offered := range s.States {
		if !offered.Saved || !slices.ContainsFunc(s.States, func(twin State) bool { return twin.Name == offered.Name && !twin.Saved }) {
			l.States = append(l.States, offered.Name)
		}
	}
	return l
}

// reading returns a channel with no elem if the stage does not read those events.
func (s *Stage) reading(key TopicKey) Channel {
	c := Channel{Key: key}
	for _, r := range s.readers {
		if r.key == key {
			c.elem, c.kept = r.elem, c.kept || r.Kept
		}
	}
	for _, h := range s.handlers {
		if h.key == key {
			c.elem = h.elem
		}
	}
	return c
}

func distinct(keys []TopicKey) (each []TopicKey) {
	for _, key := range keys {
		if !slices.Contains(each, key) {
			each = append(each, key)
		}
	}
	return each
}

func (l *Isolated) addInlets(s, feeder *Stage, key TopicKey) {
	if events := s.reading(key); events.elem != nil {
		l.Inlets = append(l.Inlets, Inlet{events, events.Gate(feeder, feeder.Name, false)})
	}
	if i := slices.IndexFunc(s.views, func(v *View) bool { return v.key == key }); i >= 0 {
		stamped := s.views[i].stamped
		l.Inlets = append(l.Inlets, Inlet{snapshotChannel(stamped, key.Name), farPublisher{feeder.Publish(stamped, key.Name)}})
	}
}

func (l *Isolated) addOutlets(s *Stage, key TopicKey) {
	out := Outlet{Channel: s.reading(key)}
	if i := slices.IndexFunc(s.timers, func(t timedSource) bool { return t.outlet().key == key }); i >= 0 && out.elem == nil {
		out.elem, out.Parts = s.timers[i].outlet().elem, []Batcher{s.timers[i].outlet()}
	}
	for _, w := range s.writers {
		if w.out.about.Topic == key {
			w.out.about.Topic.Scope, w.early.about.Topic.Scope = outbound, outbound
			out.elem, out.Parts = w.elem(), append(out.Parts, w.early, w.out)
		}
	}
	if out.Parts != nil {
		l.Outlets = append(l.Outlets, out)
	}
	for _, p := range s.publishers {
		if p.key == key {
			p.key.Scope = outbound
			l.Outlets = append(l.Outlets, Outlet{snapshotChannel(p.stamped, key.Name), []Batcher{p}})
		}
	}
}

// Batch returns the timed events of the outlet's topic.
func (o *timedOutlet) Batch(frame uint64) (unsafe.Pointer, int) { return o.out.Batch(frame) }

// farPublisher publishes each snapshot at once, so that a tick can bring two.
type farPublisher struct{ publisher *Publisher }

func (f farPublisher) Feed(made uint64, _ int) unsafe.Pointer {
	p, w := f.publisher, f.publisher.stage.world
	next := p.take(false)
	*next.number, *next.time = made, w.TimeOf(made)
	p.offer(next)
	p.arrive(w.Number)
	return next.stamped
}
