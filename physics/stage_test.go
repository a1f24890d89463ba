package physics_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/codec"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/physics/scenes"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func newPipeline(r *rig, config pipeline.Config) *pipeline.Pipeline {
	p := pipeline.New(config)
	r.t.Cleanup(func() { r.ok(p.Close()) })
	return p
}

func (r *rig) frames(p *pipeline.Pipeline, n int) {
	for range n {
		r.ok(p.Step())
	}
}

// collect keeps every event of a type, and checks that a journal could.
func collect[T any](r *rig, p *pipeline.Pipeline, name string, topic stage.Topic) *[]T {
	_, err := codec.Of[T]()
	r.ok(err)
	var all []T
	p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
		in := stage.Read[T](s, topic)
		return func(*stage.Frame) error {
			all = append(all, in.Events()...)
			return nil
		}
	}), stage.After("physics"))
	return &all
}

func inspect(p *pipeline.Pipeline, look func(*physics.Snapshot), opts ...stage.Option) {
	p.Add("inspect", stage.New(func(s *stage.Setup) stage.Func {
		view := stage.Latest[physics.Snapshot](s)
		return func(*stage.Frame) error {
			look(view.Get())
			return nil
		}
	}), opts...)
}

func TestSnapshotsFollowEveryChange(t *testing.T) {
	c := newChaos(t, 7, 150)
	for i := range 300 { // most of the world neither moves nor changes
		c.add(fixed(float32(i), 100), physics.Circle(0.2))
	}
	p, steps := newPipeline(c.rig, pipeline.Config{Threads: 2}), 0
	p.Add("physics", physics.NewStage(c.World))
	inspect(p, func(s *physics.Snapshot) {
		c.expect(slices.Equal(s.Bodies, slices.Collect(c.Bodies())), "the snapshot of step %d differs from the world", steps)
	}, stage.After("physics"))
	// Its queued ticks hold more snapshots than the world keeps mirrors of.
	p.Add("hoarder", stage.New(func(s *stage.Setup) stage.Func {
		stage.Latest[physics.Snapshot](s)
		return func(*stage.Frame) error { return nil }
	}), stage.Async(stage.Conserve), stage.LandAfter(9))
	for ; steps < 600 && !t.Failed(); steps++ {
		if steps%200 < 60 || steps%16 == 0 {
			c.change()
		}
		if steps%97 == 96 {
			c.ShrinkSoon()
		}
		c.frames(p, 1)
	}
}

func TestSnapshotsFollowEveryRestore(t *testing.T) {
	c := newChaos(t, 8, 150)
	p := newPipeline(c.rig, pipeline.Config{Threads: 1})
	p.Add("physics", physics.NewStage(c.World))
	inspect(p, func(s *physics.Snapshot) {
		c.expect(slices.Equal(s.Bodies, slices.Collect(c.Bodies())), "the snapshot differs from the world")
	}, stage.After("physics"), stage.Stateless())
	var saved pipeline.Checkpoint
	for round := 0; round < 30 && !t.Failed(); round++ {
		c.frames(p, 1+round%9)
		c.ok(p.Save(&saved))
		bodies, joints := slices.Clone(c.bodies), slices.Clone(c.joints)
		for range round % 13 {
			c.change()
			c.frames(p, 1)
		}
		c.ok(p.Restore(&saved))
		c.bodies, c.joints = bodies, joints
	}
}

func TestRejectedCommandsAreLoggedSparingly(t *testing.T) {
	var log strings.Builder
	r := newRig(t, earth)
	p := newPipeline(r, pipeline.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	p.Add("orders", stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[physics.Command](s)
		return func(*stage.Frame) error { out.Emit(physics.Wake(physics.Tagged(7))); return nil }
	}))
	p.Add("physics", physics.NewStage(r.World), stage.After("orders"))
	r.frames(p, 120)
	r.expect(strings.Count(log.String(), "no body has tag 7") == 3, "the log is %s", &log)
}

func TestStageObeysCommandsAndReportsEvents(t *testing.T) {
	r := newRig(t, earth)
	floor := r.floor()
	r.add(fixed(0, 2), physics.Circle(0.1).AsSensor())
	p := newPipeline(r, pipeline.Config{Threads: 2})
	commands := pipeline.NewInbox[physics.Command](p, "commands")
	p.Add("physics", physics.NewStage(r.World))
	spawned, joined := collect[physics.Spawned](r, p, "spawned", ""), collect[physics.Joined](r, p, "joined", "")
	rejected, hits := collect[physics.Rejected](r, p, "rejected", ""), collect[physics.Hit](r, p, "hits", "")
	begins, ends := collect[physics.ContactBegin](r, p, "begins", ""), collect[physics.ContactEnd](r, p, "ends", "")
	enters, exits := collect[physics.SensorEnter](r, p, "enters", ""), collect[physics.SensorExit](r, p, "exits", "")
	post := func(all ...physics.Command) {
		for _, command := range all {
			r.ok(commands.Post(command))
		}
	}
	ball := physics.Tagged(8)
	post(physics.Spawn(physics.BodyDef{Tag: 8, Position: geom.V(0, 4), Shapes: []physics.Shape{physics.Circle(0.5)}}),
		physics.SetVelocity(ball, geom.V(0, -5)), physics.Join(physics.JointDef{
			Kind: physics.PrismaticJoint, Tag: 3, A: floor, B: ball, AnchorA: geom.V(0, 4), AnchorB: geom.V(0, 4), Axis: geom.V(0, 1), Collide: true,
		}))
	r.frames(p, 40)
	post(physics.Despawn(ball), physics.Impulse(ball, geom.V(1, 0)), physics.Spawn(at(nan, 0)))
	r.frames(p, 1)
	counts := []int{len(*spawned), len(*joined), len(*hits), len(*begins), len(*ends), len(*enters), len(*exits), len(*rejected)}
	if !slices.Equal(counts, []int{1, 1, 1, 1, 1, 1, 1, 2}) {
		t.Fatalf("the counts of events are %v", counts)
	}
	r.expect((*spawned)[0].Body.Tag == 8 && (*joined)[0].Joint.Tag == 3, "the tags are lost")
	r.expect((*rejected)[0].Stale && !(*rejected)[1].Stale, "rejected: %+v", *rejected)
}

func TestStageMatchesTheLibraryAndPublishesEveryBody(t *testing.T) {
	build := func() *rig {
		w, err := scenes.Pyramid(46).World()
		r := &rig{World: w, t: t}
		r.ok(err)
		for _, tag := range []uint64{2, 500, 1024, 1025} {
			r.ok(r.Remove(physics.Tagged(tag)))
		}
		return r
	}
	alone := build()
	alone.run(20)
	for _, threads := range []int{1, 2, 3, 8} {
		r := build()
		p := newPipeline(r, pipeline.Config{Threads: threads})
		p.Add("physics", physics.NewStage(r.World))
		inspect(p, func(s *physics.Snapshot) {
			r.expect(slices.Equal(s.Bodies, slices.Collect(r.Bodies())), "the snapshot differs from the world")
			byTag, _ := s.Find(physics.Tagged(700))
			byHandle, found := s.Find(byTag.Body)
			_, ghost := s.Find(physics.Body{Index: 500, Generation: 1, Tag: 500})
			r.expect(found && byHandle.Body.Tag == 700 && !ghost, "Find gave %+v and %v", byHandle, ghost)
		}, stage.Uses(r.World))
		r.frames(p, 20)
		r.expect(r.Hash() == alone.Hash(), "%d threads differ from a plain Step", threads)
	}
}

func TestStageSplitsALongTickAndKeepsToItsTopic(t *testing.T) {
	r := newRig(t, earth)
	r.floor()
	ball, falling := r.add(at(0, 1), physics.Circle(0.5)), r.add(at(0, 500), physics.Circle(0.5))
	p := newPipeline(r, pipeline.Config{Rate: 0.5})
	simulate := physics.NewStage(r.World)
	simulate.Topic = "moon"
	p.Add("physics", simulate)
	hits := collect[physics.Hit](r, p, "hits", "moon")
	r.frames(p, 1)
	r.near("speed after 2 s", r.state(falling).Velocity.Y, -20, 1e-3)
	r.expect(len(*hits) == 1 && (*hits)[0].B.Body == ball, "hits: %v", *hits)
}

func TestSteadyFrameDoesNotAllocate(t *testing.T) {
	w, err := scenes.Pyramid(33).World()
	r := &rig{World: w, t: t}
	r.ok(err)
	p := newPipeline(r, pipeline.Config{Threads: 2})
	p.Add("physics", physics.NewStage(w))
	r.frames(p, 30)
	parts, box := make([]physics.Part, 0, 64), physics.BodyDef{Position: geom.V(0, 99), Shapes: []physics.Shape{solids["polygon"]}}
	allocs := alloctest.PerRun(30, func() {
		r.frames(p, 1)
		body, _ := w.Add(box)
		r.ok(w.ApplyForce(body, geom.V(1, 0)))
		r.ok(w.Remove(body))
		_, _ = w.CastRay(geom.V(0, 50), geom.Vec{}, physics.Query{})
		_, _ = w.Overlapping(parts, physics.Circle(2), geom.At(geom.V(0, 5), 0), physics.Query{})
	})
	r.expect(allocs == 0, "%v allocations a frame", allocs)
}

func TestForceGivesOneFramesPushHoweverTheStageTicks(t *testing.T) {
	for name, c := range map[string]struct {
		rate  float64
		every int
	}{"one step": {60, 1}, "several steps": {5, 1}, "several frames": {60, 2}, "both": {60, 10}} {
		r := newRig(t, space)
		ball := r.add(at(0, 0)) // 1 kg
		p := newPipeline(r, pipeline.Config{Rate: c.rate})
		p.Add("engine", stage.New(func(s *stage.Setup) stage.Func {
			out := stage.Write[physics.Command](s)
			return func(*stage.Frame) error {
				out.Emit(physics.Force(ball, geom.V(3, 0)))
				return nil
			}
		}))
		p.Add("physics", physics.NewStage(r.World), stage.After("engine"), stage.Every(c.every))
		r.frames(p, 21)
		r.near(name+": the speed", r.state(ball).Velocity.X, float32(3*21/c.rate), 1e-3)
	}
}

func TestAPipelineGoesBackWithItsWorld(t *testing.T) {
	var hashes []uint64
	build := func(threads int) (*rig, *pipeline.Pipeline) {
		c := newChaos(t, 3, 80)
		p := newPipeline(c.rig, pipeline.Config{Threads: threads})
		p.Add("physics", physics.NewStage(c.World))
		inspect(p, func(s *physics.Snapshot) {
			c.expect(slices.Equal(s.Bodies, slices.Collect(c.Bodies())), "the snapshot is not of the world")
			hashes = append(hashes, c.Hash())
		}, stage.After("physics"), stage.Stateless())
		return c.rig, p
	}
	r, p := build(1)
	r.frames(p, 20)
	var saved, read pipeline.Checkpoint
	r.ok(p.Save(&saved))
	data, err := saved.MarshalBinary()
	r.ok(err)
	r.ok(read.UnmarshalBinary(data))
	r.frames(p, 150) // long enough for many to fall asleep
	r.ok(p.Restore(&saved))
	r.frames(p, 150)
	_, other := build(2)
	r.ok(other.Restore(&read))
	r.frames(other, 150)
	r.expect(slices.Equal(hashes[20:170], hashes[170:320]) && slices.Equal(hashes[20:170], hashes[320:]), "the runs differ")
}
