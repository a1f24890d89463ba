package physics

// Invariant: a snapshot that the pipeline hands back still holds what was last written to it. So only the bodies
// that have changed since need copying, and a static or sleeping one costs a frame next to nothing.

import (
	"cmp"
	"math/bits"
	"slices"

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
	of    *State // the first of its bodies
	held  idSet  // the bodies in it
	stale idSet  // those that have changed since
}

// mirrorsKept is enough for a few async readers. A snapshot beyond those is copied whole.
const mirrorsKept = 6

// A copier brings snapshots up to date.
type copier struct {
	changed idSet    // bodies, since the last snapshot; an awake one need not be here
	mirrors []mirror // the latest first
	states  []State
	runs    []copyRun
}

// A copyRun is the bodies to copy among those in one word of an idSet.
type copyRun struct {
	word, start int32 // start is the place in the snapshot of the word's first body
	ids         uint64
}

func (w *World) fillSnapshot(par stage.Parallel, snapshot *Snapshot) {
	c, alive, n := &w.copier, w.bodies.used, w.bodies.len()
	if room := cap(snapshot.Bodies); room <= n || room > shrinkBy*n+leastBurst {
		snapshot.Bodies = make([]State, n+n/4+1)
	}
	m := c.mirrorOf(&snapshot.Bodies[:1][0])
	for i := range c.mirrors {
		stale := &c.mirrors[i].stale
		for _, ids := range [...]idSet{c.changed, w.awakeSet, w.moving} {
			stale.reach(len(ids))
			for word, ids := range ids {
				(*stale)[word] |= ids
			}
		}
	}
	clear(c.changed)

	m.held.reach(len(alive))
	m.stale.reach(len(alive))
	c.runs = c.runs[:0]
	var start, oldStart int
	for word, ids := range alive {
		stale := m.stale[word] & ids
		if ids != m.held[word] || start != oldStart { // they have moved within the snapshot
			stale = ids
		}
		if stale != 0 {
			c.runs = append(c.runs, copyRun{int32(word), int32(start), stale})
		}
		start, oldStart = start+bits.OnesCount64(ids), oldStart+bits.OnesCount64(m.held[word])
	}
	m.held = append(m.held[:0], alive...)
	clear(m.stale)

	const grain = 16
	snapshot.Bodies = snapshot.Bodies[:n]
	c.states = snapshot.Bodies
	stage.For(par, len(c.runs), grain, w.tasks.copy)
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

func (w *World) copyStates(c stage.Chunk) {
	for _, run := range w.copier.runs[c.Lo:c.Hi] {
		alive, states := w.bodies.used[run.word], w.copier.states[run.start:]
		for ids := run.ids; ids != 0; ids &= ids - 1 {
			id := run.word<<6 + int32(bits.TrailingZeros64(ids))
			w.body(id).describe(id, &states[bits.OnesCount64(alive&(ids&-ids-1))])
		}
	}
}
