// Package flood finds the cheapest way from every cell to the nearest of some cells, by Dijkstra's
// algorithm on Dial's buckets. Costs are doubled, as in Map.StepCost.
package flood

import (
	"math"
	"math/bits"

	"github.com/framerail/framerail/ai/internal/terrain"
)

// The steps that are not directions.
const (
	Arrived  = terrain.Start
	Stranded = 9
)

const (
	// No step costs less than a bucket's width, so a bucket's cells are final in any order, and none
	// costs more than the ring of buckets spans.
	bucketWidth = 2 * terrain.Straight
	bucketCount = 512

	unreached = math.MaxInt64
)

// Field is the result, and the working memory. The zero value is ready.
type Field struct {
	Cost []int64 // by cell; valid unless its step is Stranded
	Step []uint8 // by cell: the direction to go in, Arrived or Stranded

	buckets [bucketCount][]int32
}

// Fill floods m from some open cells. uniform says that no cell costs more than 1.
func (f *Field) Fill(m *terrain.Map, sources []int32, uniform bool) {
	if len(f.Cost) != len(m.Cost) {
		f.Cost, f.Step = make([]int64, len(m.Cost)), make([]uint8, len(m.Cost))
	}
	repeat(f.Cost, unreached)
	repeat(f.Step, Stranded)
	for _, cell := range sources {
		f.Cost[cell], f.Step[cell] = 0, Arrived
	}
	f.buckets[0] = append(f.buckets[0], sources...)
	if uniform {
		f.fillUniform(m)
	} else {
		f.fillWeighted(m)
	}
}

// repeat fills items at the speed of copy.
func repeat[T any](items []T, value T) {
	const inCache = 2048
	items[0] = value
	for done := 1; done < len(items); {
		done += copy(items[done:], items[:min(done, inCache)])
	}
}

// fillUniform needs only three buckets, since a step leads to the next or the one after.
func (f *Field) fillUniform(m *terrain.Map) {
	costs, steps, moves := f.Cost, f.Step[:len(f.Cost)], m.Moves[:len(f.Cost)]
	now, next, after := f.buckets[0], f.buckets[1], f.buckets[2]
	for start := int64(0); len(now)+len(next) > 0; start += bucketWidth {
		for _, cell := range now {
			cost := costs[cell]
			if cost < start {
				continue // it was finished from an earlier bucket
			}
			for ways := terrain.Onward(steps[cell], moves[cell]); ways != 0; ways &= ways - 1 {
				d := bits.TrailingZeros8(ways) & 7
				to, through := cell+m.Offset[d], cost+2*terrain.Straight+int64(d&1)*2*(terrain.Diagonal-terrain.Straight)
				old := costs[to]
				if through >= old {
					continue
				}
				costs[to], steps[to] = through, uint8(d^4)
				if through >= start+2*bucketWidth {
					if old == unreached {
						after = append(after, to)
					}
				} else if old >= start+2*bucketWidth {
					next = append(next, to)
				}
			}
		}
		now, next, after = next, after, now[:0]
	}
	f.buckets[0], f.buckets[1], f.buckets[2] = now, next, after
}

func (f *Field) fillWeighted(m *terrain.Map) {
	costs, steps := f.Cost, f.Step
	for level, queued := int64(0), len(f.buckets[0]); queued > 0; level++ {
		bucket := &f.buckets[level%bucketCount]
		for _, cell := range *bucket {
			cost := costs[cell]
			if cost < level*bucketWidth {
				continue // it was finished from an earlier bucket
			}
			for moves := m.MovesAfter(cell, steps[cell]); moves != 0; moves &= moves - 1 {
				d := bits.TrailingZeros8(moves) & 7
				next := cell + m.Offset[d]
				through, old := cost+m.StepCost(cell, next, d), costs[next]
				if through >= old {
					continue
				}
				costs[next], steps[next] = through, uint8(d^4)
				if to := through / bucketWidth; old >= (to+1)*bucketWidth {
					f.buckets[to%bucketCount] = append(f.buckets[to%bucketCount], next)
					queued++
				}
			}
		}
		queued -= len(*bucket)
		*bucket = (*bucket)[:0]
	}
}
