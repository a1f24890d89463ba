// A deserialized scene may come from a stranger. These checks refuse whatever would make it panic or never end a frame.
// They accept any value that a scene can reach by itself, such as a position that has overflowed, or its own saves would be lost.

package component

import (
	"errors"
	"fmt"
	"slices"
)

// CheckLoaded checks what depends on more than one component. The stores have each component check itself.
func (m *memory) CheckLoaded() error {
	s := m.scene
	if m.now < 0 || m.idle < 0 || len(m.tagNames) > MaxTags || len(m.sounds) > maxWaitingSounds {
		return errors.New("the scene's clock is negative, or it has too many tags or sounds")
	}
	for _, k := range s.kinds {
		if k.saved != k.store {
			return fmt.Errorf("its %s components are not in their store", k.name)
		}
	}
	for e, p := range s.places.All() {
		if p.hasBody() && s.config.Physics == nil {
			return fmt.Errorf("%s has a Body, and the scene has no physics world (set Config.Physics)", s.world.Name(e))
		}
	}
	if s.characters.Len() > 0 && s.config.Physics == nil {
		return errors.New("it has characters, and no physics world (set Config.Physics)")
	}
	for e, t := range s.triggers.All() {
		if err := s.checkZone(t.zone); err != nil {
			return fmt.Errorf("the Trigger of %s: %w", s.world.Name(e), err)
		}
	}
	for e, p := range s.sprites.All() {
		if p.born < 0 || p.born > m.now {
			return fmt.Errorf("the Sprite of %s began at %v, and the scene is at %v", s.world.Name(e), p.born, m.now)
		}
	}
	for e, keys := range s.mappers.All() {
		if err := (*keys).check(); err != nil {
			return fmt.Errorf("the InputMapper of %s: %w", s.world.Name(e), err)
		}
	}
	return nil
}

func (m *mapper) check() error {
	if m == nil || m.keys == nil {
		return errors.New("it has no keys")
	}
	return m.keys.CheckLoaded()
}

func (t *trigger) CheckLoaded() error {
	if t.accept != nil && *t.accept == nil || !slices.IsSorted(t.inside) {
		return errors.New("its filter has no function, or those inside are out of order")
	}
	return nil
}

func (m *machine) CheckLoaded() error {
	if m.current < 0 || m.current >= len(m.states) {
		return fmt.Errorf("it is in state %d of %d", m.current, len(m.states))
	}
	return nil
}

func (n *navigator) CheckLoaded() error {
	if n.grid == nil || n.next < 0 {
		return errors.New("it has no grid, or is before the start of its path")
	}
	return nil
}

func (p *sprite) CheckLoaded() error {
	if p.FrameTime == 0 {
		return errors.New("its FrameTime is 0")
	}
	return p.check()
}

func (m *emitter) CheckLoaded() error {
	if len(m.Colors) == 0 || len(m.particles) > m.Max || !(m.owed >= 0 && m.owed <= MaxParticles) {
		return errors.New("it has no colours, or an impossible number of particles")
	}
	return m.check()
}
