package component

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Trigger fires actions when other entities enter and leave a zone. It looks
// once in each Update. First it fires the exits, then an entry and an exit for whatever has
// gone right through since it last looked, then the entries: each in the order of their IDs. An entity that is removed inside the zone leaves it.
//
// Actions: GetInside and, from trusted originators, Enable, Disable and Reset.
// After Disable, those inside leave. Reset forgets them, and rearms a trigger that is Once.
type Trigger struct {
	Zone    Zone
	Filter  Filter
	OnEnter []Effect
	OnExit  []Effect

	Once     bool // only the first entity to enter counts
	Disabled bool
}

// Zone is the region that a trigger watches. It moves and turns with the trigger's entity.
type Zone struct {
	form   zoneForm
	box    geom.Rect
	radius float32       // of a Proximity, or round a Volume
	shape  physics.Shape `framerail:"shared"`
}

type zoneForm uint8

const (
	areaZone zoneForm = iota + 1
	proximityZone
	volumeZone
)

// Area is a rectangle that holds the entities whose positions lie in it.
func Area(box geom.Rect) Zone { return Zone{form: areaZone, box: box} }

// Proximity holds the entities whose positions are within a distance.
func Proximity(distance float32) Zone { return Zone{form: proximityZone, radius: distance} }

// Volume is a convex shape that holds the entities whose bodies overlap it at all.
func Volume(shape physics.Shape) Zone {
	shape.Points = slices.Clone(shape.Points)
	reach := max(shape.Size.Len()/2, shape.A.Len(), shape.B.Len())
	for _, p := range shape.Points {
		reach = max(reach, p.Len())
	}
	return Zone{form: volumeZone, shape: shape, radius: shape.Offset.Len() + reach + shape.Radius}
}

// Filter says which entities a trigger notices. The zero Filter takes all, walls included.
type Filter struct {
	Tags    []string             // it must have one of these, if any are given
	Without []string             // it must have none of these
	Func    func(entity.ID) bool // asked last, in each Update; it must change nothing
}

type trigger struct {
	watch

	off, spent bool
	inside     []entity.ID // sorted

	at, last geom.Transform // at this look and the one before
	watched  bool           // it was watching at the latest look
	sweeps   bool           // and at the one before, and has not been teleported since
}

// watch is the part of a trigger that never changes.
type watch struct {
	zone            Zone
	accept          *func(entity.ID) bool `framerail:"shared"` // a pointer, so that one from the start needs no registering
	onEnter, onExit []effect              `framerail:"shared"`
	with, without   tagSet
	once, startsOff bool
}

// Attach implements [Component].
func (t Trigger) Attach(s *Scene, e entity.ID) error {
	w := watch{zone: t.Zone, once: t.Once, startsOff: t.Disabled}
	if accept := t.Filter.Func; accept != nil {
		w.accept = &accept
	}
	var bad [4]error
	w.with, bad[0] = s.intern(t.Filter.Tags)
	w.without, bad[1] = s.intern(t.Filter.Without)
	w.onEnter, bad[2] = parseEffects(t.OnEnter, true)
	w.onExit, bad[3] = parseEffects(t.OnExit, true)
	if err := errors.Join(s.checkZone(t.Zone), errors.Join(bad[:]...)); err != nil {
		return err
	}
	return attach(s, s.triggers, e, trigger{watch: w, off: t.Disabled})
}

// Detach implements [Component].
func (Trigger) Detach(s *Scene, e entity.ID) { s.triggers.Delete(e) }

func (s *Scene) checkZone(z Zone) error {
	switch z.form {
	case areaZone:
		size := z.box.Size()
		return checkAmounts("width height", size.X, size.Y)
	case proximityZone:
		return checkAmounts("distance", z.radius)
	case volumeZone:
		if s.config.Physics == nil {
			return errors.New("a Volume needs a physics world (set Config.Physics, or use an Area)")
		}
		_, err := s.config.Physics.Overlapping(nil, z.shape, geom.At(geom.Vec{}, 0), physics.Query{})
		return err
	}
	return errors.New("it has no Zone (use Area, Proximity or Volume)")
}

func (s *Scene) defineTriggers() {
	k := builtIn[trigger](s, "Trigger")
	s.triggers, s.senseTask, k.update = k.values, s.sense, s.updateTriggers
	k.hash = hashOf(k.values, func(t *trigger) (sum uint64) {
		for _, e := range t.inside {
			sum = mix(sum, uint64(e))
		}
		return mixFlag(mix(mixFlag(sum, t.off), 1), t.spent)
	})
	k.On("GetInside", func(t *trigger, c *entity.Call) error {
		var names []string
		for _, e := range t.inside {
			names = append(names, s.world.Name(e))
		}
		c.Return(strings.Join(names, ", "))
		return nil
	})
	k.OnTrusted("Enable", func(t *trigger, _ *entity.Call) error { t.off = false; return nil })
	k.OnTrusted("Disable", func(t *trigger, _ *entity.Call) error { t.off = true; return nil })
	k.OnTrusted("Reset", func(t *trigger, _ *entity.Call) error {
		t.off, t.spent, t.watched, t.inside = t.startsOff, false, false, t.inside[:0]
		return nil
	})
}

func (t *trigger) watching() bool { return !t.off && (!t.spent || len(t.inside) > 0) }

func (t *trigger) takes(tags tagSet) bool {
	return (t.with == 0 || tags&t.with != 0) && tags&t.without == 0
}

// updateTriggers senses for all the triggers before any fires, so that they see one moment.
func (s *Scene) updateTriggers(par stage.Parallel) {
	n := s.triggers.Len()
	if s.looks++; n == 0 {
		return
	}
	s.gatherVisitors()
	s.sightings = slices.Grow(s.sightings[:0], n)[:n]
	stage.For(par, n, 32, s.senseTask)
	visit(s, s.triggers, s.fireTrigger)
}

func (s *Scene) fireTrigger(i int, e entity.ID, t *trigger) {
	found, crossed := s.sightings[i].found, s.sightings[i].crossed
	if !t.watched { // an earlier one's effects may have reset or replaced it
		found, crossed = nil, nil
	}
	if len(crossed) == 0 && t.accept == nil && slices.Equal(found, t.inside) {
		return
	}
	crossed = slices.DeleteFunc(crossed, func(other entity.ID) bool { return slices.Contains(t.inside, other) })
	if t.accept != nil {
		refuses := func(other entity.ID) bool { return !s.world.Alive(other) || !(*t.accept)(other) }
		found, crossed = slices.DeleteFunc(found, refuses), slices.DeleteFunc(crossed, refuses)
	}
	switch {
	case t.spent:
		found, crossed = slices.DeleteFunc(found, func(other entity.ID) bool { return !slices.Contains(t.inside, other) }), nil
	case t.once && len(crossed) > 0:
		found, crossed, t.spent = nil, crossed[:1], true
	case t.once && len(found) > 0:
		found, t.spent = found[:1], true
	}
	s.changes = appendMissing(s.changes[:0], t.inside, found)
	exits := len(s.changes)
	s.changes = appendMissing(s.changes, found, t.inside)
	t.inside = append(t.inside[:0], found...)

	onEnter, onExit := t.onEnter, t.onExit
	for _, other := range s.changes[:exits] {
		s.fireFor(e, onExit, other)
	}
	for _, other := range crossed {
		s.fireFor(e, onEnter, other)
		s.fireFor(e, onExit, other)
	}
	for _, other := range s.changes[exits:] {
		s.fireFor(e, onEnter, other)
	}
}

func (s *Scene) fireFor(e entity.ID, effects []effect, other entity.ID) {
	if !s.world.Alive(e) { // an effect removed it, as with a pickup, which only one visitor may have
		return
	}
	if err := s.fire(effects, entity.Here, e, other); err != nil {
		s.report(fmt.Errorf("component: Trigger of %s: %w", s.world.Name(e), err))
	}
}

// appendMissing appends the members of a that are not in b. Both are sorted.
func appendMissing(to, a, b []entity.ID) []entity.ID {
	for _, e := range a {
		for len(b) > 0 && b[0] < e {
			b = b[1:]
		}
		if len(b) == 0 || b[0] != e {
			to = append(to, e)
		}
	}
	return to
}
