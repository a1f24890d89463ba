package pipeline_test

import (
	"cmp"
	"slices"
	"time"
)

// This file is the contract's rules for events, written as plainly as possible.

const (
	modelRate   = 100
	modelFrame  = time.Second / modelRate
	modelFrames = 12
	modelTopics = 4 // two types, under two names each
)

type note struct {
	Topic, From, Frame, Seq int
	Echo                    bool // a handler emitted it
}

type stageSpec struct {
	Inline, Main   bool
	LandAfter      int // async if not 0
	Every          int
	After, Before  []int
	Uses, Mutates  []int
	Reads, Handles []int
	Emits, InLoop  []int // a topic for each event of a Tick: emitted directly, and in the chunks of a For
	Echo           int   // the topic to which handlers echo, or -1
	Timers         []timerSpec
}

type timerSpec struct {
	Topic  int
	Period time.Duration
}

type inboxSpec struct {
	Topic   int
	Network bool
}

type planSpec struct {
	Stages  []stageSpec
	Inboxes []inboxSpec
}

// seen is what one Tick, or one frame's handlers, got.
type seen struct {
	Frame int
	Delta time.Duration
	Notes []note
}

type transcript struct {
	Ticks   [][]seen // by stage; the topics that it reads, one after another
	Handled [][]note
}

func (s stageSpec) output(id, frame int) (direct, inLoop []note) {
	for seq, topic := range slices.Concat(s.Emits, s.InLoop) {
		if n := (note{Topic: topic, From: id, Frame: frame, Seq: seq}); (frame+seq)%3 == 0 {
			continue
		} else if seq < len(s.Emits) {
			direct = append(direct, n)
		} else {
			inLoop = append(inLoop, n)
		}
	}
	return direct, inLoop
}

func (s stageSpec) echo(id int, n note) []note {
	if s.Echo < 0 || n.Echo {
		return nil
	}
	return []note{{Topic: s.Echo, From: id, Frame: n.Frame, Seq: n.Seq, Echo: true}}
}

func (in inboxSpec) posts(id, frame int) (notes []note) {
	for seq := range (frame + id) % 3 {
		notes = append(notes, note{Topic: in.Topic, From: -1 - id, Frame: frame, Seq: seq})
	}
	return notes
}

// orderAndReach returns the plan order, and whether each stage must run after each other.
func (p planSpec) orderAndReach() (order []int, after [][]bool) {
	for range p.Stages {
		after = append(after, make([]bool, len(p.Stages)))
	}
	for id, s := range p.Stages {
		for _, other := range s.After {
			after[id][other] = true
		}
		for _, other := range s.Before {
			after[other][id] = true
		}
	}
	for len(order) < len(p.Stages) {
		next := -1
		for id, s := range p.Stages {
			ready := !slices.Contains(order, id)
			for other := range p.Stages {
				ready = ready && (!after[id][other] || slices.Contains(order, other))
			}
			if ready && (next < 0 || s.Inline && !p.Stages[next].Inline) {
				next = id
			}
		}
		order = append(order, next)
	}
	overlap := func(a, b []int) bool {
		return slices.ContainsFunc(a, func(x int) bool { return slices.Contains(b, x) })
	}
	for i, id := range order {
		for _, earlier := range order[:i] {
			s, e := p.Stages[id], p.Stages[earlier]
			conflict := overlap(s.Mutates, slices.Concat(e.Uses, e.Mutates)) || overlap(s.Uses, e.Mutates)
			if after[id][earlier] || conflict || e.Inline {
				after[id][earlier] = true
				for third := range p.Stages {
					after[id][third] = after[id][third] || after[earlier][third]
				}
			}
		}
	}
	for id, s := range p.Stages {
		for other, o := range p.Stages {
			after[id][other] = after[id][other] || s.LandAfter > 0 && o.LandAfter == 0
		}
	}
	return order, after
}

func (p planSpec) timed(order []int, frame int) (notes []note) {
	type firing struct {
		due time.Duration
		note
	}
	var fired []firing
	now := time.Duration(frame) * modelFrame
	for _, id := range order {
		for seq, timer := range p.Stages[id].Timers {
			for due := timer.Period; due <= now; due += timer.Period {
				if due > now-modelFrame {
					fired = append(fired, firing{due, note{Topic: timer.Topic, From: id, Frame: -1, Seq: seq}})
				}
			}
		}
	}
	slices.SortStableFunc(fired, func(a, b firing) int { return cmp.Compare(a.due, b.due) })
	for _, f := range fired {
		notes = append(notes, f.note)
	}
	return notes
}

func (p planSpec) posted(frame int) (notes []note) {
	for _, network := range []bool{true, false} {
		for id, in := range p.Inboxes {
			if in.Network == network {
				notes = append(notes, in.posts(id, frame)...)
			}
		}
	}
	return notes
}

// ticked returns what a stage's Tick of the given frame emits, if it has one.
func (p planSpec) ticked(id, frame int) []note {
	if s := p.Stages[id]; frame >= 0 && frame%s.Every == 0 {
		direct, inLoop := s.output(id, frame)
		return append(direct, inLoop...)
	}
	return nil
}

func (p planSpec) model() transcript {
	order, after := p.orderAndReach()
	want := transcript{Ticks: make([][]seen, len(p.Stages)), Handled: make([][]note, len(p.Stages))}
	held, covered := make([][]note, len(p.Stages)), make([]time.Duration, len(p.Stages))
	echoed := make([][]note, len(p.Stages))
	late := func(id, frame int) []note { return p.ticked(id, frame-max(p.Stages[id].LandAfter, 1)) }
	for frame := range modelFrames {
		gathered := p.timed(order, frame)
		for _, id := range order {
			gathered = slices.Concat(gathered, echoed[id], late(id, frame))
			echoed[id] = nil
		}
		for _, n := range append(gathered, p.posted(frame)...) {
			for id, s := range p.Stages {
				if slices.Contains(s.Handles, n.Topic) {
					want.Handled[id] = append(want.Handled[id], n)
					echoed[id] = append(echoed[id], s.echo(id, n)...)
				}
			}
		}
		for id, s := range p.Stages {
			var lastFrame, handlers, thisFrame []note
			for _, other := range order {
				handlers = append(handlers, echoed[other]...)
				if after[id][other] {
					thisFrame = append(thisFrame, p.ticked(other, frame)...)
				} else {
					lastFrame = append(lastFrame, late(other, frame)...)
				}
			}
			held[id] = slices.Concat(held[id], p.timed(order, frame), lastFrame, p.posted(frame), handlers, thisFrame)
			if covered[id] += modelFrame; frame%s.Every != 0 {
				continue
			}
			tick := seen{Frame: frame, Delta: covered[id]}
			for _, topic := range s.Reads {
				for _, n := range held[id] {
					if n.Topic == topic {
						tick.Notes = append(tick.Notes, n)
					}
				}
			}
			want.Ticks[id], held[id], covered[id] = append(want.Ticks[id], tick), nil, 0
		}
	}
	return want
}
