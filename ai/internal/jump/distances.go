package jump

import (
	"math/bits"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

const warmAtOnce = 64

// warm brings some nodes' links into the cache, in a loop so tight that the misses overlap. It is
// not inlined, or the compiler would drop the loads.
//
//go:noinline
func warm(links [][]kernel.Jump, ids []int32) (sum int32) {
	for _, id := range ids {
		if l := links[id]; len(l) > 0 {
			sum += l[0].To + l[len(l)-1].To
		}
	}
	return sum
}

// Measurer implements landmark.Graph. It is Dijkstra's algorithm on Dial's buckets: no link is
// shorter than a bucket is wide, so a bucket's nodes are final in any order.
func (g *Graph) Measurer() func(sources, distances []int32) {
	const widthBits = 12 // 1<<widthBits is at most terrain.Straight
	longest := terrain.Octile(g.m.Size.X, g.m.Size.Y)
	buckets := make([][]int32, 1<<bits.Len(uint(longest>>widthBits+1)))
	return func(sources, distances []int32) {
		mask, links := int32(len(buckets)-1), g.links
		buckets[0] = append(buckets[0], sources...)
		for level, queued := int32(0), len(sources); queued > 0; level++ {
			bucket := buckets[level&mask]
			if len(bucket) == 0 {
				continue
			}
			for i, id := range bucket {
				if i%warmAtOnce == 0 {
					warm(links, bucket[i:min(i+warmAtOnce, len(bucket))])
				}
				here := distances[id]
				if here>>widthBits < level {
					continue // it was finished from an earlier bucket
				}
				for _, link := range links[id] {
					through, old := here+link.Length(), distances[link.To]
					if through >= old {
						continue
					}
					distances[link.To] = through
					if to := through >> widthBits; to != old>>widthBits {
						buckets[to&mask] = append(buckets[to&mask], link.To)
						queued++
					}
				}
			}
			queued -= len(bucket)
			buckets[level&mask] = bucket[:0]
		}
	}
}
