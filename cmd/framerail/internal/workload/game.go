package workload

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
)

const respawnDelay = 200 * time.Millisecond

// player stands in for the world outside: each 7 ms, an aim and a packet of 64 orders.
func player(ctx context.Context, sendOrder func(order), sendAim func(aim)) {
	random := rand.New(rand.NewPCG(2, 2))
	ticker := time.NewTicker(7 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		for range 64 {
			sendOrder(randomOrder(random))
		}
		sendAim(aim{random.Float32(), random.Float32()})
	}
}

// Background runs work from a stage's Init until its pipeline closes.
func Background(s *stage.Setup, work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	s.Cleanup(func() error {
		cancel()
		<-done
		return nil
	})
}

func buildGame(p *pipeline.Pipeline) error {
	b := newBattle()
	orders := pipeline.NewInbox[order](p, "network", pipeline.Network())
	aims := pipeline.NewInbox[aim](p, "input")

	p.Add("commands", stage.New(func(s *stage.Setup) stage.Func {
		stage.On(s, func(_ *stage.Frame, o order) error { b.obey(o); return nil })
		stage.On(s, func(_ *stage.Frame, a aim) error { b.camera = a; return nil })
		stage.On(s, func(_ *stage.Frame, r respawn) error { b.revive(r); return nil })
		Background(s, func(ctx context.Context) { // as on a real network, what does not fit is lost
			player(ctx, func(o order) { _ = orders.Post(o) }, func(a aim) { _ = aims.Post(a) })
		})
		return nil
	}), stage.Inline())
	for _, task := range b.tasksBeforeCombat() {
		task.addTo(p, stage.After("commands"))
	}
	p.Add("combat", stage.New(b.combatStage), stage.After("grid"))
	p.Add("health", stage.New(b.healthStage), stage.After("combat"))
	p.Add("audio", stage.New(b.audioStage))
	Task{"snapshot", []string{"health"}, b.pack}.addTo(p)
	return nil
}

func (b *battle) tasksBeforeCombat() []Task {
	steer := b.steer
	return []Task{
		{"steering", nil, func(loop stage.Parallel) { loop.For(unitCount, unitGrain, steer) }},
		{"grid", []string{"steering"}, b.fileUnits},
		{"animation", nil, b.animate},
	}
}

func (b *battle) combatStage(s *stage.Setup) stage.Func {
	hits := stage.Write[hit](s)
	fight := func(c stage.Chunk) {
		out := hits.In(c)
		out.EmitAll(b.fight(c, out.Spare(unitGrain/reload)))
	}
	return func(f *stage.Frame) error {
		f.For(unitCount, unitGrain, fight)
		return nil
	}
}

func (b *battle) healthStage(s *stage.Setup) stage.Func {
	hits, respawns := stage.Read[hit](s), stage.Timers[respawn](s)
	s.Hash("health", &b.health)
	return func(*stage.Frame) error {
		for _, h := range hits.Events() {
			if b.wound(h) {
				respawns.After(respawnDelay, respawn{h.Unit})
			}
		}
		return nil
	}
}

// audioStage plays the last frame's hits, so that it need not wait for this one's.
func (b *battle) audioStage(s *stage.Setup) stage.Func {
	hits := stage.Read[hit](s)
	return func(*stage.Frame) error {
		for _, h := range hits.Events() {
			b.play(h)
		}
		b.mixAudio()
		return nil
	}
}

// gameBaseline has channels for inboxes, time.AfterFunc for timers, and slices for events.
func gameBaseline(ctx context.Context, _ pipeline.Config) ([]Task, error) {
	b := newBattle()
	orders, aims, respawns := make(chan order, 4096), make(chan aim, 4096), make(chan respawn, unitCount)
	go player(ctx, func(o order) { offer(orders, o) }, func(a aim) { offer(aims, a) })

	var hits [unitCount / unitGrain][]hit
	var heard []hit
	fight := func(c stage.Chunk) { hits[c.Index] = b.fight(c, hits[c.Index][:0]) }
	tasks := []Task{{"commands", nil, func(stage.Parallel) {
		drain(respawns, b.revive)
		drain(orders, b.obey)
		drain(aims, func(a aim) { b.camera = a })
	}}}
	for _, task := range b.tasksBeforeCombat() {
		task.After = append(task.After, "commands")
		tasks = append(tasks, task)
	}
	return append(tasks,
		Task{"audio", []string{"commands"}, func(stage.Parallel) {
			for _, h := range heard {
				b.play(h)
			}
			b.mixAudio()
		}},
		Task{"combat", []string{"grid"}, func(loop stage.Parallel) { loop.For(unitCount, unitGrain, fight) }},
		Task{"health", []string{"combat"}, func(stage.Parallel) {
			heard = heard[:0]
			for _, chunk := range hits {
				heard = append(heard, chunk...)
			}
			for _, h := range heard {
				if b.wound(h) {
					time.AfterFunc(respawnDelay, func() { offer(respawns, respawn{h.Unit}) })
				}
			}
		}},
		Task{"snapshot", []string{"health"}, b.pack},
	), nil
}

// offer sends an event if the channel has room.
func offer[T any](to chan<- T, event T) {
	select {
	case to <- event:
	default:
	}
}

// drain handles the events that are in the channel now.
func drain[T any](from <-chan T, handle func(T)) {
	for range len(from) {
		handle(<-from)
	}
}
