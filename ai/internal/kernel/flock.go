package kernel

import "github.com/framerail/framerail/stage/geom"

// BlockSize is the number of agents that look at the same bodies together.
const BlockSize = 16

// Body is an agent as others see it.
type Body struct{ Pos, Vel geom.Vec }

// Block holds the positions of some agents, and sums over the bodies within reach of each, its own
// included.
type Block struct {
	X, Y             [BlockSize]float32
	Count            [BlockSize]float32
	OffsetX, OffsetY [BlockSize]float32
	VelX, VelY       [BlockSize]float32
	PressX, PressY   [BlockSize]float32 // offsets, each times space²/distance²-1 where that is positive
}

// Survey adds every stride-th body to the block's sums, in order.
func Survey(b *Block, bodies []Body, stride int, reach, space float32) {
	survey(b, bodies, (len(bodies)+stride-1)/stride, stride, reach*reach, space*space)
}
