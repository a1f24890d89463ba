package steer

import (
	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Neighbors sums up the other agents within an index's radius of one agent.
//
// The sums are exact until more than about 1,000 agents crowd into three squares of that radius in a
// row. Beyond that they are estimated from an even sample, so that a pile-up cannot stall a frame.
type Neighbors struct {
	Count int
	Vel   geom.Vec // their mean velocity
	Pull  geom.Vec // the way to their centre, in radii
	Push  geom.Vec // away from those in the agent's personal space; of length 1.5 from one halfway in
}

const maxSpan = 1024

// survey sums the neighbours of a chunk of sorted bodies. It writes only those agents' Neighbors.
// The bodies of a block lie side by side, so one pass over the squares round them serves them all.
func (x *Index) survey(c stage.Chunk) {
	for lo := c.Lo; lo < c.Hi; lo += kernel.BlockSize {
		hi := min(lo+kernel.BlockSize, c.Hi)
		var block kernel.Block
		for i, body := range x.bodies[lo:hi] {
			block.X[i], block.Y[i] = body.Pos.X, body.Pos.Y
		}
		first, last := int(x.buckets[x.agents[lo]]), int(x.buckets[x.agents[hi-1]])
		var buffer [4]span
		spans := x.spans(buffer[:0], first-x.stride-1, last-first+3, 3)
		stride := 1
		for _, s := range spans {
			stride = max(stride, int(s.hi-s.lo+maxSpan-1)/maxSpan)
		}
		// A sample is the bodies whose place is a multiple of the stride.
		for _, s := range spans {
			if start := (int(s.lo) + stride - 1) / stride * stride; start < int(s.hi) {
				kernel.Survey(&block, x.bodies[start:s.hi], stride, x.radius, x.space)
			}
		}
		for i := lo; i < hi; i++ {
			x.record(&block, i-lo, i, stride)
		}
	}
}

// record turns one lane of a block's sums into the Neighbors of the given body.
func (x *Index) record(b *kernel.Block, lane, body, stride int) {
	agent := x.agents[body]
	count, vel := b.Count[lane], geom.V(b.VelX[lane], b.VelY[lane])
	if stride == 1 || body%stride == 0 { // the agent has counted itself
		count, vel = count-1, vel.Sub(x.bodies[body].Vel)
	}
	if count == 0 {
		x.neighbors[agent] = Neighbors{}
		return
	}
	offset, share := geom.V(b.OffsetX[lane], b.OffsetY[lane]), 1/count
	push := geom.V(b.PressX[lane], b.PressY[lane]).Scale(-float32(stride) / x.space)
	if x.stacked(body) {
		// Agents spawned on one spot have no direction to part in, so each gets its own.
		const goldenAngle = 2.399963
		push = push.Add(geom.Angle(float32(agent) * goldenAngle).Apply(geom.V(1, 0)))
	}
	x.neighbors[agent] = Neighbors{int(count) * stride, vel.Scale(share), offset.Scale(share / x.radius), push}
}

// stacked reports whether one of the few bodies after this one is on the very same spot. They are
// sorted only by square, so others may lie between.
func (x *Index) stacked(body int) bool {
	const few = 8
	pos := x.bodies[body].Pos
	for _, other := range x.bodies[body+1 : min(body+1+few, len(x.bodies))] {
		if other.Pos == pos {
			return true
		}
	}
	return false
}
