package physics

// Two dynamic bodies that close by more than the margin in a step would first be seen deep in each other. So a pair
// that is about to overlap gets its contact a step early, from where the two will meet. The solver lets the gap close.

import (
	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/physics/internal/solver"
	"github.com/framerail/framerail/stage/geom"
)

// foreseenDepth is the overlap, at the end of the step, that is worth an early contact.
const foreseenDepth = collide.Margin

// A drift is how B will move in a step, as seen from A.
type drift struct {
	move         geom.Vec // of its centre of mass, in A's present frame
	turnA, turnB float32
}

func (np *narrowPhase) drift(st *strip, d *duePair) drift {
	s := &np.solver
	rowA, rowB := st.watches.Rows(int(d.watch))
	var a, b solver.Row // a sleeping body has no velocity in the solver
	if int(rowA) < len(s.Vel) {
		a = s.Vel[rowA]
	}
	if int(rowB) < len(s.Vel) {
		b = s.Vel[rowB]
	}
	return drift{s.Pose[rowA].Rot.Inverse().Apply(b.Linear.Sub(a.Linear).Scale(np.dt)), a.Angular * np.dt, b.Angular * np.dt}
}

// after returns B's pose in A's at a fraction of the step.
func (by *drift) after(pose geom.Transform, t float32) geom.Transform {
	back := collide.Turn(geom.Rot{Cos: 1}, -by.turnA*t)
	return geom.Transform{Pos: back.Apply(pose.Pos.Add(by.move.Scale(t))), Rot: collide.Turn(pose.Rot, (by.turnB-by.turnA)*t)}
}

// mayBeEarly leaves out the kinds at which a sweep stops a body, and bouncy shapes, which a relayed impact would send
// apart before they had met.
func (s *shape) mayBeEarly() bool {
	return s.kind == Dynamic && !s.sensor && s.material.Restitution < leastRelayed
}

// anticipate takes a pair that is apart. If it is about to overlap, it gets the pose and the manifold at which it will
// meet. The result bounds how much the gap closes in this step.
func (np *narrowPhase) anticipate(st *strip, d *duePair, m *collide.Manifold) (closing float32) {
	a, b := np.shape(d.shapes[0]), np.shape(d.shapes[1])
	by := np.drift(st, d)
	closing = float32(collide.Abs(by.turnA)*(a.reach-a.thickness)) + float32(collide.Abs(by.turnB)*(b.reach-b.thickness)) - by.move.Dot(m.Normal)
	if closing < m.Separation+foreseenDepth {
		return max(closing, 0)
	}
	var then collide.Manifold
	if collide.Separate(&a.hull, &b.hull, origins(by.after(d.pose, 1), a, b), &then); then.Separation > -foreseenDepth {
		return closing
	}
	pose := by.after(d.pose, max(m.Separation, 0)/(max(m.Separation, 0)-then.Separation))
	// A normal that has turned far would be that of the other side of a thin shape.
	if collide.Collide(&a.hull, &b.hull, origins(pose, a, b), &then); then.Count > 0 && then.Normal.Dot(m.Normal) > 0.5 {
		d.pose, *m = pose, then
	}
	return closing
}

// origins turns the pose of b's centre of mass in a's into that of their origins.
func origins(pose geom.Transform, a, b *shape) geom.Transform {
	return geom.Transform{Pos: pose.Apply(b.pivot.Neg()).Add(a.pivot), Rot: pose.Rot}
}
