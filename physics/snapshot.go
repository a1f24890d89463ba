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
// stand-in a scan for the first body with that tag.
func (s *Snapshot) Find(h Body) (State, bool) {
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

// A copier brings snapshots up to date. It works on a set's words, 64 bodies at a time.
type copier struct {
	mirrors []mirror // the latest first
	states  []State
	starts  []int32 // the place in states of each word's first body
	words   []int32 // those with stale bodies
}

func (w *World) fillSnapshot(par stage.Parallel, snapshot *Snapshot) {
	c, n := &w.copier, w.bodies.len()
	if room := cap(snapshot.Bodies); room <= n || room > shrinkBy*n+leastBurst {
		c.forget(snapshot.Bodies)
		snapshot.Bodies = make([]State, n+n/4+1)
	}
	snapshot.Bodies = snapshot.Bodies[:n]
	c.states = snapshot.Bodies
	m := c.mirrorOf(&c.states[:1][0])
	if w.unpublished.AddAll(w.moving); w.layout.broken { // then some awake bodies have no row
		w.unpublished.AddAll(w.awakeSet)
	}
	for i := range c.mirrors {
		c.mirrors[i].stale.AddAll(w.unpublished)
	}
	c.findStale(m, w.bodies.used)
	const grain = 16
	stage.For(par, len(c.words), grain, w.tasks.copyStale)
	w.eachStrip(par, w.tasks.copyRows)
	clear(w.unpublished)
	clear(m.stale)
}

// findStale places the bodies, and adds to the stale ones those whose place has changed.
func (c *copier) findStale(m *mirror, alive ids.Set) {
	m.held.Reach(len(alive))
	m.stale.Reach(len(alive))
	c.starts, c.words = c.starts[:0], c.words[:0]
	var start, oldStart int
	for word, present := range alive {
		if present != m.held[word] || start != oldStart {
			m.stale[word] = present
		}
		if c.starts = append(c.starts, int32(start)); m.stale[word] != 0 {
			c.words = append(c.words, int32(word))
		}
		start, oldStart = start+bits.OnesCount64(present), oldStart+bits.OnesCount64(m.held[word])
	}
	m.held = append(m.held[:0], alive...)
}

// distrust has every snapshot copied whole, since a restore may have written to them too.
func (c *copier) distrust() {
	for i := range c.mirrors {
		c.mirrors[i].held = c.mirrors[i].held[:0]
	}
}

// forget drops the mirror of an outgrown snapshot, which would keep its memory.
func (c *copier) forget(states []State) {
	c.mirrors = slices.DeleteFunc(c.mirrors, func(m mirror) bool { return cap(states) > 0 && m.of == &states[:1][0] })
}

// mirrorOf finds or starts a snapshot's mirror, and puts it first.
func (c *copier) mirrorOf(first *State) *mirror {
	at := slices.IndexFunc(c.mirrors, func(m mirror) bool { return m.of == first })
	if at < 0 {
		at = min(len(c.mirrors), mirrorsKept-1)
		c.mirrors = append(c.mirrors[:at], mirror{of: first})
	}
	for ; at > 0; at-- {
		c.mirrors[at], c.mirrors[at-1] = c.mirrors[at-1], c.mirrors[at]
	}
	return &c.mirrors[0]
}

func (w *World) copyState(id int32) {
	before := w.bodies.used[id>>6] & (1<<(id&63) - 1)
	w.body(id).describe(id, &w.copier.states[int(w.copier.starts[id>>6])+bits.OnesCount64(before)])
}

func (w *World) copyStale(c stage.Chunk) {
	for _, word := range w.copier.words[c.Lo:c.Hi] {
		for stale := w.copier.mirrors[0].stale[word] & w.bodies.used[word]; stale != 0; stale &= stale - 1 {
			w.copyState(word<<6 + int32(bits.TrailingZeros64(stale)))
		}
	}
}

// copyRows goes by strip, so that a body is most likely read by the thread that has just moved it.
func (w *World) copyRows(c stage.Chunk) {
	lo, hi := w.solver.Rows(c.Index)
	for _, id := range w.solver.Owner[lo:hi] {
		if id > 0 {
			w.copyState(id)
		}
	}
}
