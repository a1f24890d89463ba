package component

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/proptest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

func noting(zone Zone) Trigger {
	return Trigger{Zone: zone, OnEnter: Fire("log", "Note(in, $other)"), OnExit: Fire("log", "Note(out, $other)")}
}

func TestEachZoneFiresOnEntryAndExit(t *testing.T) {
	for _, zone := range []Zone{Area(geom.Rect{Min: geom.V(-2, -2), Max: geom.V(2, 2)}), Proximity(2), Volume(physics.Circle(2))} {
		r, trigger := newRig(t, Config{}), noting(zone)
		trigger.Filter = Filter{Tags: []string{"Bot"}, Without: []string{"ghost"}, Func: func(e entity.ID) bool { return r.world.Name(e) != "vip" }}
		goal := r.spawn("goal", Place{Position: geom.V(10, 0)}, Tags{"bot"}, trigger)
		r.spawn("crate", ball(11, 1))
		r.spawn("ghost", ball(9, 1), Tags{"bot", "ghost"})
		r.spawn("vip", ball(11, -1), Tags{"bot"})
		a, b := r.spawn("a", ball(0, 0), Tags{"bot"}), r.spawn("b", ball(9, -1), Tags{"BOT"})
		r.run(2)
		r.wantNotes("in b")
		r.do(a, "Teleport(10, 0)")
		r.do(b, "Teleport(20, 0)")
		r.run(2)
		r.wantNotes("out b, in a")
		if inside := r.do(goal, "GetInside"); inside != "a" || !r.HasTag(a, "BOT") || r.HasTag(a, "ghost") {
			t.Errorf("%q is inside", inside)
		}
		r.do(goal, "Disable")
		r.run(1)
		r.do(goal, "Enable")
		r.run(1)
		r.world.Remove(a)
		r.run(1)
		r.wantNotes("out a, in a, out " + a.String())
	}
}

func TestAVolumeSeesTheEdgeOfABody(t *testing.T) {
	r := newRig(t, Config{})
	r.spawn("", noting(Proximity(2)))
	r.spawn("", noting(Volume(physics.Circle(2))))
	r.spawn("near", ball(2.3, 0))
	r.run(1)
	r.wantNotes("in near")
}

func TestOnlyOneVisitorGetsAPickup(t *testing.T) {
	r, once, pickup := newRig(t, Config{}), noting(Proximity(2)), noting(Proximity(2))
	once.Once, pickup.OnEnter = true, append(Fire(Self, "Remove"), Fire("log", "Note(got, $other)")...)
	gate := r.spawn("", once)
	a := r.spawn("a", Place{})
	r.spawn("b", Place{})
	r.run(2)
	r.do(a, "Teleport(9, 9)")
	r.run(2)
	r.do(gate, "Reset")
	r.run(1)
	r.wantNotes("in a, out a, in b")
	r.spawn("c", Place{Position: geom.V(9, 9)})
	r.spawn("", Place{Position: geom.V(9, 9)}, pickup)
	r.run(2)
	r.wantNotes("got a")
}

func TestAMistypedEffectIsReportedAndTheRestRun(t *testing.T) {
	r := newRig(t, Config{})
	r.spawn("a", Place{})
	r.spawn("goal", Trigger{Zone: Proximity(1), OnEnter: []Effect{{"lgo", "Note"}, {"log", "Nte"}, {Other, "Unknown"}, {"log", "Note(ran)"}}})
	err := r.Update(nil, frameTime)
	wantError(t, err, `Trigger of goal: cannot fire Note: entity: "lgo": no such entity`)
	wantError(t, err, "nothing on log handles Nte")
	r.wantNotes("ran")
	r.run(1)
}

func TestBucketedSensingMatchesAScan(t *testing.T) {
	proptest.Check(t, func(rt *rapid.T) {
		r, coordinate := newRig(t, Config{}), rapid.Float32Range(-30, 30)
		for range rapid.IntRange(1, 120).Draw(rt, "entities") {
			size := rapid.Float32Range(0, 12).Draw(rt, "size")
			zone := rapid.SampledFrom([]Zone{Proximity(size), Area(geom.Rect{Min: geom.V(1, 0), Max: geom.V(1+size, 2)})}).Draw(rt, "zone")
			r.spawn("", Place{geom.V(coordinate.Draw(rt, "x"), coordinate.Draw(rt, "y")), size}, Trigger{Zone: zone})
		}
		r.run(1)
		for i, self := range r.triggers.Entities() {
			trigger := r.triggers.Values()[i]
			want := slices.DeleteFunc(slices.Clone(r.places.Entities()), func(e entity.ID) bool {
				return e == self || !trigger.bounds(trigger.at).Contains(r.Position(e)) || !trigger.zone.holds(trigger.at.Local(r.Position(e)))
			})
			if !slices.Equal(trigger.inside, want) {
				rt.Fatalf("%v holds %v; want %v", self, trigger.inside, want)
			}
		}
	})
}
