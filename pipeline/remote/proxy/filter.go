package proxy

import (
	"fmt"
	"math"

	"github.com/framerail/framerail/stage"
)

// Filter is a stage that passes events from one topic of type T to another.
type Filter[T any] struct {
	From, To stage.Topic
	// Keep chooses the events. nil keeps all.
	Keep func(T) bool
	// PerSecond is the most that pass in a simulated second, and at once. 0 is no limit.
	PerSecond float64

	in     *stage.Reader[T]
	out    *stage.Writer[T]
	excess *stage.Writer[Excess]
	name   string
	credit float64
}

// Excess is the event that counts what a Filter's rate has kept back in one Tick.
type Excess struct {
	Filter string
	Events int
}

// Init declares the filter's topics.
func (f *Filter[T]) Init(s *stage.Setup) error {
	if f.From == f.To {
		return fmt.Errorf("proxy: the filter's From and To are both %q, so it would read its own output; name one of them", f.From)
	}
	if f.PerSecond < 0 || math.IsNaN(f.PerSecond) {
		return fmt.Errorf("proxy: the filter's PerSecond is %v; make it positive, or 0 for no limit", f.PerSecond)
	}
	f.in, f.out, f.excess = stage.Read[T](s, f.From), stage.Write[T](s, f.To), stage.Write[Excess](s)
	f.name, f.credit = s.Name(), max(f.PerSecond, 1)
	s.State("credit", &f.credit)
	return nil
}

// Tick passes the batch on.
func (f *Filter[T]) Tick(frame *stage.Frame) error {
	f.credit = min(f.credit+float64(frame.Delta.Seconds()*f.PerSecond), max(f.PerSecond, 1))
	over := 0
	for _, event := range f.in.Events() {
		switch {
		case f.Keep != nil && !f.Keep(event):
		case f.PerSecond > 0 && f.credit < 1:
			over++
		default:
			f.credit--
			f.out.Emit(event)
		}
	}
	if over > 0 {
		f.excess.Emit(Excess{f.name, over})
	}
	return nil
}
