package landmark

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/ai/internal/kernel"
	"github.com/framerail/framerail/ai/internal/terrain"
)

const (
	// together is how many landmarks are measured at once. It is not the number of CPUs, so that
	// every machine places the same ones.
	together = 2

	fewestToShare = 4096 // nodes that pay for waking another CPU
)

// placement chooses the first landmarks of a table.
type placement struct {
	marks   []kernel.Marks
	regions []int32 // by node
	nearest []int32 // by node: the distance to the nearest landmark
	total   []int64 // by node: the distances to all of them
	placed  int
}

// survey is one landmark in each region, and the distances from it.
type survey struct {
	seeds     []seed // by region
	sources   []int32
	distances []int32
	measure   func(sources, distances []int32)
}

// PlaceAll places the landmarks of a new table at once, several times quicker than Settle would.
func (t *Table) PlaceAll() {
	n := len(t.Marks)
	if t.owed = 0; n == 0 {
		return
	}
	p := placement{marks: t.Marks, regions: make([]int32, n), nearest: make([]int32, n), total: make([]int64, n)}
	for id := range p.regions {
		p.regions[id] = t.graph.Region(int32(id))
	}
	var surveys [together]survey
	for i := range surveys {
		surveys[i] = survey{seeds: make([]seed, slices.Max(p.regions)+1), distances: make([]int32, n), measure: t.graph.Measurer()}
	}

	// An arbitrary node leads to the first landmark, and is then forgotten.
	p.choose(&surveys[0], nil)
	surveys[0].run()
	copy(p.nearest, surveys[0].distances)

	for p.placed < lanes {
		round := surveys[:min(together, lanes-p.placed, max(p.placed, 1))]
		var helpers errgroup.Group
		for i := range round {
			s := &round[i]
			if p.choose(s, round[:i]); i < len(round)-1 && n >= fewestToShare {
				helpers.Go(func() error { s.run(); return nil })
			} else {
				s.run()
			}
		}
		_ = helpers.Wait() // None fails.
		p.record(round)
	}
}

// remoteness ranks a node as the next landmark. The mean distance draws landmarks to the edge of the
// map, where more paths lead toward them.
func remoteness(nearest int32, total int64, count int) int32 {
	return int32((int64(nearest)+int64(float64(total)*(1/float64(max(count, 1)))))/2) + 1
}

// choose finds each region's remotest node. The distances from the rest of this round are not known
// yet, and the landmarks so far give a bound on them.
func (p *placement) choose(s *survey, round []survey) {
	clear(s.seeds)
	for id, region := range p.regions {
		nearest, best := p.nearest[id], &s.seeds[region]
		if remoteness(nearest, p.total[id], p.placed) <= best.rank {
			continue
		}
		for i := range round {
			nearest = min(nearest, p.bound(int32(id), round[i].seeds[region].node))
		}
		if rank := remoteness(nearest, p.total[id], p.placed); rank > best.rank {
			*best = seed{int32(id), rank}
		}
	}
}

func (p *placement) bound(a, b int32) int32 {
	from, to := &p.marks[a], &p.marks[b]
	bound := int32(terrain.Octile(int(from.X-to.X), int(from.Y-to.Y)))
	for lane, distance := range from.Distance[:p.placed] {
		bound = max(bound, distance-to.Distance[lane], to.Distance[lane]-distance)
	}
	return bound
}

func (s *survey) run() {
	for id := range s.distances {
		s.distances[id] = far
	}
	s.sources = s.sources[:0]
	for _, seed := range s.seeds[1:] { // region 0 is the unused nodes
		if seed.rank > 0 {
			s.sources, s.distances[seed.node] = append(s.sources, seed.node), 0
		}
	}
	s.measure(s.sources, s.distances)
}

func (p *placement) record(round []survey) {
	if p.placed == 0 {
		copy(p.nearest, round[0].distances)
	}
	for id := range p.marks {
		for i := range round {
			distance := round[i].distances[id]
			p.marks[id].Distance[p.placed+i] = distance
			p.nearest[id], p.total[id] = min(p.nearest[id], distance), p.total[id]+int64(distance)
		}
	}
	p.placed += len(round)
}
