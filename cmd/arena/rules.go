package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/framerail/framerail/stage/component"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// The first racer to reach a beacon lights it, and that takes one lock off the door.
var (
	beaconLogic = component.Logic{
		States:      []component.State{{Name: "Dark"}, {Name: "Lit"}},
		Transitions: []component.Transition{{From: "Dark", On: "Light", To: "Lit", Fire: component.Fire("door", "Unlock")}},
	}
	doorLogic = component.Logic{
		States: []component.State{
			{Name: "ThreeLocks"}, {Name: "TwoLocks"}, {Name: "OneLock"},
			{Name: "Open", OnEnter: component.Fire(component.Self, "Solid(off)"), OnExit: component.Fire(component.Self, "Solid(on)")},
		},
		Transitions: []component.Transition{
			{From: "ThreeLocks", On: "Unlock", To: "TwoLocks"},
			{From: "TwoLocks", On: "Unlock", To: "OneLock"},
			{From: "OneLock", On: "Unlock", To: "Open"},
			{From: component.AnyState, On: "Lock", To: "ThreeLocks"},
		},
	}
	refereeLogic = component.Logic{
		States: []component.State{{Name: countdown}, {Name: racing}, {Name: closing}, {Name: over}, {Name: clearing}},
		Transitions: []component.Transition{
			{From: countdown, After: countdownTime, To: racing},
			{From: racing, On: "Won", To: closing},
			{From: closing, On: "AllHome", To: over},
			{From: closing, After: closingTime, To: over},
			{From: over, After: overTime, To: clearing},
			{From: component.AnyState, On: "NewRound", To: clearing},
			{From: clearing, On: "Cleared", To: countdown, Fire: component.Fire(component.Self, "LineUp")},
		},
	}
)

func (g *game) spawnRules() error {
	var errs []error
	spawn := func(name string, parts ...component.Component) entity.ID {
		e, err := g.scene.Spawn(name, parts...)
		errs = append(errs, err)
		return e
	}
	zone, racers := component.Proximity(g.course.reach()), component.Filter{Tags: []string{"racer"}}

	g.referee = spawn("referee", refereeLogic)
	g.door = spawn("door", solid(g.course.box("D")), doorLogic)
	for i := range g.beacons {
		number := strconv.Itoa(i + 1)
		g.beacons[i] = spawn("beacon"+number, component.Place{Position: g.targets[i]}, beaconLogic, component.Trigger{
			Zone: zone, Filter: racers,
			OnEnter: slices.Concat(component.Fire(component.Self, "Light"), component.Fire(component.Other, "Collect("+number+")")),
		})
	}
	spawn("goal", component.Place{Position: g.targets[beacons]},
		component.Trigger{Zone: zone, Filter: racers, OnEnter: component.Fire(component.Other, "Finish")})
	return errors.Join(append(errs, g.on(g.referee, "LineUp"))...)
}

func (g *game) collect(c *entity.Call) error {
	number, err := c.Int(0, 0)
	if err != nil || number < 1 || number > beacons {
		return fmt.Errorf("there is no beacon %.40q (use 1 to %d)", c.Param(0), beacons)
	}
	r := g.racers.Get(c.Entity)
	if !r.has[number-1] && !r.bot {
		g.cue(chime, g.targets[number-1])
	}
	r.has[number-1] = true
	return nil
}

// finish counts a racer home if it has every beacon. The winner and each player get fireworks.
func (g *game) finish(c *entity.Call) error {
	r := g.racers.Get(c.Entity)
	if r.place != 0 || !g.underWay() || slices.Contains(r.has[:], false) {
		return nil
	}
	g.finished++
	r.place, r.time = g.finished, g.scene.Time()-g.started
	if r.bot && r.place > 1 {
		return nil
	}
	sky, err := g.scene.Entities().Find("sky")
	if err != nil {
		return err
	}
	_, err = g.scene.Entities().Exec(entity.Local, sky, withPoint("Celebrate", g.course.reach(), g.targets[beacons]))
	errs := []error{err, g.exec(g.referee, "Won")}
	if !slices.ContainsFunc(g.players, func(p player) bool { return g.racers.Get(p.entity).place == 0 }) {
		errs = append(errs, g.exec(g.referee, "AllHome"))
	}
	return errors.Join(errs...)
}

// underWay reports whether racers may move.
func (g *game) underWay() bool {
	phase := g.scene.StateOf(g.referee)
	return phase != countdown && phase != clearing
}

func (g *game) exec(e entity.ID, action string, params ...string) error {
	_, err := g.scene.Exec(e, action, params...)
	return err
}

// withPoint returns an action whose parameters are an amount, x and y.
func withPoint(action string, amount float32, at geom.Vec) entity.Action {
	return entity.Do(action, fmt.Sprint(amount), fmt.Sprint(at.X), fmt.Sprint(at.Y))
}
