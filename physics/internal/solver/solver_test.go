package solver

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

func TestKernelsSeeTheRightSizes(t *testing.T) {
	if unsafe.Sizeof(Row{}) != rowBytes || unsafe.Sizeof(geom.Transform{}) != rowBytes || unsafe.Sizeof(Manifold{}) != manifoldBytes {
		t.Error("a record's size differs from its constant")
	}
}

// tangle joins unit bodies at random by every kind of constraint, across all strips.
func tangle() (*Solver, []Manifold) {
	rng := rand.New(rand.NewPCG(3, 4))
	vec := func() geom.Vec { return geom.V(rng.Float32()-0.5, rng.Float32()-0.5) }
	s, manifolds := &Solver{}, make([]Manifold, 1)
	s.Reset([]int{40, 40, 40, 40})
	var rows []int32
	for i := range 160 {
		row := s.AddRow(i%4, int32(i))
		s.Pose[row], s.Vel[row].Linear, s.Inverse[row] = geom.At(vec(), rng.Float32()), vec().Scale(9), Inverse{1, 2}
		rows = append(rows, row)
	}
	for i := range 400 {
		a, b := rows[rng.IntN(80)], rows[80+rng.IntN(80)]
		if i%3 == 0 {
			a = rows[0] // more constraints than colours
		}
		if kind := Pin + Kind(i%12); kind <= Length {
			link := Link{Kind: kind, Locked: i%5 == 0, Anchors: Point{vec(), vec()}, Hertz: 2, Damping: 1, Lower: -0.1, Upper: 0.2, TopSpeed: 5, MotorSpeed: 1, MotorForce: 3, SpringForce: 9, Reference: geom.Angle(1)}
			if kind != Angle {
				link.Direction = vec().Unit()
			}
			s.SetLink(s.AddLink(kind, s.Home(a, b), a, b), &link, &LinkImpulses{})
			continue
		}
		manifolds = append(manifolds, Manifold{Normal: vec().Unit(), Friction: 0.5, Restitution: 0.3, Rolling: 0.1, Conveyor: 0.2, Points: [2]Point{{vec(), vec()}, {vec(), vec()}}})
		slot := s.AddContact(Contact, s.Home(a, b), a, b)
		if kind := Mover + Kind(i/24%2); i%24 == 11 { // between two bodies of one strip, so that momentum is kept
			s.RemoveContact(&slot)
			slot = s.AddContact(kind, i%5%4, rows[i%5%4], rows[i%5%4+4])
		}
		if s.SetManifold(&slot, manifolds, int32(len(manifolds)-1)); i%7 == 0 {
			s.RemoveContact(&slot)
		}
	}
	return s, manifolds
}

func momentum(s *Solver) (sum geom.Vec) {
	for _, v := range s.Vel {
		sum = sum.Add(v.Linear)
	}
	return sum
}

func TestEveryFormConservesMomentumAndGivesTheSameBits(t *testing.T) {
	var want []Row
	simdtest.Each(t, func(t *testing.T) {
		s, manifolds := tangle()
		before, start := momentum(s), slices.Clone(s.Vel)
		for range 3 {
			s.Step(nil, manifolds, Settings{Duration: 1. / 60, Substeps: 4, BounceSpeed: 0.1, Margin: 1})
		}
		if lost := momentum(s).Sub(before).Len(); lost > 0.05 || slices.Equal(s.Vel, start) {
			t.Errorf("momentum changed by %v, or no velocity did", lost)
		}
		if want == nil {
			want = s.Vel
		}
		if !slices.Equal(s.Vel, want) {
			t.Error("the velocities differ from the first form's")
		}
	})
}

func TestEveryFormFindsTheSameHits(t *testing.T) {
	var want []Hit
	simdtest.Each(t, func(t *testing.T) {
		s, manifolds := tangle()
		s.Step(nil, manifolds, Settings{Duration: 1. / 60, Substeps: 4, Margin: 1})
		var hits []Hit
		for strip := range s.Strips() + 1 {
			hits = s.Hits(strip, 1, hits)
		}
		if want == nil {
			want = hits
		}
		if len(hits) < 10 || !slices.Equal(hits, want) {
			t.Errorf("got %v, want %v", hits, want)
		}
	})
}

func TestEveryFormFindsTheWatchesThatAreDue(t *testing.T) {
	simdtest.Each(t, func(t *testing.T) {
		var s Solver
		var watches Watches
		s.Reset([]int{0})
		park := func(body int32, pose geom.Transform) int32 { return s.Parked(body, s.Park(body, body, pose)) }
		base := park(0, geom.At(geom.V(1, 2), 0.5))
		for i := range int32(20) {
			watches.Add(i, base, park(i+1, geom.At(geom.V(5, 0), 0)), 2)
		}
		if due := watches.Due(&s); !slices.Equal(due, []uint16{0xffff, 0xf}) {
			t.Errorf("of the new watches, %x are due", due)
		}
		for i := range 20 {
			watches.Allow(i, 0.1)
		}
		park(2, geom.At(geom.V(5.09, 0), 0))
		park(10, geom.At(geom.V(5, 0.11), 0))
		park(20, geom.At(geom.V(5, 0), 0.06))
		if moved := watches.Remove(&s, 0); moved != 19 {
			t.Errorf("watch %d took the free number", moved)
		}
		if due := watches.Due(&s); !slices.Equal(due, []uint16{1<<9 | 1, 0}) {
			t.Errorf("after moving, %x are due", due)
		}
	})
}

func TestACrowdSharesBlocksButNoBlockHasABodyTwice(t *testing.T) {
	const bodies = 120
	var s Solver
	s.Reset([]int{bodies})
	var slots []Slot
	lo, _ := s.Rows(0)
	for i := range int32(bodies) {
		s.AddRow(0, i+1)
	}
	for round := range 3 {
		for a := lo; a < lo+bodies; a++ {
			for b := lo; b < a; b++ {
				slots = append(slots, s.AddContact(Contact, 0, a, b))
			}
		}
		if p := &s.strips[0].contacts[0]; p.lanes() > 10*p.count {
			t.Errorf("round %d: %d constraints take %d lanes", round, p.count, p.lanes())
		}
		for _, block := range s.strips[0].contacts[0].blocks {
			rows := slices.DeleteFunc(slices.Concat(block.rows[0][:], block.rows[1][:]), func(row int32) bool { return row < lo*rowBytes })
			if slices.Sort(rows); len(rows) != len(slices.Compact(rows)) {
				t.Fatalf("round %d: a block has the rows %v", round, block.rows)
			}
		}
		for i := range slots {
			if i%7 != 0 && slots[i].Used() {
				s.RemoveContact(&slots[i])
			}
		}
	}
}

func TestEveryFormFindsTheSameStrainedBodies(t *testing.T) {
	var want []int32
	simdtest.Each(t, func(t *testing.T) {
		s, manifolds := tangle()
		s.Step(nil, manifolds, Settings{Duration: 1. / 60, Substeps: 4, Margin: 1})
		var strained, none []int32
		for strip := range s.Strips() + 1 {
			strained, none = s.Strained(strip, 1e-3, strained), s.Strained(strip, 1e6, none)
		}
		if want == nil {
			want = strained
		}
		if len(strained) < 10 || len(none) > 0 || !slices.Equal(strained, want) {
			t.Errorf("got %v and %v, want %v and none", strained, none, want)
		}
	})
}

func TestACopyBringsBackAStripWithoutItsOldContacts(t *testing.T) {
	var s, empty Solver
	empty.Reset([]int{2, 2})
	s.Reset([]int{2, 2})
	s.AddContact(Contact, 2, s.AddRow(0, 0), s.AddRow(1, 1))
	s.Reset([]int{2})
	s.ShareContacts([]int{1})
	if s.CopyFrom(&empty); s.Census().Constraints != 0 {
		t.Errorf("a copy of an empty solver has %+v", s.Census())
	}
}
