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
	modelFrames = 16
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
	Home           int    // 0 is the top level; otherwise it has a group of its own, this many deep
	Lives          []life // set if that group is loaded
}

// life is the frames in which a loaded group is part of the plan.
type life struct{ From, Until int }

// since returns the frame in which the stage joined the plan, and false if it is not in the given frame's.
func (s stageSpec) since(frame int) (int, bool) {
	for _, l := range s.Lives {
		if l.From <= frame && frame < l.Until {
			return l.From, true
		}
	}
	return 0, s.Lives == nil && frame >= 0
}

// added returns the stages of a frame's plan, in the order added.
func (p planSpec) added(frame int) (ids []int) {
	for id, s := range p.Stages {
		if _, ok := s.since(frame); ok {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b int) int {
		first, _ := p.Stages[a].since(frame)
		second, _ := p.Stages[b].since(frame)
		return first - second
	})
	return ids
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

// orderAndReach returns a frame's plan order, and whether each stage must run after each other.
func (p planSpec) orderAndReach(frame int) (order []int, after [][]bool) {
	for range p.Stages {
		after = append(after, make([]bool, len(p.Stages)))
	}
	added := p.added(frame)
	for _, id := range added {
		for _, other := range p.Stages[id].After {
			after[id][other] = slices.Contains(added, other)
		}
		for _, other := range p.Stages[id].Before {
			after[other][id] = slices.Contains(added, other)
		}
	}
	for len(order) < len(added) {
		next := -1
		for _, id := range added {
			ready := !slices.Contains(order, id)
			for _, other := range added {
				ready = ready && (!after[id][other] || slices.Contains(order, other))
			}
			if ready && (next < 0 || p.Stages[id].Inline && !p.Stages[next].Inline) {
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
		start, _ := p.Stages[id].since(frame)
		for seq, timer := range p.Stages[id].Timers {
			for due := time.Duration(start)*modelFrame + timer.Period; due <= now; due += timer.Period {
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
	s := p.Stages[id]
	if _, present := s.since(frame); present && frame%s.Every == 0 {
		direct, inLoop := s.output(id, frame)
		return append(direct, inLoop...)
	}
	return nil
}

// late returns what a stage made earlier that arrives in the frame. An async one must still be there.
func (p planSpec) late(id, frame int) []note {
	s := p.Stages[id]
	if start, present := s.since(frame); s.LandAfter > 0 && (!present || frame-s.LandAfter < start) {
		return nil
	}
	return p.ticked(id, frame-max(s.LandAfter, 1))
}

func (p planSpec) model() transcript {
	want := transcript{Ticks: make([][]seen, len(p.Stages)), Handled: make([][]note, len(p.Stages))}
	held, covered := make([][]note, len(p.Stages)), make([]time.Duration, len(p.Stages))
	echoed := make([][]note, len(p.Stages))
	for frame := range modelFrames {
		order, after := p.orderAndReach(frame)
		lastOrder, lastAfter := p.orderAndReach(frame - 1)
		var owed []note
		for _, id := range lastOrder {
			owed = slices.Concat(owed, echoed[id], p.late(id, frame))
			echoed[id] = nil
		}
		for _, id := range order {
			gathered := slices.Concat(p.timed(order, frame), owed, p.posted(frame))
			if !slices.Contains(lastOrder, id) {
				gathered, held[id], covered[id] = append(p.timed(order, frame), p.posted(frame)...), nil, 0
			}
			for _, n := range gathered {
				if s := p.Stages[id]; slices.Contains(s.Handles, n.Topic) {
					want.Handled[id] = append(want.Handled[id], n)
					echoed[id] = append(echoed[id], s.echo(id, n)...)
				}
			}
		}
		for _, id := range order {
			s := p.Stages[id]
			var lastFrame, handlers, thisFrame []note
			for _, other := range lastOrder {
				if slices.Contains(lastOrder, id) && !lastAfter[id][other] {
					lastFrame = append(lastFrame, p.late(other, frame)...)
				}
			}
			for _, other := range order {
				if handlers = append(handlers, echoed[other]...); after[id][other] {
					thisFrame = append(thisFrame, p.ticked(other, frame)...)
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
