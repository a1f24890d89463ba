package behave

import (
	"encoding/binary"
	"fmt"
	"sync"
	"time"
)

// Status is the outcome of a node's turn.
type Status uint8

// A node that is Running wants another turn.
const (
	Success Status = iota
	Failure
	Running
)

func (s Status) String() string {
	if s > Running {
		return fmt.Sprintf("Status(%d)", uint8(s))
	}
	return [...]string{"Success", "Failure", "Running"}[s]
}

// Memory is one agent's place in one tree. The zero value is the start. It is a
// plain value: a copy carries on from the same place, by itself.
type Memory struct {
	clock time.Duration
	near  [nearSlots]int64
	far   string // the rest of a large tree's slots, as varints; no copy can change a string
}

const nearSlots = 13 // which leaves a Memory two cache lines long

// Reset returns to the start, and forgets cooldowns.
func (m *Memory) Reset() { *m = Memory{} }

// A turn is a Memory while its tree runs.
type turn struct {
	clock time.Duration
	slots []int64 // the nodes' progress, in tree order, then their cooldowns, from the end

	unpacked []int64
	packed   []byte
}

var turns = sync.Pool{New: func() any { return new(turn) }}

func (u *turn) open(m *Memory, slots int) {
	if u.clock = m.clock; slots <= nearSlots {
		u.slots = m.near[:slots]
		return
	}
	u.unpacked, u.packed = append(u.unpacked[:0], m.near[:]...), append(u.packed[:0], m.far...)
	for rest := u.packed; len(u.unpacked) < slots; {
		slot, n := binary.Varint(rest)
		u.unpacked, rest = append(u.unpacked, slot), rest[max(n, 0):]
	}
	u.slots = u.unpacked
}

func (u *turn) close(m *Memory) {
	if len(u.slots) > nearSlots {
		u.packed = u.packed[:0]
		for _, slot := range u.slots[copy(m.near[:], u.slots):] {
			u.packed = binary.AppendVarint(u.packed, slot)
		}
		if m.far != string(u.packed) {
			m.far = string(u.packed)
		}
	}
	u.slots = nil
}

// Node is part of a tree's definition. One Node may be used in many places, and in many trees.
type Node[A any] struct{ compile func(*layout) step[A] }

// A step is a node at one place in a tree. Unless it returns Running, it leaves the progress slots
// of its whole subtree at zero.
type step[A any] func(*A, *turn, Tick) Status

// layout hands out the slots of a Memory.
type layout struct{ progress, cooldowns int }

func (l *layout) slot() int {
	l.progress++
	return l.progress - 1
}

// A branch is a step with the range of its subtree's progress slots.
type branch[A any] struct {
	run    step[A]
	lo, hi int
}

func (b *branch[A]) abort(m *turn) { clear(m.slots[b.lo:b.hi]) }

func (n Node[A]) branch(l *layout) branch[A] {
	if n.compile == nil {
		panic("behave: a tree holds a zero Node: make nodes with Action, Sequence and the like")
	}
	lo := l.progress
	run := n.compile(l)
	return branch[A]{run, lo, l.progress}
}

func branches[A any](l *layout, nodes []Node[A]) []branch[A] {
	compiled := make([]branch[A], len(nodes))
	for i, n := range nodes {
		compiled[i] = n.branch(l)
	}
	return compiled
}

// alternatives is branches for nodes of which only one is ever running, and which can so share their slots.
func alternatives[A any](l *layout, nodes []Node[A]) []branch[A] {
	compiled := make([]branch[A], len(nodes))
	lo, hi := l.progress, l.progress
	for i, n := range nodes {
		l.progress = lo
		compiled[i] = n.branch(l)
		hi = max(hi, l.progress)
	}
	l.progress = hi
	return compiled
}

// Tree is a behaviour tree for agents of type A. Any number of goroutines may use it at once.
type Tree[A any] struct {
	root   step[A]          `framerail:"-"`
	slots  int              `framerail:"-"`
	memory func(*A) *Memory `framerail:"-"`
}

// NewTree returns the tree with the given root. memory says where an agent keeps its Memory for it.
func NewTree[A any](memory func(*A) *Memory, root Node[A]) *Tree[A] {
	var l layout
	run := root.branch(&l).run
	return &Tree[A]{run, l.progress + l.cooldowns, memory}
}

// Step gives an agent one turn. After Success or Failure, the next turn starts again from the root.
func (tree *Tree[A]) Step(agent *A, t Tick) Status {
	m := tree.memory(agent)
	m.clock += t.Delta
	u := turns.Get().(*turn)
	u.open(m, tree.slots)
	status := tree.root(agent, u, t)
	u.close(m)
	turns.Put(u)
	return status
}

// Tick is Step without the outcome.
func (tree *Tree[A]) Tick(agent *A, t Tick) { tree.Step(agent, t) }
