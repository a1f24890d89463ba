package physics_test

import (
	"slices"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
)

// A moment is a chaos as it was before a step, but for its world.
type moment struct {
	seed           uint64
	bodies, joints int
	hash, digest   uint64 // after the step
}

// relive takes a step whose changes depend only on the moment, and returns the moment with its results.
func (c *chaos) relive(m moment, par stage.Parallel) moment {
	c.reseed(m.seed)
	c.bodies, c.joints, c.digest, c.open = c.bodies[:m.bodies], c.joints[:m.joints], 0, nil
	changes := 0
	if m.seed%200 < 60 || m.seed%32 == 0 { // with lulls, in which islands sleep
		changes = 2 + m.bodies/100
	}
	if m.seed%170 == 169 {
		c.ShrinkSoon()
	}
	for range changes {
		c.change()
	}
	if par != nil && m.seed%16 == 0 { // when the layout may be broken, and bodies are new
		c.ok(c.UnmarshalBinary(c.written()))
	}
	c.step(par, 0)
	m.hash, m.digest = c.Hash(), c.digest
	return m
}

func TestGoingBackNeverChangesABit(t *testing.T) {
	for seed, size := range []int{10, 60, 150, 650} {
		steps := 450
		if size > 500 || testing.Short() {
			steps = 90
		}
		c, dice := newChaos(t, uint64(seed), size), newChaos(t, 99, 0)
		for i := range seed % 2 * 10 * min(size, 60) { // so that few of the bodies are awake
			c.add(fixed(float32(i), 100), physics.Circle(0.2))
		}
		var ring [8]physics.World
		var first physics.World
		first.CopyFrom(c.World)
		var past []moment
		for step := range steps {
			ring[step%len(ring)].CopyFrom(c.World)
			if step%5 == 0 {
				c.ok(ring[step%len(ring)].SameAs(c.World))
			}
			past = append(past, c.relive(moment{seed: uint64(step), bodies: len(c.bodies), joints: len(c.joints)}, nil))
			from, saved := max(step-dice.rng.IntN(len(ring)), 0), &first
			if step == steps-1 {
				from = 0
			} else if saved = &ring[from%len(ring)]; !dice.oneIn(9) {
				continue
			}
			bodies, joints := slices.Clone(c.bodies), slices.Clone(c.joints)
			c.relive(moment{seed: 1, bodies: len(bodies), joints: len(joints)}, nil) // a future to abandon
			c.bodies, c.joints = bodies, joints
			c.CopyFrom(saved)
			if c.ok(c.SameAs(saved)); dice.oneIn(2) {
				c.ok(c.UnmarshalBinary(c.written()))
			}
			for _, want := range past[from:] {
				if got := c.relive(want, threads(1+step%3)); got != want {
					t.Fatalf("%d bodies, back from step %d to %d: got %+v, want %+v", size, step, from, got, want)
				}
			}
		}
	}
}

func TestSavingIntoARingDoesNotAllocate(t *testing.T) {
	r := newRig(t, physics.Config{Gravity: earth.Gravity, NoSleep: true})
	r.floor()
	for i := range 60 {
		r.add(physics.BodyDef{Tag: uint64(i + 1), Position: at(float32(i%20), float32(i/20)+0.5).Position}, solids["box"])
	}
	var ring [8]physics.World
	round := func() {
		for i := range ring {
			ring[i].CopyFrom(r.World)
			r.ok(r.Step(nil, dt))
		}
		r.CopyFrom(&ring[4])
	}
	for range 20 {
		round()
	}
	r.expect(alloctest.PerRun(10, round) == 0, "saving and restoring allocate")
}
