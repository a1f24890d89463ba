package physics

// Invariant: a snapshot that the pipeline hands back still holds what was last written to it. So only the bodies
// that have changed since need copying, and a static or sleeping one costs a frame next to nothing.

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/physics/internal/ids"
	"github.com/framerail/framerail/stage"
)

// Snapshot is every body at the end of a frame's step. Like any snapshot, it must not be changed.
type Snapshot struct {
	Bodies []State // by Body.Index
}

// Find returns a body's state. A handle takes a binary search, and a [Tagged]
// stand-in a scan for the first body with that tag. A nil snapshot, as there is before the first step, has none.
func (s *Snapshot) Find(h Body) (State, bool) {
	if s == nil {
		return State{}, false
	}
	var at int
	if h.Index == 0 {
		if at = slices.IndexFunc(s.Bodies, func(b State) bool { return b.Body.Tag == h.Tag }); at < 0 || h.Tag == 0 {
			return State{}, false
		}
		return s.Bodies[at], true
	}
	at, _ = slices.BinarySearchFunc(s.Bodies, h, func(b State, h Body) int { return cmp.Compare(b.Body.Index, h.Index) })
	if at == len(s.Bodies) || s.Bodies[at].Body != h {
		return State{}, false
	}
	return s.Bodies[at], true
}

// A mirror remembers what one snapshot holds.
type mirror struct {
	of    *State  // the first of its bodies
	held  ids.Set // the bodies in it
	stale ids.Set // those that have changed since
}

// mirrorsKept is enough for a few async readers. A snapshot beyond those is copied whole.
const mirrorsKept = 6

// A publisher brings snapshots up to date. It works on a set's words, 64 bodies at a time.
type publisher struct {
	*dynamics
	mirrors []mirror // the latest first
	states  []State
	starts  []int32 // the place in states of each word's first body
	words   []int32 // those with stale bodies

	staleTask, rowsTask func(stage.Chunk)
}

func (p *publisher) fill(par stage.Parallel, snapshot *Snapshot) {
	n := p.bodies.len()
	if room := cap(snapshot.Bodies); room <= n || room > shrinkBy*n+leastBurst {
		p.forget(snapshot.Bodies)
		snapshot.Bodies = make([]State, n+n/4+1)
	}
	snapshot.Bodies = snapshot.Bodies[:n]
	p.states = snapshot.Bodies
	m := p.mirrorOf(&p.states[:1][0])
	if p.unpublished.AddAll(p.moving); p.layout.broken { // then some awake bodies have no row
		p.unpublished.AddAll(p.awakeSet)
	}
	for i := range p.mirrors {
		p.mirrors[i].stale.AddAll(p.unpublished)
	}
	p.findStale(m, p.bodies.used)
	const grain = 16
	stage.For(par, len(p.words), grain, p.staleTask)
	p.eachStrip(par, p.rowsTask)
	clear(p.unpublished)
	clear(m.stale)
}

// findStale places the bodies, and adds to the stale ones those whose place has changed.
func (p *publisher) findStale(m *mirror, alive ids.Set) {
	m.held.Reach(len(alive))
	m.stale.Reach(len(alive))
	p.starts, p.words = p.starts[:0], p.words[:0]
	var start, oldStart int
	for word, present := range alive {
		if present != m.held[word] || start != oldStart {
			m.stale[word] = present
		}
		if p.starts = append(p.starts, int32(start)); m.stale[word] != 0 {
			p.words = append(p.words, int32(word))
		}
		start, oldStart = start+bits.OnesCount64(present), oldStart+bits.OnesCount64(m.held[word])
	}
	m.held = append(m.held[:0], alive...)
}

// restored notes the bodies that a restore has changed. It writes to no snapshot, so each still holds what its mirror says.
func (p *publisher) restored(bodies ids.Changes) {
	if len(p.mirrors) == 0 || bodies.All() {
		p.mirrors = p.mirrors[:0]
		return
	}
	for id := range bodies.Each(len(p.bodies.items)) {
		p.unpublished.Add(id)
	}
}

// forget drops the mirror of an outgrown snapshot, which would keep its memory.
func (p *publisher) forget(states []State) {
	p.mirrors = slices.DeleteFunc(p.mirrors, func(m mirror) bool { return cap(states) > 0 && m.of == &states[:1][0] })
}

// mirrorOf finds or starts a snapshot's mirror, and puts it first.
func (p *publisher) mirrorOf(first *State) *mirror {
	at := slices.IndexFunc(p.mirrors, func(m mirror) bool { return m.of == first })
	if at < 0 {
		at = min(len(p.mirrors), mirrorsKept-1)
		p.mirrors = append(p.mirrors[:at], mirror{of: first})
	}
	for ; at > 0; at-- {
		p.mirrors[at], p.mirrors[at-1] = p.mirrors[at-1], p.mirrors[at]
	}
	return &p.mirrors[0]
}

func (p *publisher) copyState(id int32) {
	before := p.bodies.used[id>>6] & (1<<(id&63) - 1)
	p.body(id).describe(id, &p.states[int(p.starts[id>>6])+bits.OnesCount64(before)])
}

func (p *publisher) copyStale(c stage.Chunk) {
	for _, word := range p.words[c.Lo:c.Hi] {
		for stale := p.mirrors[0].stale[word] & p.bodies.used[word]; stale != 0; stale &= stale - 1 {
			p.copyState(word<<6 + int32(bits.TrailingZeros64(stale)))
		}
	}
}

// copyRows goes by strip, so that a body is most likely read by the thread that has just moved it.
func (p *publisher) copyRows(c stage.Chunk) {
	lo, hi := p.solver.Rows(c.Index)
	for _, id := range p.solver.Owner[lo:hi] {
		if id > 0 {
			p.copyState(id)
		}
	}
}
