package render

import (
	"slices"
	"time"

	"github.com/framerail/framerail/render/internal/command"
)

// Motion is a scene and the one before it, from which pictures in between can
// be made. It reuses its memory. One goroutine at a time may use it.
type Motion struct {
	From, To Scene
	Time     time.Duration // simulated, of To
	Step     time.Duration // from From to To; 0 if there is no From yet

	// A list that is recorded less often than the others goes only a part of its
	// way in one Step. Those with no phase go all of it.
	phases []phase
	camera phase

	fromLists, toLists, mixedLists listCopies
	mixed                          Scene
	rewinder                       command.Rewinder
}

// phase is the fractions of a list's way that lie before and after a Step.
type phase struct{ before, after float32 }

func (p phase) at(t float32) float32 { return min(1, p.before+float32((1-p.before-p.after)*t)) }

// Set makes m a copy of src that shares no list with it.
func (m *Motion) Set(src *Motion) {
	m.From, m.To = m.fromLists.copy(&src.From), m.toLists.copy(&src.To)
	m.Time, m.Step, m.phases, m.camera = src.Time, src.Step, append(m.phases[:0], src.phases...), src.camera
}

// At returns To with its camera, and each command that has an ID, a fraction t
// of the way from where it was in From. The result is valid until the next At.
func (m *Motion) At(t float32) *Scene {
	if !(t < 1) { // NaN too
		t = 1
	}
	if len(m.From.Lists) == 0 {
		return &m.To
	}
	t = max(t, 0)
	m.mixed = m.mixedLists.copy(&m.To)
	if t := m.camera.at(t); t < 1 {
		m.mixed.Camera = m.From.Camera.lerp(m.To.Camera, t)
	}
	for i, old := range m.From.Lists[:min(len(m.From.Lists), len(m.To.Lists))] {
		var p phase
		if i < len(m.phases) {
			p = m.phases[i]
		}
		if t := p.at(t); old != nil && t < 1 {
			m.rewinder.Rewind(&m.mixed.Lists[i].buf, &old.buf, t)
		}
	}
	return &m.mixed
}

func (m *Motion) hasLists() bool {
	return slices.ContainsFunc(m.To.Lists, func(l *List) bool { return l != nil })
}

type listCopies []*List

// copy returns s with its lists copied into c.
func (c *listCopies) copy(s *Scene) Scene {
	for len(*c) < len(s.Lists) {
		*c = append(*c, &List{})
	}
	copied := *s
	copied.Lists = (*c)[:len(s.Lists)]
	for i, l := range copied.Lists {
		if l.Reset(); s.Lists[i] != nil {
			l.Append(s.Lists[i])
		}
	}
	return copied
}
