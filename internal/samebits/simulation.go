package main

import (
	"context"
	"fmt"
	"image"
	"testing/fstest"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/ai/steer"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/js"
	"github.com/framerail/framerail/stage/script/lua"
	"github.com/framerail/framerail/stage/script/starlark"
)

func (s scene) bowl() *physics.World {
	w := must(physics.NewWorld(physics.Config{Gravity: geom.V(0, -10)}))
	must(w.Add(physics.BodyDef{Kind: physics.Static, Shapes: []physics.Shape{
		physics.Chain(geom.V(-14, 40), geom.V(-12, 2), geom.V(-3, 0), geom.V(4, 0.3), geom.V(12, 2), geom.V(14, 40)),
		physics.Box(40, 2).At(geom.V(0, -2), 0),
	}}))
	return w
}

func (s scene) shape(i int) physics.Shape {
	size := s.between(0.25, 0.45)
	return []physics.Shape{
		physics.Circle(size), physics.Box(2*size, 0.6), physics.Capsule(geom.V(-size, 0), geom.V(size, 0), 0.2),
		physics.Polygon(geom.V(-size, -0.3), geom.V(size, -0.2), geom.V(0.3, size), geom.V(-0.1, 0.5)),
	}[i%4].WithFriction(s.between(0, 1)).WithRestitution(s.between(0, 0.5)).WithDensity(s.between(0.5, 4))
}

// simulate steps w, and notes its events, the answers to queries, and where everything ends up.
func (s scene) simulate(w *physics.World, steps int) {
	for range steps {
		check(w.Step(nil, 1.0/60))
		for _, hit := range w.Events().Hits {
			s.note(hit.Point, hit.Normal, hit.Speed)
		}
		from := geom.V(s.between(-10, 10), 30)
		ray := must(w.CastRay(from, s.point(-5, 0), physics.Query{}))
		cast := must(w.CastShape(s.shape(s.random.IntN(4)), geom.At(from, 1), geom.V(1, -30), physics.Query{}))
		s.note(ray.Point, ray.Fraction, cast.Normal, cast.Fraction)
	}
	for state := range w.Bodies() {
		s.note(state.Transform, state.Velocity, state.Spin, state.Awake)
	}
	s.note(w.Hash())
}

func heap(s scene) {
	w := s.bowl()
	for i := range 300 {
		def := physics.BodyDef{
			Position: geom.V(float32(i%20)-10, float32(3+i/20)), Angle: s.between(-3, 3), Velocity: s.point(-2, 2), Spin: s.between(-5, 5),
			Damping: s.between(0, 0.2), Shapes: []physics.Shape{s.shape(i)},
		}
		if i%25 == 0 {
			def.Bullet, def.Velocity = true, s.point(-90, 0)
		}
		must(w.Add(def))
	}
	s.simulate(w, 150)
}

func machines(s scene) {
	w := s.bowl()
	for x := range 8 {
		at := geom.V(float32(2*x-8), 14)
		last := must(w.Add(physics.BodyDef{Kind: physics.Static, Position: at}))
		for y := range 10 {
			next := at.Add(geom.V(0.4, -1))
			body := must(w.Add(physics.BodyDef{Position: next, Shapes: []physics.Shape{s.shape(x + y)}}))
			joint := []physics.JointDef{
				physics.Revolute(last, body, at), physics.Distance(last, body, at, next),
				physics.Prismatic(last, body, at, geom.V(0.6, -0.8)), physics.Weld(last, body, at),
			}[(x+y)%4]
			switch weld := joint.Kind == physics.WeldJoint; {
			case y%3 == 0:
				joint.Spring = physics.Spring{Hertz: s.between(2, 6), Damping: 0.4}
			case y%3 == 1 && !weld:
				joint.Limit = physics.Limit{Enabled: true, Lower: 0, Upper: 1.2}
				joint.Motor = physics.Motor{Speed: s.between(-2, 2), MaxForce: 20}
			}
			must(w.AddJoint(joint))
			at, last = next, body
		}
	}
	s.simulate(w, 150)
}

func paths(s scene) {
	const side = 96
	grid := ai.NewGrid(side, side)
	cell := func() image.Point { return image.Pt(s.random.IntN(side), s.random.IntN(side)) }
	for range 150 {
		at := cell()
		grid.Fill(image.Rectangle{at, at.Add(image.Pt(5, 3))}, ai.Cost(s.random.IntN(5)))
	}
	finder, field := ai.NewPathfinder(grid), ai.NewFlowField(grid, cell(), cell())
	for range 60 {
		path, _ := finder.Find(cell(), cell())
		grid.Smooth(&path)
		from := s.point(0, side)
		s.note(path.Length, path.Cost, field.Cost(ai.CellAt(from)), field.Direction(from), grid.Slide(from, s.point(0, side)))
	}
}

func flock(s scene) {
	birds, index := make([]steer.Agent, 300), steer.NewIndex(3, 1)
	for i := range birds {
		birds[i] = steer.Agent{Pos: s.point(0, 30), MaxSpeed: s.between(3, 5), MaxAccel: 20}
	}
	for range 60 {
		index.Update(nil, birds)
		for i := range birds {
			bird := &birds[i]
			together := bird.Flock(index.Neighbors(i), steer.Weights{Separate: 1, Align: 0.5, Cohere: 0.2})
			bird.Move(bird.Arrive(geom.V(10, 10), 3).Add(together), time.Second/60)
			s.note(bird.Pos)
		}
	}
}

var languages = []script.Language{js.Language, lua.Language, starlark.Language}

// Each script puts a sum of its language's maths, in which any one wrong bit would grow.
var sources = fstest.MapFS{
	"a.js": {Data: []byte(`let x = 0.3;
watch("update", (dt) => {
  const m = Math, u = x * dt + random();
  x = (m.sin(u * 1e4) + m.cos(u) + m.tan(u) + m.exp(u) + m.log(u) + m.pow(u, 1.7) + u ** 2.3 + m.atan2(u, x) + m.cbrt(u) + m.tanh(u) + m.hypot(u, x)) * 1e6 % 1;
  put("x", x);
});`)},
	"b.lua": {Data: []byte(`local x = 0.3
watch("update", function(dt)
  local m, u = math, x * dt + random()
  x = (m.sin(u * 1e4) + m.cos(u) + m.tan(u) + m.exp(u) + m.log(u) + m.pow(u, 1.7) + u ^ 2.3 + m.atan2(u, x) + m.log10(u) + m.tanh(u) + m.rad(u)) * 1e6 % 1
  put("x", x)
end)`)},
	"c.star": {Data: []byte(`def update(dt):
    m, x = math, get("x") or 0.3
    u = x * dt + random()
    put("x", (m.sin(u * 1e4) + m.cos(u) + m.tan(u) + m.exp(u) + m.log(u) + m.pow(u, 1.7) + m.atan2(u, x) + m.gamma(u) + m.tanh(u) + m.hypot(u, x)) * 1e6 % 1)

watch("update", update)`)},
}

// scripts runs scripts and components in a pipeline, whose own hash covers its encoding of events and state.
func scripts(s scene) {
	p, bodies := pipeline.New(pipeline.Config{Rate: 60, Frames: 100, Pace: pipeline.Free, Seed: 7}), s.bowl()
	world := component.NewScene(component.Config{Physics: bodies})
	host := must(script.NewHost(world, script.Config{
		Files: sources, Languages: languages, Poll: -1, OnError: check,
	}))
	for i, file := range []string{"a.js", "b.lua", "c.star"} {
		e := must(world.Spawn(fmt.Sprint("actor", i), component.Body{Position: s.point(3, 9), Shapes: []physics.Shape{s.shape(i)}},
			component.Movable{Speed: 5, Acceleration: 20}))
		check(host.AttachScript(e, file))
	}
	host.AddTo(p)
	p.Add("scene", world)
	p.Add("physics", physics.NewStage(bodies))
	p.HashRun()
	check(p.Run(context.Background()))
	s.note(p.RunHash())
}
