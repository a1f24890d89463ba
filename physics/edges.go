package physics

// An edge is one side of a pair or a joint. The zero edge is none.
type edge int32

func edgeOf(owner int32, side int) edge { return edge(2*owner) + edge(side) }
func (e edge) owner() int32             { return int32(e >> 1) }
func (e edge) side() int                { return int(e & 1) }

// edges is the head of a body's list of pairs or joints.
type edges struct {
	first edge
	count int32
}

// A connection puts a pair or a joint in the lists of its two bodies.
type connection struct {
	bodies     [2]int32
	next, prev [2]edge
}

// sideOf returns the side of one of the two bodies.
func (c *connection) sideOf(body int32) int {
	if c.bodies[0] == body {
		return 0
	}
	return 1
}

func (list *edges) insert(e edge, at func(edge) *connection) {
	c := at(e)
	if c.next[e.side()], c.prev[e.side()] = list.first, 0; list.first != 0 {
		at(list.first).prev[list.first.side()] = e
	}
	list.first = e
	list.count++
}

func (list *edges) remove(e edge, at func(edge) *connection) {
	c := at(e)
	next, prev := c.next[e.side()], c.prev[e.side()]
	if prev == 0 {
		list.first = next
	} else {
		at(prev).next[prev.side()] = next
	}
	if next != 0 {
		at(next).prev[next.side()] = prev
	}
	list.count--
}

func (g *graph) pairEdge(e edge) *connection      { return &g.pair(e.owner()).connection }
func (g *graph) editPairEdge(e edge) *connection  { return &g.pairs.edit(e.owner()).connection }
func (g *graph) editJointEdge(e edge) *connection { return &g.joints.edit(e.owner()).connection }
func (g *graph) jointEdge(e edge) *connection     { return &g.joint(e.owner()).connection }

// walk yields each pair or joint of a list, with the body at its other end.
// The loop may remove the one that it is given.
func walk(list edges, at func(edge) *connection) func(func(owner, other int32) bool) {
	return func(yield func(owner, other int32) bool) {
		for e := list.first; e != 0; {
			c := at(e)
			next := c.next[e.side()]
			if !yield(e.owner(), c.bodies[1-e.side()]) {
				return
			}
			e = next
		}
	}
}
