// Finding what is in each trigger's zone.
//
// Invariants: gatherVisitors runs alone. Chunks of sense then only read the
// scene, and each writes only its own triggers' scratch.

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
	id   entity.ID
	tags tagSet
	pos  geom.Vec
}

type sensing struct {
	senseTask func(stage.Chunk)
	changes   []entity.ID

	visitors []visitor // the placed entities that some Area or Proximity may want
	// With many triggers, the visitors are also bucketed by a hash of their cell.
	bucketed []visitor
	starts   []int32 // where each bucket begins, and the last ends; empty if not bucketed
	perCell  float64 // 1 / the side of a cell
}

// Up to this many zones, scanning every visitor costs less than bucketing them.
const fewZones = 8

func (s *Scene) gatherVisitors() {
	var (
		wanted tagSet
		anyone bool
		zones  int
		scales int // the sum of the zones' sizes' exponents, so that one huge zone does not set the cell
	)
	for i, t := range s.triggers.Values() {
		t.at, _ = s.Transform(s.triggers.Entities()[i])
		if t.watching() && t.zone.form != volumeZone {
			size := t.bounds().Size()
			_, exponent := math.Frexp(float64(max(size.X, size.Y)))
			wanted, anyone, zones, scales = wanted|t.with, anyone || t.with == 0, zones+1, scales+exponent
		}
	}
	s.visitors, s.starts = s.visitors[:0], s.starts[:0]
	switch {
	case anyone:
		places := s.places.Values()
		for i, e := range s.places.Entities() {
			s.visitors = append(s.visitors, visitor{e, s.tags.of(e), s.transform(&places[i]).Pos})
		}
	case zones > 0:
		for i, tags := range s.tags.Values() {
			if tags&wanted == 0 {
				continue
			}
			e := s.tags.Entities()[i]
			if p := s.places.Get(e); p != nil {
				s.visitors = append(s.visitors, visitor{e, tags, s.transform(p).Pos})
			}
		}
	}
	if zones > fewZones {
		s.perCell = math.Ldexp(1, -scales/zones)
		s.bucket()
	}
}

// bucket is a counting sort.
func (s *sensing) bucket() {
	n := len(s.visitors)
	buckets := 1 << bits.Len(uint(n))
	s.starts, s.bucketed = slices.Grow(s.starts, buckets+1)[:buckets+1], slices.Grow(s.bucketed[:0], n)[:n]
	clear(s.starts)
	for _, v := range s.visitors {
		s.starts[s.bucketAt(s.cell(v.pos))]++
	}
	for i := range buckets {
		s.starts[i+1] += s.starts[i]
	}
	for _, v := range s.visitors {
		end := &s.starts[s.bucketAt(s.cell(v.pos))]
		*end--
		s.bucketed[*end] = v
	}
}

func (s *sensing) cell(pos geom.Vec) (x, y int64) {
	along := func(v float32) int64 {
		const limit = 1 << 29
		return int64(min(max(float64(v)*s.perCell+limit, 0), 2*limit))
	}
	return along(pos.X), along(pos.Y)
}

func (s *sensing) bucketAt(x, y int64) int64 {
	const rowStride = 0x9e3779b1 // odd, and spreads rows over the table
	return (x + y*rowStride) & int64(len(s.starts)-2)
}

func (s *Scene) sense(c stage.Chunk) {
	for i := c.Lo; i < c.Hi; i++ {
		self, t := s.triggers.Entities()[i], s.triggers.Values()[i]
		t.found = t.found[:0]
		switch {
		case !t.watching():
		case t.zone.form == volumeZone:
			s.senseBodies(self, t)
		default:
			s.sensePositions(self, t)
		}
		slices.Sort(t.found)
		t.found = slices.Compact(t.found) // two cells may share a bucket, and a body may have several shapes
	}
}

func (s *Scene) senseBodies(self entity.ID, t *trigger) {
	// The shape was checked when it was attached, so only a place out of physics' range fails, and holds nothing.
	t.parts, _ = s.config.Physics.Overlapping(t.parts[:0], t.zone.shape, t.at, physics.Query{})
	for _, part := range t.parts {
		if e := s.EntityOf(part.Body); e != 0 && e != self && t.takes(s.tags.of(e)) {
			t.found = append(t.found, e)
		}
	}
}

func (s *sensing) sensePositions(self entity.ID, t *trigger) {
	bounds := t.bounds()
	x0, y0 := s.cell(bounds.Min)
	x1, y1 := s.cell(bounds.Max)
	if len(s.starts) == 0 || (x1-x0+1)*(y1-y0+1) > int64(len(s.visitors)/2) {
		t.collect(self, bounds, s.visitors)
		return
	}
	for y := y0; y <= y1; y++ {
		for x := x0; x <= x1; x++ {
			b := s.bucketAt(x, y)
			t.collect(self, bounds, s.bucketed[s.starts[b]:s.starts[b+1]])
		}
	}
}

func (t *trigger) collect(self entity.ID, bounds geom.Rect, visitors []visitor) {
	for i := range visitors {
		v := &visitors[i]
		// One rarely taken branch in place of four that cannot be predicted.
		outside := max(bounds.Min.X-v.pos.X, v.pos.X-bounds.Max.X, bounds.Min.Y-v.pos.Y, v.pos.Y-bounds.Max.Y) > 0
		if !outside && v.id != self && t.takes(v.tags) && t.holds(v.pos) {
			t.found = append(t.found, v.id)
		}
	}
}

func (t *trigger) holds(pos geom.Vec) bool {
	if t.zone.form == proximityZone {
		return pos.Sub(t.at.Pos).LenSq() <= t.zone.radius*t.zone.radius
	}
	return t.zone.box.Contains(t.at.Local(pos))
}

func (t *trigger) bounds() geom.Rect {
	if t.zone.form == proximityZone {
		reach := geom.V(t.zone.radius, t.zone.radius)
		return geom.Rect{Min: t.at.Pos.Sub(reach), Max: t.at.Pos.Add(reach)}
	}
	box := t.zone.box
	return geom.Bounds([]geom.Vec{
		t.at.Apply(box.Min), t.at.Apply(box.Max), t.at.Apply(geom.V(box.Min.X, box.Max.Y)), t.at.Apply(geom.V(box.Max.X, box.Min.Y)),
	})
}
