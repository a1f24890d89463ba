package steer

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// Index finds the agents near each agent, or near any point, in a world without bounds. Any number
// of goroutines may read it at once; Update needs it to itself.
//
// Space is cut into squares as wide as the radius. Square (x, y) has the key y×stride+x, and agents
// are sorted into buckets by their key modulo the bucket count. So a row of squares is one run of
// memory, and distant squares that share a bucket are told apart by distance.
type Index struct {
	radius, space float32
	stride        int
	starts        []int32           // by bucket, and one more: the first of its bodies
	buckets       []int32           // by agent
	bodies        []kernel.Body     // sorted
	agents        []int32           // by body
	neighbors     []Neighbors       // by agent
	surveyChunk   func(stage.Chunk) `framerail:"-"`
}

// NewIndex returns an index whose agents see others within radius, and are pushed by those within
// their personal space. It panics unless 0 < space ≤ radius.
func NewIndex(radius, space float32) *Index {
	if !(space > 0 && space <= radius && geom.Finite(radius)) {
		panic(fmt.Sprintf("steer: an index has radius %v and personal space %v: give 0 < space ≤ radius", radius, space))
	}
	x := &Index{radius: radius, space: space}
	x.Update(nil, nil)
	return x
}

// Update copies the agents' positions and velocities, and sums each one's neighbours on p. An agent
// whose position or velocity is not finite has no neighbours and is nobody's.
func (x *Index) Update(p stage.Parallel, agents []Agent) {
	if x.surveyChunk == nil {
		x.surveyChunk = x.survey
	}
	x.sort(agents)
	stage.For(p, len(x.bodies), 32*kernel.BlockSize, x.surveyChunk)
}

// Neighbors returns what surrounded agent i at the last Update. It is valid until the next.
func (x *Index) Neighbors(i int) *Neighbors { return &x.neighbors[i] }

// Near appends to dst the numbers of the agents that were within radius of pos at the last Update.
func (x *Index) Near(dst []int, pos geom.Vec, radius float32) []int {
	if !pos.Finite() || !(radius >= 0) {
		return dst
	}
	left, top := x.square(pos.X-radius), x.square(pos.Y-radius)
	width, height := x.square(pos.X+radius)-left+1, x.square(pos.Y+radius)-top+1
	var buffer [8]span
	for _, s := range x.spans(buffer[:0], top*x.stride+left, width, height) {
		for i := s.lo; i < s.hi; i++ {
			if x.bodies[i].Pos.Sub(pos).LenSq() <= radius*radius {
				dst = append(dst, int(x.agents[i]))
			}
		}
	}
	return dst
}

func (x *Index) square(coordinate float32) int {
	const edge = 1 << 29 // keeps the conversion defined
	// The squares are a hair wider than the radius, so that rounding cannot hide a neighbour.
	scaled := math.Floor(float64(coordinate) / (float64(x.radius) * 1.00001))
	if math.Abs(scaled) > edge {
		scaled = math.Copysign(edge, scaled)
	}
	return int(scaled)
}

// sort is a counting sort, which keeps the agents of a bucket in order.
func (x *Index) sort(agents []Agent) {
	order := bits.Len(uint(len(agents) + 32))
	count := 1 << order
	x.stride = int(math.Sqrt(float64(count))+3) | 1 // odd, so that a column of squares uses every bucket
	x.starts, x.buckets, x.neighbors = resize(x.starts, count+2), resize(x.buckets, len(agents)), resize(x.neighbors, len(agents))
	clear(x.starts)
	for i := range agents {
		a := &agents[i]
		if !a.Pos.Finite() || !a.Vel.Finite() {
			x.buckets[i], x.neighbors[i] = -1, Neighbors{}
			continue
		}
		bucket := (x.square(a.Pos.Y)*x.stride + x.square(a.Pos.X)) & (count - 1)
		x.buckets[i] = int32(bucket)
		x.starts[bucket+2]++
	}
	var total int32
	for i, n := range x.starts {
		total += n
		x.starts[i] = total
	}
	x.bodies, x.agents = resize(x.bodies, int(total)), resize(x.agents, int(total))
	// Filling a bucket moves its cursor on to the next bucket's start, which shifts starts into place.
	for i, bucket := range x.buckets {
		if bucket >= 0 {
			at := x.starts[bucket+1]
			x.starts[bucket+1]++
			x.bodies[at], x.agents[at] = kernel.Body{Pos: agents[i].Pos, Vel: agents[i].Vel}, int32(i)
		}
	}
	x.starts = x.starts[:count+1]
}

// A span is a run of sorted bodies.
type span struct{ lo, hi int32 }

// spans appends runs that hold, once each, the bodies in a rectangle of squares with the given first key.
func (x *Index) spans(dst []span, first, width, height int) []span {
	count := len(x.starts) - 1
	if (height-1)*x.stride+width >= count { // the keys wrap round, and may reach any bucket
		return append(dst, span{0, x.starts[count]})
	}
	for row, done := 0, 0; row < height; row++ {
		from, to := max(row*x.stride, done), row*x.stride+width
		lo := (first + from) & (count - 1)
		hi := lo + to - from
		dst = append(dst, span{x.starts[lo], x.starts[min(hi, count)]})
		if hi > count {
			dst = append(dst, span{0, x.starts[hi-count]})
		}
		done = to
	}
	return dst
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
