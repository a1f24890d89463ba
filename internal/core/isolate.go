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

// Inlet is a topic that the stage reads. Its Sink works in a gather.
type Inlet struct {
	Channel
	Sink Sink
}

// Outlet is a topic that the stage writes. Its Taps work after the frame.
type Outlet struct {
	Channel
	Taps []Tap
}

// Isolate follows the stage's Init, in that of feeder, an inline stage.
func (s *Stage) Isolate(feeder *Stage) *Isolated {
	l, seen := &Isolated{Declared: s.declared}, map[TopicKey]bool{}
	for _, key := range slices.Concat(s.Reads, s.Writes) {
		if !seen[key] {
			seen[key] = true
			l.addEvents(s, feeder, key)
			l.addSnapshots(s, feeder, key)
		}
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
func (s *Stage) reading(key TopicKey) eventChannel {
	c := eventChannel{name: key.Name}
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

func (l *Isolated) addEvents(s, feeder *Stage, key TopicKey) {
	channel, out := s.reading(key), Outlet{}
	tap := func(stream **Stream) {
		out.Taps = append(out.Taps, func() (v Values) {
			v.First, v.Count = (*stream).Batch(s.world.Number)
			return v
		})
	}
	if channel.elem != nil {
		l.Inlets = append(l.Inlets, Inlet{channel, channel.Gate(feeder, feeder.Name)})
	} else if i := slices.IndexFunc(s.timers, func(t timedSource) bool { return t.outlet().key == key }); i >= 0 {
		channel.elem = s.timers[i].outlet().elem
		tap(&s.timers[i].outlet().out)
	}
	for _, w := range s.writers {
		if w.out.about.Topic == key {
			channel.elem, w.out.about.Topic.Scope, w.early.about.Topic.Scope = w.elem(), outbound, outbound
			tap(&w.early)
			tap(&w.out)
		}
	}
	if out.Channel = channel; out.Taps != nil {
		l.Outlets = append(l.Outlets, out)
	}
}

func (l *Isolated) addSnapshots(s, feeder *Stage, key TopicKey) {
	w := s.world
	for _, p := range s.publishers {
		if p.key == key {
			p.key.Scope = outbound
			l.Outlets = append(l.Outlets, Outlet{snapshotChannel{p.stamped, key.Name}, []Tap{func() Values {
				if p.arrivedIn != w.Number+1 {
					return Values{}
				}
				return p.topic.now.latest.values()
			}}})
		}
	}
	if i := slices.IndexFunc(s.views, func(v *View) bool { return v.key == key }); i >= 0 {
		fed := feeder.Publish(s.views[i].stamped, key.Name)
		l.Inlets = append(l.Inlets, Inlet{snapshotChannel{fed.stamped, key.Name}, func(_ int, made uint64) unsafe.Pointer {
			next := fed.take(false)
			*next.number, *next.time = made, w.TimeOf(made)
			fed.offer(next)
			fed.arrive(w.Number)
			return next.value
		}})
	}
}
