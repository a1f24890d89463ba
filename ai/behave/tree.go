package behave

import (
	"fmt"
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

// Memory is one agent's place in one tree. The zero value is the start. Its first turn allocates,
// and from then on a copy shares its contents, so make new agents from an unused one.
type Memory struct {
	clock time.Duration
	slots []int64 // the nodes' progress, in tree order, then their cooldowns, from the end
}

// Reset returns to the start, and forgets cooldowns.
func (m *Memory) Reset() {
	m.clock = 0
	clear(m.slots)
}

// Node is part of a tree's definition. One Node may be used in many places, and in many trees.
type Node[A any] struct{ compile func(*layout) step[A] }

// A step is a node at one place in a tree. Unless it returns Running, it leaves the progress slots
// of its whole subtree at zero.
type step[A any] func(*A, *Memory, Tick) Status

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

func (b *branch[A]) abort(m *Memory) { clear(m.slots[b.lo:b.hi]) }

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

// Tree is a behaviour tree for agents of type A. Any number of goroutines may use it at once.
type Tree[A any] struct {
	root   step[A]
	slots  int
	memory func(*A) *Memory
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
	if len(m.slots) != tree.slots {
		m.slots = make([]int64, tree.slots)
	}
	m.clock += t.Delta
	return tree.root(agent, m, t)
}

// Tick is Step without the outcome.
func (tree *Tree[A]) Tick(agent *A, t Tick) { tree.Step(agent, t) }
