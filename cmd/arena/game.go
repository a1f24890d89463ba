package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/framerail/framerail/ai"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

const (
	maxPlayers  = 8
	playerSpeed = 11
	botTopSpeed = 15
	crateSide   = 0.92
)

// game is the state that the rules, the bots and the referee share. Each of
// those stages declares that it mutates the scene, which covers this too.
type game struct {
	scene  *component.Scene
	crates *entity.Store[struct{}]
	racers *entity.Store[racer]
	standings

	// These follow from the course.
	surveyed course                     `framerail:"-"`
	targets  [beacons + 1]geom.Vec      `framerail:"-"`
	routes   [beacons + 1]*ai.FlowField `framerail:"-"`
}

// standings is what a game remembers outside the scene. With it, a saved game of any size loads.
type standings struct {
	course        course
	referee, door entity.ID
	beacons       [beacons]entity.ID
	grid          []geom.Vec // where players start

	players  []player
	round    int
	finished int
	started  time.Duration
	cues     []Cue // not yet emitted
}

// racer is the component of players and bots alike.
type racer struct {
	Craft
	start geom.Vec
	pace  float32 // its speed when it steers itself; 0 while a person does
	has   [beacons]bool
	place int // 0 until it is home
	time  time.Duration
	bot   bool
}

func newGame(scene *component.Scene, bots, crates int) *game {
	g := &game{scene: scene, standings: standings{course: courseFor(bots+maxPlayers, crates), round: 1}}
	g.survey()
	g.crates, g.racers = entity.NewStore[struct{}](scene.Entities()), entity.NewStore[racer](scene.Entities())
	g.racers.OnDelete = func(e entity.ID, _ racer) {
		g.players = slices.DeleteFunc(g.players, func(p player) bool { return p.entity == e })
	}
	return g
}

func (g *game) survey() {
	if g.surveyed != g.course {
		g.surveyed, g.targets, g.routes = g.course, g.course.targets(), g.course.routes()
	}
}

// populate is a stage with no Tick. It spawns in Init, where the seed is known even in a replay.
func (g *game) populate(bots, crates int) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Stateless()) // the referee declares the game's state
		s.Fail(errors.Join(g.register(), g.spawnWalls(), g.spawnRules(), g.spawnCrates(crates, s.Rand()), g.spawnRacers(bots, s.Rand())))
		return nil
	})
}

func solid(box geom.Rect) component.Body {
	shape := physics.Box(box.Size().X, box.Size().Y).WithFriction(0).WithRestitution(0.3)
	return component.Body{Kind: physics.Static, Position: box.Center(), Shapes: []physics.Shape{shape}}
}

func (g *game) spawnWalls() error {
	for _, wall := range g.course.walls() {
		if _, err := g.scene.Spawn("", solid(wall)); err != nil {
			return err
		}
	}
	return nil
}

// spawnCrates fills the stacks, and scatters the crates that are left.
func (g *game) spawnCrates(count int, random *rand.Rand) error {
	stacked, loose := shuffled(g.course.spots("x"), random), shuffled(g.course.spots("."), random)
	shapes := []physics.Shape{physics.Box(crateSide, crateSide).WithDensity(0.5).WithFriction(0.1)}
	for i, spot := range slices.Concat(stacked, loose)[:count] {
		body := component.Body{Position: spot, Shapes: shapes, Damping: 3, SpinDamping: 3}
		if i >= len(stacked) {
			body.Angle = float32(random.Float32()) - 0.5
		}
		crate, err := g.scene.Spawn("", body)
		if err != nil {
			return err
		}
		if err := g.crates.Set(crate, struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

func (g *game) spawnRacers(bots int, random *rand.Rand) error {
	// Players start at the back, so that there is a crowd to get through.
	box := g.course.box("s")
	back, spots := geom.V(box.Min.X, box.Center().Y), g.course.spots("s")
	slices.SortStableFunc(spots, func(a, b geom.Vec) int { return int(4 * (a.Sub(back).LenSq() - b.Sub(back).LenSq())) })
	g.grid = spots[:maxPlayers]
	for i, spot := range spots[len(spots)-bots:] {
		bot := racer{start: spot, pace: 8 + float32(3*random.Float32()), bot: true}
		bot.Team = uint8(min(beacons*(spot.Y-box.Min.Y)/box.Size().Y, beacons-1))
		if _, err := g.spawnRacer("bot"+strconv.Itoa(i+1), bot, physics.Circle(0.36).WithDensity(2.5), component.Movable{Speed: botTopSpeed, Acceleration: 40}); err != nil {
			return err
		}
	}
	return g.join(hostSeat, "")
}

func (g *game) spawnRacer(name string, r racer, shape physics.Shape, engine component.Movable) (entity.ID, error) {
	e, err := g.scene.Spawn(name,
		component.Body{Position: r.start, FixedRotation: true, Shapes: []physics.Shape{shape.WithFriction(0).WithRestitution(0.3)}},
		engine, component.Tags{"racer"})
	if err != nil {
		return 0, fmt.Errorf("spawning %s: %w", name, err)
	}
	r.At = geom.At(r.start, 0)
	return e, errors.Join(g.racers.Set(e, r), g.on(e, "Collect(beacon)", "Finish"))
}

// register names the game's handlers, so that a saved game can find them again.
func (g *game) register() (err error) {
	for _, h := range []entity.Handler{
		{Action: "Collect(beacon)", Func: g.collect}, {Action: "Finish", Func: g.finish}, {Action: "Blast", Func: g.blastAction}, {Action: "LineUp", Func: g.lineUp},
	} {
		h.Name = "arena"
		err = errors.Join(err, g.scene.Entities().Register(h))
	}
	return err
}

// on connects an entity to registered handlers.
func (g *game) on(e entity.ID, actions ...string) (err error) {
	for _, action := range actions {
		_, failure := g.scene.Entities().Connect(e, entity.Handler{Action: action, Name: "arena"})
		err = errors.Join(err, failure)
	}
	return err
}

func (g *game) cue(s sound, at geom.Vec) { g.cues = append(g.cues, Cue{Sound: s, At: at, Strength: 1}) }

func shuffled(spots []geom.Vec, random *rand.Rand) []geom.Vec {
	random.Shuffle(len(spots), func(i, j int) { spots[i], spots[j] = spots[j], spots[i] })
	return spots
}
