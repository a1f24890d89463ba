package component

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// Component is a description of one part of an entity. An entity has at most one of each type.
type Component interface {
	// Attach gives the entity the component, in place of any of the same type.
	Attach(*Scene, entity.ID) error
	// Detach takes the component of this type from the entity, with its handlers.
	Detach(*Scene, entity.ID)
}

// Config describes a scene. The zero value works, but has no bodies.
type Config struct {
	Entities *entity.World          // nil makes one
	Physics  *physics.World         // for Body components; the scene does not step it
	Sounds   map[string]audio.Sound // by the names that actions and scripts use
	YUp      bool                   // +Y is up the picture, as in render.Camera

	// Trust says which peers may run any action on any entity, those that edit the
	// scene included, such as Remove and Teleport. With nil, only this process and a client's server may.
	Trust func(entity.Origin) bool

	Seed uint64 // of Rand without a pipeline; in one, the pipeline's seed counts
}

// Scene holds the components of a world's entities. One goroutine at a time may
// change it, and any number may read it while none does.
//
// As a stage it does the work of an entity.Stage too, so do not add one beside it.
type Scene struct {
	// Requests is the entity stage inside this one. Set its Admit or Topic before the start.
	Requests *entity.Stage

	config Config
	world  *entity.World
	random *rand.Rand
	kinds  []*kind
	memory

	// The stores through which the built-in kinds read each other.
	places     *entity.Store[place]
	tags       *entity.Store[tagSet]
	movers     *entity.Store[mover]
	characters *entity.Store[physics.Mover]
	navigators *entity.Store[navigator]
	mappers    *entity.Store[*mapper]
	triggers   *entity.Store[trigger]
	machines   *entity.Store[machine]
	sprites    *entity.Store[sprite]
	emitters   *entity.Store[emitter]
	speakers   *entity.Store[Speaker]

	scripts      ScriptHost
	finders      map[*ai.Grid]*ai.Pathfinder
	bodyHandlers []entity.Handler // what a Body has beyond a Place

	sensing
	driving
	delta     time.Duration // of the Update under way
	dt        float32       // the same, in seconds
	ageTask   func(stage.Chunk)
	drawTask  func(*render.List, stage.Chunk)
	visiting  []entity.ID
	firing    int // calls of fire that are under way
	problems  []error
	usage     reuse.Usage
	uncounted int // problems beyond maxProblems

	ports
}

// NewScene returns a scene with no components.
func NewScene(config Config) *Scene {
	if config.Entities == nil {
		config.Entities = entity.NewWorld()
	}
	if config.Trust != nil {
		config.Entities.SetTrust(config.Trust)
	}
	s := &Scene{
		Requests: entity.NewStage(config.Entities),
		config:   config,
		world:    config.Entities,
	}
	s.scene = s
	s.source.Seed(config.Seed, 0)
	s.random = rand.New(&s.source)
	s.definePlaces()
	s.defineTags()
	s.defineTriggers()
	s.defineMachines()
	s.defineNavigators()
	s.defineMovers()
	s.defineMappers()
	s.defineSprites()
	s.defineEmitters()
	s.defineSpeakers()
	return s
}

// Entities returns the scene's world.
func (s *Scene) Entities() *entity.World { return s.world }

// Physics returns the world that holds the bodies, or nil.
func (s *Scene) Physics() *physics.World { return s.config.Physics }

// Time returns the scene's simulated time: the sum that Update has covered, or in a pipeline
// the frame's, less any for which the scene was disabled or not yet loaded.
func (s *Scene) Time() time.Duration { return s.now }

// Rand returns the scene's seeded random source. Using it changes the scene.
func (s *Scene) Rand() *rand.Rand { return s.random }

// Spawn makes an entity with the given components, and a name unless that is "".
// If one cannot be attached, there is no entity.
func (s *Scene) Spawn(name string, components ...Component) (e entity.ID, err error) {
	if name == "" {
		e = s.world.Spawn()
	} else if e, err = s.world.SpawnNamed(name); err != nil {
		return 0, err
	}
	if err := s.Add(e, components...); err != nil {
		s.world.Remove(e)
		return 0, err
	}
	return e, nil
}

// Add attaches components in order, and stops at the first that fails.
func (s *Scene) Add(e entity.ID, components ...Component) error {
	if !s.world.Alive(e) {
		return fmt.Errorf("component: %v: %w", e, entity.ErrNoEntity)
	}
	for i, c := range components {
		if c == nil {
			return fmt.Errorf("component: component %d of %s is nil", i+1, s.world.Name(e))
		}
		if err := c.Attach(s, e); err != nil {
			return fmt.Errorf("%T of %s: %w", c, s.world.Name(e), err)
		}
	}
	return nil
}

// Exec runs an action in this process.
func (s *Scene) Exec(e entity.ID, action string, params ...string) (entity.Result, error) {
	return s.world.Exec(entity.Local, e, entity.Do(action, params...))
}

// Update advances the scene by dt: triggers, timed transitions, routes,
// movement, particles, then the kinds that you have defined. Step the physics world after it.
//
// It always does all of that. The error joins what went wrong in actions that
// components have fired since the last Update.
func (s *Scene) Update(par stage.Parallel, dt time.Duration) error {
	if dt < 0 {
		return fmt.Errorf("component: cannot update by %v (time runs forward only)", dt)
	}
	s.now += dt
	s.world.Tidy()
	return s.advance(par, dt)
}

func (s *Scene) advance(par stage.Parallel, dt time.Duration) error {
	s.delta, s.dt = dt, float32(dt.Seconds())
	for _, k := range s.kinds {
		if k.update != nil {
			k.update(par)
		}
	}
	s.trim()

	if s.uncounted > 0 {
		s.problems = append(s.problems, fmt.Errorf("component: and %d more", s.uncounted))
	}
	err := errors.Join(s.problems...)
	s.problems, s.uncounted = s.problems[:0], 0
	return err
}

// trim gives back the scratch memory that only a crowd needed.
func (s *Scene) trim() {
	const bytesEach = 64
	if room := max(cap(s.visitors), cap(s.visiting)); s.usage.Note(s.world.Len()) && s.usage.Review(room, bytesEach) < room {
		s.sensing, s.visiting = sensing{senseTask: s.senseTask}, nil
	}
}

const maxProblems = 8

// report keeps an error that has no caller to go to.
func (s *Scene) report(err error) {
	switch {
	case err == nil:
	case len(s.problems) < maxProblems:
		s.problems = append(s.problems, err)
	default:
		s.uncounted++
	}
}

func (s *Scene) up() geom.Vec {
	if s.config.YUp {
		return geom.V(0, 1)
	}
	return geom.V(0, -1)
}
