package main

import (
	"container/list"
	"math/rand/v2"

	"game/vectors"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

type unit struct{ health int }

func (u *unit) hurt() { u.health-- }

type army struct {
	units []*unit
	cache map[int]int `framerail:"-"`
}

func (a *army) attack() {
	for _, u := range a.units {
		u.hurt()
	}
	a.cache[0]++
}

type score struct{ points int }

func (s *score) add() { s.points++ }

var calls int

func battle(s *stage.Setup) stage.Func {
	var red army
	var home score
	s.State("red", &red)
	s.State("home", &home)
	var away score
	turns := 0
	seen := map[int]bool{}
	own := rand.New(rand.NewPCG(1, 2))
	var tally vectors.Tally
	given, buffer, delta := s.Rand(), []int{}, 0.0
	return func(f *stage.Frame) error {
		buffer = append(buffer[:0], given.Int(), tally.Sum())
		delta = f.Delta.Seconds()
		local := 0
		f.For(1, 1, func(stage.Chunk) { local += int(delta) })
		red.attack()
		home.add()
		away.add()           // want `away changes from frame to frame`
		turns++              // want `turns changes`
		seen[turns] = true   // want `seen changes`
		turns += own.IntN(3) // want `own changes`
		tally.Add()          // want `tally changes`
		calls++              // want `calls changes`
		return nil
	}
}

type clock struct {
	ticks, alarms int
	history       []int
	scratch       []int `framerail:"-"`
}

func (c *clock) Init(s *stage.Setup) error {
	s.State("ticks", &c.ticks)
	s.Hash("alarms", &c.alarms)
	return nil
}

func (c *clock) Tick(*stage.Frame) error {
	c.ticks++
	c.scratch = append(c.scratch, 1)
	c.ring() // want `c.alarms changes`
	newest := &c.history[0]
	*newest = c.ticks // want `c.history changes`
	return nil
}

func (c *clock) ring() { c.alarms++ }

func liar(s *stage.Setup) stage.Func {
	s.Apply(stage.Stateless())
	heard := 0
	stage.On(s, func(*stage.Frame, int) error {
		heard++ // want `heard changes`
		return nil
	})
	return nil
}

type actor interface{ act() }

type walker struct{ steps int }

func (w *walker) act() { w.steps++ }

func byHand(s *stage.Setup) stage.Func {
	s.Apply(stage.Stateless())
	actors, queue, wheel := []actor{new(walker)}, list.New(), timer.NewWheel[int](1)
	return func(f *stage.Frame) error {
		for _, a := range actors {
			a.act() // want `actors changes`
		}
		queue.PushBack(queue.Len()) // want `queue changes`
		wheel.Advance(f.Time, nil)  // want `wheel changes`
		return nil
	}
}

// A stage that does not say that it can be saved needs only to offer its state.
func compared(s *stage.Setup) stage.Func {
	total := 0
	s.Hash("total", &total)
	return func(*stage.Frame) error { total++; return nil }
}

func sparks(s *stage.Setup) stage.Func {
	s.Apply(stage.Presentation())
	shown := 0.0
	return func(*stage.Frame) error { shown += 3 * rand.Float64(); return nil }
}

func main() {
	frames := 0
	pipeline.New(pipeline.Config{}).Add("meter", stage.Func(func(*stage.Frame) error { frames++; return nil }), stage.Presentation())
}
