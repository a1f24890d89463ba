// Finding what is in each trigger's zone.
//
// Invariants: gatherVisitors runs alone. Chunks of sense then only read the
// scene, and each writes only its own triggers' sightings.

package component

import (
	"math"
	"math/bits"
	"slices"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

type visitor struct {
	id        entity.ID
	tags      tagSet
	pos, from geom.Vec
	reach     float32 // of its body from pos, if it is fast and there is a Volume
	unbroken  bool
}

func (v *visitor) travel() float32 { return travel(v.from, v.pos) }

// travel returns how far a move goes along its longer axis.
func travel(from, to geom.Vec) float32 {
	const sign = 1 << 31 // without it, floats order as their bits do
	return math.Float32frombits(max(math.Float32bits(to.X-from.X)&^sign, math.Float32bits(to.Y-from.Y)&^sign))
}

// A sighting is what one trigger has found in one look. Both lists end up sorted.
type sighting struct {
	found, crossed []entity.ID
	parts          []physics.Part
}

type sensing struct {
	senseTask func(stage.Chunk)
	sightings []sighting // by trigger
	changes   []entity.ID

	// The placed entities that some trigger may want. None of the first has moved further than stride.
	visitors, fast []visitor
	stride         float32
	// With many triggers, the visitors are also bucketed by a hash of their cell.
	bucketed []visitor
	starts   []int32 // where each bucket begins, and the last ends; empty if not bucketed
	perCell  float64 // 1 / the side of a cell
}

// Up to this many zones, scanning every visitor costs less than bucketing them.
const fewZones = 8

func (s *Scene) gatherVisitors() {
	var (
		wanted         tagSet
		anyone         bool
		zones, volumes int
		scales         int // the sum of the zones' sizes' exponents, so that one huge zone does not set the cell
	)
	for i, e := range s.triggers.Entities() {
		t := &s.triggers.Values()[i]
		if s.aim(e, t); !t.watching() {
			continue
		}
		size := t.zone.size()
		_, exponent := math.Frexp(float64(max(size.X, size.Y)))
		wanted, anyone, zones, scales = wanted|t.with, anyone || t.with == 0, zones+1, scales+exponent
		if t.zone.form == volumeZone {
			volumes++
		}
	}
	s.visitors, s.fast, s.starts, s.stride = s.visitors[:0], s.fast[:0], s.starts[:0], 0
	add := func(e entity.ID, tags tagSet, p *place) {
		from, to := s.follow(p)
		s.visitors = append(s.visitors, visitor{}) // filled in place, which is quicker than a copy
		v := &s.visitors[len(s.visitors)-1]
		v.id, v.tags, v.pos, v.from, v.unbroken = e, tags, to, from, p.trail.unbroken
		if way := travel(from, to); way > s.stride {
			s.stride = way
		}
	}
	switch {
	case zones == 0:
		return
	case anyone:
		for i, e := range s.places.Entities() {
			add(e, s.tagsOf(e), &s.places.Values()[i])
		}
	default:
		for i, tags := range s.tags.Values() {
			if e := s.tags.Entities()[i]; tags&wanted != 0 {
				if p := s.places.Get(e); p != nil {
					add(e, tags, p)
				}
			}
		}
	}
	cell := float32(math.Ldexp(1, scales/zones))
	if s.stride > cell/4 {
		s.setApartFast(cell/4, volumes > 0)
	}
	if zones-volumes > fewZones {
		s.perCell = 1 / float64(max(cell, s.stride))
		s.bucket()
	}
}

// aim notes where a trigger is, and whether what has moved since the last look can be followed.
func (s *Scene) aim(e entity.ID, t *trigger) {
	t.last, t.sweeps, t.watched = t.at, t.watched, t.watching()
	if p := s.places.Get(e); p != nil {
		from, _ := s.follow(p)
		t.at, t.last.Pos, t.sweeps = s.transform(p), from, t.sweeps && p.trail.unbroken
	} else {
		t.at = geom.Transform{Rot: geom.Rot{Cos: 1}}
	}
	if !t.sweeps {
		t.last = t.at
	}
}

// setApartFast keeps a few bullets from widening every zone's search.
func (s *Scene) setApartFast(least float32, needReach bool) {
	var sum float32
	for i := range s.visitors {
		sum += s.visitors[i].travel()
	}
	limit := max(least, 8*sum/float32(len(s.visitors)))
	s.stride = 0
	s.visitors = slices.DeleteFunc(s.visitors, func(v visitor) bool {
		if v.travel() <= limit {
			s.stride = max(s.stride, v.travel())
			return false
		}
		if needReach {
			box, _ := s.config.Physics.Bounds(s.BodyOf(v.id))
			v.reach = max(box.Max.X-v.pos.X, v.pos.X-box.Min.X, box.Max.Y-v.pos.Y, v.pos.Y-box.Min.Y)
		}
		s.fast = append(s.fast, v)
		return true
	})
}

// bucket is a counting sort.
func (s *sensing) bucket() {
	n := len(s.visitors)
	buckets := 1 << bits.Len(uint(n))
	s.starts, s.bucketed = slices.Grow(s.starts, buckets+1)[:buckets+1], slices.Grow(s.bucketed[:0], n)[:n]
	clear(s.starts)
	for i := range s.visitors {
		s.starts[s.bucketAt(s.cell(s.visitors[i].pos))]++
	}
	for i := range buckets {
		s.starts[i+1] += s.starts[i]
	}
	for i := range s.visitors {
		end := &s.starts[s.bucketAt(s.cell(s.visitors[i].pos))]
		*end--
		s.bucketed[*end] = s.visitors[i]
	}
}

func (s *sensing) cell(pos geom.Vec) (x, y int64) {
	along := func(v float32) int64 {
		const limit = 1 << 29
		if cell := float64(float64(v)*s.perCell) + limit; cell > 0 { // and so not NaN
			return int64(min(cell, 2*limit))
		}
		return 0
	}
	return along(pos.X), along(pos.Y)
}

func (s *sensing) bucketAt(x, y int64) int64 {
	const rowStride = 0x9e3779b1 // odd, and spreads rows over the table
	return (x + y*rowStride) & int64(len(s.starts)-2)
}

func (s *Scene) sense(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		self, t, seen := s.triggers.Entities()[i], &s.triggers.Values()[i], &s.sightings[i]
		seen.found, seen.crossed = seen.found[:0], seen.crossed[:0]
		switch {
		case !t.watching():
		case t.zone.form == volumeZone:
			if s.senseBodies(self, t, seen); t.sweeps {
				s.senseCrossingBodies(self, t, seen)
			}
		default:
			s.sensePositions(self, t, seen)
		}
		seen.crossed = sorted(seen.crossed)
	}
}

// sorted also drops repeats: two cells may share a bucket, and a body may have several shapes.
func sorted(ids []entity.ID) []entity.ID {
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (s *Scene) senseBodies(self entity.ID, t *trigger, seen *sighting) {
	// The shape was checked when it was attached, so only a place out of physics' range fails, and holds nothing.
	seen.parts, _ = s.config.Physics.Overlapping(seen.parts[:0], t.zone.shape, t.at, physics.Query{})
	for _, part := range seen.parts {
		if e := s.EntityOf(part.Body); e != 0 && e != self && t.takes(s.tagsOf(e)) {
			seen.found = append(seen.found, e)
		}
	}
	seen.found = sorted(seen.found)
}

func (s *sensing) sensePositions(self entity.ID, t *trigger, seen *sighting) {
	const rounding = 1e-30 // which keeps -0 out of the tests of signs
	bounds := t.swept().Grow(s.stride + rounding)
	x0, y0 := s.cell(bounds.Min)
	x1, y1 := s.cell(bounds.Max)
	if len(s.starts) == 0 || (x1-x0+1)*(y1-y0+1) > int64(len(s.visitors)/2) {
		t.collect(self, bounds, s.visitors, seen)
	} else {
		for y := y0; y <= y1; y++ {
			for x := x0; x <= x1; x++ {
				b := s.bucketAt(x, y)
				t.collect(self, bounds, s.bucketed[s.starts[b]:s.starts[b+1]], seen)
			}
		}
	}
	for i := range s.fast {
		t.collect(self, bounds.Grow(s.fast[i].travel()), s.fast[i:i+1], seen)
	}
	seen.found = sorted(seen.found)
}

func (t *trigger) collect(self entity.ID, bounds geom.Rect, visitors []visitor, seen *sighting) {
	for i := range visitors {
		v := &visitors[i]
		// One rarely taken branch, on sign bits, in place of four that cannot be predicted.
		signs := math.Float32bits(v.pos.X-bounds.Min.X) | math.Float32bits(bounds.Max.X-v.pos.X) |
			math.Float32bits(v.pos.Y-bounds.Min.Y) | math.Float32bits(bounds.Max.Y-v.pos.Y)
		if signs>>31 != 0 || v.id == self || !t.takes(v.tags) {
			continue
		}
		if to := t.at.Local(v.pos); t.zone.holds(to) && t.bounds(t.at).Contains(v.pos) { // or rounding at the rim would depend on the stride
			seen.found = append(seen.found, v.id)
		} else if t.sweeps && v.unbroken && t.zone.crosses(t.last.Local(v.from), to) {
			seen.crossed = append(seen.crossed, v.id)
		}
	}
}

// holds takes a point in the trigger's frame.
func (z *Zone) holds(pos geom.Vec) bool {
	if z.form == proximityZone {
		return pos.LenSq() <= z.radius*z.radius
	}
	return z.box.Contains(pos)
}

func (z *Zone) size() geom.Vec {
	if z.form == areaZone {
		return z.box.Size()
	}
	return geom.V(z.radius, z.radius).Scale(2)
}

// swept bounds the zone at this look and at the last.
func (t *trigger) swept() geom.Rect {
	if t.last == t.at {
		return t.bounds(t.at)
	}
	return t.bounds(t.at).Union(t.bounds(t.last))
}

func (t *trigger) bounds(at geom.Transform) geom.Rect {
	if t.zone.form != areaZone {
		return geom.Rect{Min: at.Pos, Max: at.Pos}.Grow(t.zone.radius)
	}
	box := t.zone.box
	return geom.Bounds([]geom.Vec{
		at.Apply(box.Min), at.Apply(box.Max), at.Apply(geom.V(box.Min.X, box.Max.Y)), at.Apply(geom.V(box.Max.X, box.Min.Y)),
	})
}
