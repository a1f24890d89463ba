package component

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/framerail/framerail/internal/reuse"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// MaxParticles is the most that one emitter can be given room for.
const MaxParticles = 1 << 20

// Emitter throws out particles, which fade as they age, and go with the entity
// when it is removed. Each gets from half to all of Speed and of Life.
//
// Actions: Emit(start|stop); Burst(count, x, y), in one colour, and at the entity
// unless a point is given; Hide; Show; ToggleVisibility; and, from trusted originators, Reset.
type Emitter struct {
	Rate float32 // particles a second while it emits
	Off  bool    // wait for Emit(start)
	Max  int     // alive at once, beyond which none is born; 0 is 4,096

	Life      time.Duration // 0 is 1 s
	Speed     float32
	Direction float32 // radians, in the entity's frame
	Spread    float32 // radians across; 0 is all round
	Gravity   geom.Vec
	Drag      float32 // the rate at which speed decays, per second

	Size   float32        // the diameter; 0 is 0.2
	Image  *render.Sprite `framerail:"shared"` // nil is a disc
	Colors []render.Color `framerail:"shared"` // one is picked at random; none is white
	Layer  int
	Blend  render.Blend
	Hidden bool
}

type emitter struct {
	Emitter     `framerail:"unhashed"`
	off, hidden bool
	owed        float32 // a fraction of a particle
	particles   []particle
	usage       reuse.Usage `framerail:"-"`
}

type particle struct {
	pos, velocity geom.Vec
	left, fade    float32 // life runs from 1 to 0, at fade a second
	color         render.Color
}

// Attach implements [Component].
func (m Emitter) Attach(s *Scene, e entity.ID) error {
	if err := m.check(); err != nil {
		return err
	}
	m.Max, m.Life, m.Size, m.Spread = cmp.Or(m.Max, 4096), cmp.Or(m.Life, time.Second), cmp.Or(m.Size, 0.2), cmp.Or(m.Spread, 2*math.Pi)
	if m.Colors = slices.Clone(m.Colors); len(m.Colors) == 0 {
		m.Colors = []render.Color{render.White}
	}
	return attach(s, s.emitters, e, emitter{Emitter: m, off: m.Off, hidden: m.Hidden})
}

func (m *Emitter) check() error {
	if err := checkAmounts("Rate Speed Spread Drag Size Life", m.Rate, m.Speed, m.Spread, m.Drag, m.Size, float32(m.Life.Seconds())); err != nil {
		return err
	}
	if m.Max < 0 || m.Max > MaxParticles {
		return fmt.Errorf("its Max is %d (use 0 to %d)", m.Max, MaxParticles)
	}
	if !m.Gravity.Finite() || !geom.Finite(m.Direction) {
		return errors.New("its Gravity and Direction must be finite")
	}
	return nil
}

// Detach implements [Component].
func (Emitter) Detach(s *Scene, e entity.ID) { s.emitters.Delete(e) }

// Particles returns how many of an entity's particles are alive.
func (s *Scene) Particles(e entity.ID) int {
	if m := s.emitters.Get(e); m != nil {
		return len(m.particles)
	}
	return 0
}

func (s *Scene) defineEmitters() {
	k := builtIn[emitter](s, "Emitter")
	s.emitters, k.update = k.values, s.updateEmitters
	k.On("Emit(start|stop)", func(m *emitter, c *entity.Call) error {
		on, err := needSwitch(c)
		if err == nil {
			m.off = !on
		}
		return err
	})
	k.On("Burst(count, x, y)", func(m *emitter, c *entity.Call) error {
		count, err := c.Int(0, 50)
		at, _ := s.Transform(c.Entity)
		if err == nil && c.Param(1)+c.Param(2) != "" {
			at.Pos, err = vecParam(c, 1)
		}
		if err == nil && count < 0 {
			err = fmt.Errorf("the count is %d (use 0 or more)", count)
		}
		if err == nil {
			pick := s.random.IntN(len(m.Colors))
			s.spray(m, at, count, m.Colors[pick:pick+1])
		}
		return err
	})
	k.onVisibility(func(m *emitter) *bool { return &m.hidden })
	k.OnTrusted("Reset", func(m *emitter, _ *entity.Call) error {
		m.off, m.hidden, m.owed, m.particles = m.Off, m.Hidden, 0, m.particles[:0]
		return nil
	})
	s.ageTask = func(c stage.Chunk) {
		for i := c.Lo; i < c.Hi; i++ {
			s.emitters.Values()[i].age(s.dt)
		}
	}
}

func (s *Scene) spray(m *emitter, at geom.Transform, count int, colors []render.Color) {
	for range min(count, m.Max-len(m.particles)) {
		angle := m.Direction + float32(s.between(-0.5, 0.5)*m.Spread)
		speed := m.Speed * s.between(1, 0.5)
		m.particles = append(m.particles, particle{
			pos:      at.Pos,
			velocity: at.Rot.Mul(geom.Angle(angle)).Apply(geom.V(speed, 0)),
			left:     1,
			fade:     1 / (float32(m.Life.Seconds()) * s.between(1, 0.5)),
			color:    colors[s.random.IntN(len(colors))],
		})
	}
}

func (s *Scene) between(a, b float32) float32 { return a + float32(float32(s.random.Float32())*(b-a)) }

func (s *Scene) updateEmitters(par stage.Parallel) {
	emitters := s.emitters.Values()
	if len(emitters) == 0 {
		return
	}
	stage.For(par, len(emitters), 16, s.ageTask)
	for i, e := range s.emitters.Entities() {
		if m := &emitters[i]; !m.off {
			m.owed = min(m.owed+float32(m.Rate*s.dt), MaxParticles)
			if count := int(m.owed); count > 0 {
				at, _ := s.Transform(e)
				s.spray(m, at, count, m.Colors)
				m.owed -= float32(count)
			}
		}
	}
}

func (m *emitter) age(dt float32) {
	pull, keep := m.Gravity.Scale(dt), 1/(1+float32(m.Drag*dt))
	living := 0
	for i := range m.particles {
		p := &m.particles[i]
		if p.left -= float32(p.fade * dt); p.left <= 0 {
			continue
		}
		p.velocity = p.velocity.Add(pull).Scale(keep)
		p.pos = p.pos.Add(p.velocity.Scale(dt))
		if living != i {
			m.particles[living] = *p
		}
		living++
	}
	m.particles = m.particles[:living]
	if room := cap(m.particles); m.usage.Note(living) && m.usage.Review(room, unsafe.Sizeof(particle{})) < room {
		m.particles = append([]particle{}, m.particles...) // not nil: that is hashed, and a restore changes when this happens
	}
}

func (m *emitter) draw(l *render.List) {
	if m.hidden || len(m.particles) == 0 {
		return
	}
	l.SetLayer(m.Layer)
	l.SetBlend(m.Blend)
	for i := range m.particles {
		p := &m.particles[i]
		color, size := render.Fade(p.color, min(2*p.left, 1)), m.Size*(1+p.left)/2
		if m.Image != nil {
			l.Sprite(m.Image, geom.Transform{Pos: p.pos, Rot: geom.Rot{Cos: 1}}, geom.V(size, size), color)
		} else {
			l.Circle(p.pos, size/2, render.Fill(color))
		}
	}
}
