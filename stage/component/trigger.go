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
// once in each Update. Exits fire before entries, each in the order of their
// IDs. An entity that is removed inside the zone leaves it.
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
	radius float32
	shape  physics.Shape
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
	return Zone{form: volumeZone, shape: shape}
}

// Filter says which entities a trigger notices. The zero Filter takes all, walls included.
type Filter struct {
	Tags    []string             // it must have one of these, if any are given
	Without []string             // it must have none of these
	Func    func(entity.ID) bool // asked last, in each Update; it must change nothing
}

type trigger struct {
	zone            Zone                 `framerail:"-"`
	accept          func(entity.ID) bool `framerail:"-"`
	onEnter, onExit []effect             `framerail:"-"`
	with, without   tagSet

	once, startsOff bool
	off, spent      bool
	inside          []entity.ID // sorted

	// Scratch for one Update.
	at    geom.Transform `framerail:"-"`
	found []entity.ID    `framerail:"-"`
	parts []physics.Part `framerail:"-"`
}

// Attach implements [Component].
func (t Trigger) Attach(s *Scene, e entity.ID) error {
	state := &trigger{zone: t.Zone, accept: t.Filter.Func, once: t.Once, startsOff: t.Disabled, off: t.Disabled}
	var bad [4]error
	state.with, bad[0] = s.tags.intern(t.Filter.Tags)
	state.without, bad[1] = s.tags.intern(t.Filter.Without)
	state.onEnter, bad[2] = parseEffects(t.OnEnter, true)
	state.onExit, bad[3] = parseEffects(t.OnExit, true)
	if err := errors.Join(s.checkZone(t.Zone), errors.Join(bad[:]...)); err != nil {
		return err
	}
	return attach(s, s.triggers, e, state)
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
	k := define(s, &s.triggers, "Trigger")
	s.senseTask = s.sense
	k.on("GetInside", func(t **trigger, c *entity.Call) error {
		var names []string
		for _, e := range (*t).inside {
			names = append(names, s.world.Name(e))
		}
		c.Return(strings.Join(names, ", "))
		return nil
	})
	k.onTrusted("Enable", func(t **trigger, _ *entity.Call) error { (*t).off = false; return nil })
	k.onTrusted("Disable", func(t **trigger, _ *entity.Call) error { (*t).off = true; return nil })
	k.onTrusted("Reset", func(state **trigger, _ *entity.Call) error {
		t := *state
		t.off, t.spent, t.inside, t.found = t.startsOff, false, t.inside[:0], t.found[:0]
		return nil
	})
}

func (t *trigger) watching() bool { return !t.off && (!t.spent || len(t.inside) > 0) }

func (t *trigger) takes(tags tagSet) bool {
	return (t.with == 0 || tags&t.with != 0) && tags&t.without == 0
}

// updateTriggers senses for all the triggers before any fires, so that they see one moment.
func (s *Scene) updateTriggers(par stage.Parallel) {
	if s.triggers.Len() == 0 {
		return
	}
	s.gatherVisitors()
	stage.For(par, s.triggers.Len(), 32, s.senseTask)
	visit(s, s.triggers, s.fireTrigger)
}

func (s *Scene) fireTrigger(e entity.ID, t *trigger) {
	if t.accept != nil {
		t.found = slices.DeleteFunc(t.found, func(other entity.ID) bool { return !s.world.Alive(other) || !t.accept(other) })
	}
	switch {
	case t.spent:
		t.found = slices.DeleteFunc(t.found, func(other entity.ID) bool { return !slices.Contains(t.inside, other) })
	case t.once && len(t.found) > 0:
		t.found, t.spent = t.found[:1], true
	}
	if slices.Equal(t.found, t.inside) {
		return
	}
	s.changes = appendMissing(s.changes[:0], t.inside, t.found)
	exits := len(s.changes)
	s.changes = appendMissing(s.changes, t.found, t.inside)
	t.inside = append(t.inside[:0], t.found...)
	for i, other := range s.changes {
		effects := t.onEnter
		if i < exits {
			effects = t.onExit
		}
		if !s.world.Alive(e) { // an effect removed it, as with a pickup, which only one visitor may have
			return
		}
		if err := s.fire(effects, entity.Here, e, other); err != nil {
			s.report(fmt.Errorf("component: Trigger of %s: %w", s.world.Name(e), err))
		}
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
