package scenes

import (
	"math"

	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/geom"
)

// A bone is an upright capsule, hinged to an earlier one. Heights are from the ground, and angles are in half turns.
type bone struct {
	height, bottom, top, radius, damping float32
	parent                               int
	pivot, lower, upper, angle, friction float32
	foot                                 bool
}

var skeleton = [...]bone{
	{height: 0.95, bottom: -0.02, top: 0.02, radius: 0.095},
	{1.2, -0.135, 0.135, 0.09, 0, 0, 1, -0.25, 0, 0, 0.5, false},
	{1.475, -0.038, 0.039, 0.075, 0.1, 1, 1.4, -0.3, 0.1, 0, 0.25, false},
	{0.775, -0.125, 0.125, 0.06, 0, 0, 0.9, -0.05, 0.4, 0, 1, false},
	{0.475, -0.155, 0.125, 0.045, 0, 3, 0.625, -0.5, -0.02, 0, 0.5, true},
	{0.775, -0.125, 0.125, 0.06, 0, 0, 0.9, -0.05, 0.4, 0, 1, false},
	{0.475, -0.155, 0.125, 0.045, 0, 5, 0.625, -0.5, -0.02, 0, 0.5, true},
	{1.225, -0.125, 0.125, 0.035, 0, 1, 1.35, -0.1, 0.8, 0, 0.5, false},
	{0.975, -0.125, 0.125, 0.03, 0.1, 7, 1.1, -0.2, 0.3, -0.25, 0.1, false},
	{1.225, -0.125, 0.125, 0.035, 0, 1, 1.35, -0.1, 0.8, 0, 0.5, false},
	{0.975, -0.125, 0.125, 0.03, 0.1, 9, 1.1, -0.2, 0.3, -0.25, 0.1, false},
}

// RagDoll returns a figure of 11 bodies standing at a place, with tags from the given one, and its hinges. Each
// hinge's Tag is that of its body B. Figures with the same positive group pass through each other.
func RagDoll(at geom.Vec, tag uint64, group int32) (bodies [len(skeleton)]physics.BodyDef, hinges [len(skeleton) - 1]physics.JointDef) {
	foot := physics.Polygon(geom.V(-0.03, -0.185), geom.V(0.11, -0.185), geom.V(0.11, -0.16), geom.V(-0.03, -0.14))
	foot.Radius, foot.Friction, foot.Filter = 0.015, 0.05, physics.Filter{Category: 2, Ignore: 2, Group: -group}
	for i, b := range skeleton {
		limb := physics.Capsule(geom.V(0, b.bottom), geom.V(0, b.top), b.radius).WithFriction(0.2).WithFilter(physics.Filter{Category: 2, Group: -group})
		bodies[i] = physics.BodyDef{Tag: tag + uint64(i), Position: at.Add(geom.V(0, b.height)), Damping: b.damping, SleepSpeed: 0.1, Shapes: []physics.Shape{limb}}
		if b.foot {
			bodies[i].Shapes = append(bodies[i].Shapes, foot)
		}
		if i > 0 {
			h := physics.Revolute(physics.Tagged(tag+uint64(b.parent)), physics.Tagged(bodies[i].Tag), at.Add(geom.V(0, b.pivot)))
			h.Tag, h.Angle, h.Limit = bodies[i].Tag, b.angle*math.Pi, physics.Limit{Enabled: true, Lower: b.lower * math.Pi, Upper: b.upper * math.Pi}
			h.Motor, h.Spring = physics.Motor{MaxForce: 0.05 * b.friction}, physics.Spring{Hertz: 5, Damping: 0.5}
			hinges[i-1] = h
		}
	}
	return bodies, hinges
}

// rain drops 25 rag dolls every 8 steps on five tiled floors, and keeps the latest 1,000.
func rain() Scene {
	const floors, columns, dolls = 5, 40, 5
	s := sleepyScene()
	var tiles []physics.Shape
	for i := range floors * 501 {
		tiles = append(tiles, physics.Box(0.5, 0.5).At(geom.V(nth(-125, 0.5, i%501), nth(0, 45, i/501)), 0))
	}
	s.addGround(tiles...)
	s.Before = func(w *physics.World, step int) error {
		column := step / 8 % columns
		for i := 0; i < floors*dolls && step%8 == 0; i++ {
			at := geom.V(nth(nth(-121.875, 6.25, column), 0.5, i%dolls), nth(40, 45, i/dolls))
			bodies, hinges := RagDoll(at, uint64((column*floors*dolls+i+1)*len(skeleton)), int32(i%dolls+1))
			if err := replace(w, bodies[:], hinges[:]); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

// replace adds bodies and joints, in place of any bodies that have the same tags.
func replace(w *physics.World, bodies []physics.BodyDef, joints []physics.JointDef) error {
	for i := range bodies {
		if old := physics.Tagged(bodies[i].Tag); w.Contains(old) {
			if err := w.Remove(old); err != nil {
				return err
			}
		}
	}
	return Scene{Bodies: bodies, Joints: joints}.addTo(w)
}
