package component

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/state"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/entity"
)

// memory is what a scene remembers apart from its components.
type memory struct {
	now      time.Duration
	idle     time.Duration // for which its stage has been disabled, or not yet loaded
	source   rand.PCG      // of Rand without a pipeline
	tagNames []string      // by bit
	looks    uint64        // how often triggers have looked
	sounds   []audio.Play

	scene *Scene `framerail:"-"`
}

// CopyFrom makes s the same as src: its entities, components and physics world. Both must have
// been set up by the same code, except that a zero Scene can hold a copy. Pictures and
// grids are shared, not copied, and a script host saves itself.
func (s *Scene) CopyFrom(src *Scene) {
	if s.world == nil {
		s.world = new(entity.World)
	}
	s.world.CopyFrom(src.world)
	if src.config.Physics != nil {
		if s.config.Physics == nil {
			s.config.Physics = new(physics.World)
		}
		s.config.Physics.CopyFrom(src.config.Physics)
	}
	state.Copy(&s.memory, &src.memory)
}

type writtenScene struct {
	Memory            memory
	Entities, Physics []byte
}

// MarshalBinary returns what CopyFrom copies, with the pictures and grids, in a form that another process can load.
func (s *Scene) MarshalBinary() (_ []byte, err error) {
	out := writtenScene{Memory: s.memory}
	if out.Entities, err = s.world.MarshalBinary(); err != nil {
		return nil, err
	}
	if s.config.Physics != nil {
		if out.Physics, err = s.config.Physics.MarshalBinary(); err != nil {
			return nil, err
		}
	}
	return state.Marshal(&out)
}

// UnmarshalBinary loads what MarshalBinary wrote, into a scene from NewScene that has the
// same kinds of component. After an error the scene is unchanged.
func (s *Scene) UnmarshalBinary(data []byte) error {
	var in writtenScene
	if err := state.Unmarshal(data, &in); err != nil {
		return fmt.Errorf("component: %w", err)
	}
	if s.world == nil || in.Physics != nil && s.config.Physics == nil {
		return errors.New("component: make the scene with NewScene before loading it, with a physics world if the saved one had one")
	}
	var before Scene
	before.CopyFrom(s)
	err := s.load(&in)
	if err != nil {
		s.CopyFrom(&before)
	}
	return err
}

func (s *Scene) load(in *writtenScene) error {
	if err := s.world.UnmarshalBinary(in.Entities); err != nil {
		return err
	}
	if in.Physics != nil {
		if err := s.config.Physics.UnmarshalBinary(in.Physics); err != nil {
			return err
		}
	}
	state.Copy(&s.memory, &in.Memory)
	if err := s.CheckLoaded(); err != nil {
		return fmt.Errorf("component: %w", err)
	}
	return nil
}
