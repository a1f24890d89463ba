package physics_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

var grounds = map[string]physics.Shape{
	"box":     physics.Box(40, 2).At(geom.V(0, -1), 0),
	"segment": physics.Segment(geom.V(20, 0), geom.V(-20, 0)),
	"capsule": physics.Capsule(geom.V(-20, -1), geom.V(20, -1), 1),
	"chain":   physics.Chain(geom.V(-20, 5), geom.V(-10, 0), geom.V(0, 0), geom.V(0, 0), geom.V(10, 0), geom.V(20, -5)),
	"loop":    physics.Loop(geom.V(-20, 0), geom.V(20, 0), geom.V(20, 90), geom.V(-20, 90)),
}

func TestEveryShapeRestsOnEveryGround(t *testing.T) {
	for groundName, ground := range grounds {
		for name, shape := range solids {
			r := newRig(t, earth)
			r.add(fixed(0, 0), ground)
			body := r.add(at(0.1, 3), shape)
			r.run(150)
			r.near(name+" on "+groundName, r.pos(body).Sub(geom.V(0.1, 0.5)).Len(), 0, 0.015)
			r.expect(!r.state(body).Awake, "%s on %s is awake", name, groundName)
		}
	}
}

func TestFastBodiesDoNotPassThroughGround(t *testing.T) {
	for groundName, ground := range grounds {
		for name, shape := range solids {
			for _, speed := range []float32{25, 70, 900} {
				r := newRig(t, earth)
				r.add(fixed(0, 0), ground)
				body := r.add(physics.BodyDef{Position: geom.V(-3, 31.3), Velocity: geom.V(0, -speed), Spin: 20}, shape)
				for range 90 {
					if r.run(1); r.pos(body).Y < 0 && r.pos(body).Len() < 10 {
						t.Fatalf("%s at %v m/s passed through %s", name, speed, groundName)
					}
				}
				r.expect(len(r.log.Hits) > 0, "%s at %v m/s never hit %s", name, speed, groundName)
			}
		}
	}
}

func TestBulletStopsAtAThinWallOfAnyKind(t *testing.T) {
	for _, wall := range []physics.BodyDef{
		fixed(20, 0), at(20, 0), {Kind: physics.Kinematic, Position: geom.V(20, 0), Velocity: geom.V(-5, 0)},
	} {
		r := newRig(t, space)
		target := r.add(wall, physics.Box(0.02, 4).WithDensity(1000))
		bullet := r.add(physics.BodyDef{Velocity: geom.V(700, 0), Bullet: true}, physics.Circle(0.01))
		r.run(20)
		r.expect(r.pos(bullet).X < r.pos(target).X, "the bullet passed a wall of kind %d", wall.Kind)
		r.expect(len(r.log.Hits) == 1 && r.log.Hits[0].Speed >= 699, "hits: %v", r.log.Hits)
	}
}

func TestFastPaddleStrikesARestingBall(t *testing.T) {
	for _, paddle := range []physics.BodyDef{
		{Kind: physics.Kinematic, Position: geom.V(-5.5, 0), Velocity: geom.V(90, 0)},
		{Kind: physics.Kinematic, Angle: 1.2, Spin: -30},
	} {
		r := newRig(t, space)
		ball := r.add(at(0, 1.5), physics.Circle(0.1))
		r.run(60)
		r.add(paddle, physics.Box(0.05, 4))
		r.run(6)
		r.expect(r.state(ball).Velocity.X > 30, "the ball left at %v", r.state(ball).Velocity)
	}
}

func TestBoxGlidesOverTheLinksOfAChain(t *testing.T) {
	var points []geom.Vec
	for x := float32(-2); x < 200; x += 0.37 {
		points = append(points, geom.V(x, 0))
	}
	for name, shape := range solids {
		for _, speed := range []float32{3, 50} {
			r := newRig(t, earth)
			r.add(fixed(0, 0), physics.Chain(points...))
			body := r.add(thrown(0, 0.5, speed, 0), shape.WithFriction(0))
			r.run(180)
			r.near(name+": distance", r.pos(body).X, 3*speed, 0.02*speed)
			r.near(name+": height", r.pos(body).Y, 0.5, 0.01)
		}
	}
}

func TestBoxGlidesOverTheSeamsOfTiles(t *testing.T) {
	for _, speed := range []float32{0.3, 2, 5, 40} {
		r := newRig(t, earth)
		for i := range 210 {
			r.add(fixed(float32(i), -0.5), physics.Box(1, 1))
		}
		box := r.add(thrown(0, 0.5, speed, 0), physics.Box(0.8, 1).WithFriction(0))
		r.run(300)
		r.near("distance", r.pos(box).X, 5*speed, 0.05*speed)
	}
}

func TestChainIsSolidFromOneSide(t *testing.T) {
	r := newRig(t, earth)
	r.add(fixed(0, 0), physics.Chain(geom.V(-5, 0), geom.V(5, 0)))
	jumper := r.add(thrown(0, -2, 0, 20), physics.Box(0.5, 1))
	r.run(300)
	r.near("height", r.pos(jumper).Y, 0.5, 0.01)
}

func TestTowerStandsSleepsAndWakes(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	var boxes []physics.Body
	for i := range 15 {
		boxes = append(boxes, r.add(at(0.02*float32(i%2), float32(i)+0.5), physics.Box(1, 1)))
	}
	apart := r.add(at(10, 0.5), physics.Box(1, 1))
	awake := func(when string, want int) {
		t.Helper()
		r.expect(r.Stats().Awake == want, "%s, %d bodies are awake; want %d", when, r.Stats().Awake, want)
	}
	r.run(600)
	awake("at rest", 0)
	r.near("the top's distance from its place", r.pos(boxes[14]).Sub(geom.V(0, 14.5)).Len(), 0, 0.1)
	r.ok(r.ApplyImpulse(boxes[14], geom.V(0, -0.1)))
	awake("after a push", 15)
	r.run(600)
	r.add(at(10, 3), physics.Box(1, 1))
	r.run(40)
	awake("after a box landed", 2)
	r.run(200)
	r.ok(r.Remove(boxes[0]))
	awake("after a removal", 14)
	r.run(600)
	r.ok(r.SetTransform(floor, geom.At(geom.V(0, -3), 0)))
	r.run(120)
	r.near("height after the floor dropped", r.pos(apart).Y, -1.5, 0.02)
}

func TestIslandStaysAwakeWithItsRestlessMember(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	r.add(at(0, 0.5), physics.Box(1, 1))
	r.add(physics.BodyDef{Position: geom.V(0, 1.5), NoSleep: true}, physics.Box(1, 1))
	r.add(at(5, 0.5), physics.Box(1, 1))
	r.run(120)
	r.expect(r.Stats().Awake == 2, "%d bodies are awake, want 2", r.Stats().Awake)
}

func TestKinematicPlatformCarriesASleeper(t *testing.T) {
	r := newRig(t, earth)
	platform := r.add(physics.BodyDef{Kind: physics.Kinematic}, physics.Box(10, 1))
	box, obstacle := r.add(at(0, 1), physics.Box(1, 1)), r.add(physics.BodyDef{Position: geom.V(6, 0), NoGravity: true}, physics.Circle(0.2))
	r.run(90)
	r.expect(r.Stats().Awake == 0, "something is awake")
	r.ok(r.SetVelocity(platform, geom.V(0.03, 0))) // slower than a body that rests
	r.run(600)
	r.near("the box's x", r.pos(box).X, 0.3, 0.01)
	r.ok(r.SetVelocity(platform, geom.V(1, 0)))
	r.run(60)
	r.near("the platform's x", r.pos(platform).X, 1.3, 1e-3)
	r.expect(r.pos(obstacle).X > 6.45, "the obstacle stayed at %v", r.pos(obstacle))
}

func TestPlankRestsOnMoreBodiesThanThereAreColours(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	for i := range 100 {
		r.add(at(float32(i)-49.5, 0.25), physics.Box(0.5, 0.5))
	}
	plank := r.add(at(0, 1), physics.Box(100, 1))
	r.run(90)
	r.near("height", r.pos(plank).Y, 1, 0.01)
}

func TestFilters(t *testing.T) {
	type filter = physics.Filter
	for _, c := range []struct {
		a, b filter
		meet bool
	}{
		{filter{}, filter{}, true},
		{filter{}, filter{Ignore: 1}, false},
		{filter{Category: 4}, filter{Ignore: 3}, true},
		{filter{Category: 6, Ignore: 8}, filter{Category: 8}, false},
		{filter{Group: -1}, filter{Group: -1}, false},
		{filter{Group: -1}, filter{Group: -2}, true},
		{filter{Group: 1, Ignore: 1}, filter{Group: 1, Ignore: 1}, true},
	} {
		r := newRig(t, earth)
		r.add(fixed(0, -1), physics.Box(9, 2).WithFilter(c.a))
		box := r.add(at(0, 1), physics.Box(1, 1).WithFilter(c.b))
		r.run(90)
		r.expect((r.pos(box).Y > 0) == c.meet, "%+v: the box is at %v", c, r.pos(box))
		r.ok(r.SetFilter(physics.Part{Body: box}, filter{Ignore: math.MaxUint32}))
		r.run(60)
		r.expect(r.pos(box).Y < 0, "%+v: the new filter had no effect", c)
	}
}

func TestContactEvents(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	ball := r.add(physics.BodyDef{Position: geom.V(3, 5.5), Tag: 7}, physics.Circle(0.1), physics.Circle(0.5))
	r.run(200)
	if len(r.log.Begins) != 1 || len(r.log.Hits) != 1 || len(r.log.Ends) != 0 {
		t.Fatalf("events: %+v", r.log)
	}
	for _, contact := range []physics.Contact{r.log.Begins[0].Contact, r.log.Hits[0].Contact} {
		c, ok := contact.Involving(7)
		r.expect(ok && c.A == physics.Part{Body: ball, Shape: 1} && c.B.Body == floor, "parts: %+v", c)
		r.near("the point's distance", c.Point.Sub(geom.V(3, 0)).Len(), 0, 0.1)
		r.near("normal", c.Normal.Y, -1, 1e-5)
		r.near("speed", c.Speed, 10, 0.2)
	}
	contacts, err := r.Contacts(nil, ball)
	r.expect(err == nil && len(contacts) == 1 && contacts[0].Normal.Y < 0, "Contacts gave %v, %v", contacts, err)
	r.ok(r.Remove(ball))
	r.run(2)
	r.expect(len(r.log.Ends) == 1 && r.log.Ends[0].B.Body == ball, "ends: %+v", r.log.Ends)
}

func TestSensorSeesSlowAndFastVisitorsOnce(t *testing.T) {
	for _, visitor := range []physics.BodyDef{thrown(-5, 0, 3, 0), thrown(-5, 0, 500, 0), {Kind: physics.Kinematic, Position: geom.V(-5, 0), Velocity: geom.V(3, 0)}} {
		r := newRig(t, space)
		gate, body := r.add(fixed(0, 0), physics.Box(0.1, 4).AsSensor()), r.add(visitor, physics.Circle(0.2))
		r.run(200)
		want := physics.SensorEnter{Sensor: physics.Part{Body: gate}, Visitor: physics.Part{Body: body}}
		r.expect(len(r.log.Enters) == 1 && r.log.Enters[0] == want, "enters: %+v", r.log.Enters)
		r.expect(len(r.log.Exits) == 1 && r.log.Exits[0] == physics.SensorExit(want), "exits: %+v", r.log.Exits)
		r.expect(r.state(body).Velocity == visitor.Velocity && len(r.log.Begins) == 0, "the sensor was solid")
	}
}

func TestSensorSeesASleeperWithoutWakingIt(t *testing.T) {
	r := newRig(t, space)
	r.add(at(0, 0), physics.Circle(1))
	r.run(60)
	zone := r.add(fixed(0, 0), physics.Box(1, 1).AsSensor())
	r.run(2)
	r.ok(r.SetTransform(zone, geom.At(geom.V(1.4, 1.4), 0)))
	r.run(2)
	r.expect(len(r.log.Enters) == 1 && len(r.log.Exits) == 1 && r.Stats().Awake == 0, "events: %+v; %+v", r.log, r.Stats())
}

func TestChangingATileWakesOnlyWhatItTouches(t *testing.T) {
	r := newRig(t, earth)
	tile := physics.Box(2, 1)
	ground := r.add(fixed(0, -0.5), tile, tile.At(geom.V(10, 0), 0), tile.At(geom.V(20, 0), 0))
	falls, rises, sleeps := r.add(at(0, 0.5), solids["box"]), r.add(at(10, 0.5), solids["box"]), r.add(at(20, 0.5), solids["box"])
	r.run(60)
	r.ok(r.RemoveShape(physics.Part{Body: ground}))
	_, err := r.AddShape(ground, tile.At(geom.V(10, 0.2), 0))
	r.ok(err)
	r.run(25)
	r.expect(r.pos(falls).Y < 0 && !r.state(sleeps).Awake, "one is at %v, and the other is %+v", r.pos(falls), r.state(sleeps))
	r.near("the height on the new tile", r.pos(rises).Y, 0.7, 0.02)
}

func TestBodiesThatCloseFastDoNotSinkIntoEachOther(t *testing.T) {
	for name, shape := range solids {
		for phase := range 8 {
			r := newRig(t, space)
			a := r.add(thrown(0, -3-float32(phase)/40, 0, 6), shape)
			r.add(thrown(0, 3, 0, -6), shape)
			for range 40 {
				r.run(1)
				manifolds, err := r.Manifolds(nil, a)
				r.ok(err)
				for _, m := range manifolds {
					r.expect(min(m.Points[0].Gap, m.Points[1].Gap) > -0.025, "%s: they overlap by %v", name, m.Points)
				}
			}
			r.expect(len(r.log.Begins) == 1 && len(r.log.Hits) > 0, "%s: the begins are %v and the hits %v", name, r.log.Begins, r.log.Hits)
			r.near(name+": the speed of the hit", r.log.Hits[0].Speed, 12, 0.01)
			r.near(name+": the speed of the contact", r.log.Begins[0].Speed, 12, 0.01)
		}
	}
}

func TestBodiesThatPassCloseByAreNotDeflected(t *testing.T) {
	for name, shape := range solids {
		for phase := range 8 {
			r := newRig(t, space)
			a := r.add(thrown(-4-float32(phase)/10, 0, 25, 0), shape)
			r.add(thrown(4, 1.03, -25, 0), shape)
			r.run(30)
			r.expect(r.state(a).Velocity == geom.V(25, 0), "%s: it goes on at %v", name, r.state(a).Velocity)
		}
	}
}
