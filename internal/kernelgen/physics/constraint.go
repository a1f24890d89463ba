package main

import (
	"math"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

type (
	float = lanes.F
	vec   struct{ x, y float }
)

func (a vec) add(b vec) vec     { return vec{a.x.Add(b.x), a.y.Add(b.y)} }
func (a vec) sub(b vec) vec     { return vec{a.x.Sub(b.x), a.y.Sub(b.y)} }
func (a vec) scale(s float) vec { return vec{a.x.Mul(s), a.y.Mul(s)} }
func (a vec) dot(b vec) float   { return a.x.Mul(b.x).Add(a.y.Mul(b.y)) }
func (a vec) cross(b vec) float { return a.x.Mul(b.y).Sub(a.y.Mul(b.x)) }

func choose(m lanes.M, yes, no vec) vec {
	return vec{lanes.Select(m, yes.x, no.x), lanes.Select(m, yes.y, no.y)}
}

// turn rotates a by the angle whose cosine and sine are r.
func (a vec) turn(r vec) vec {
	return vec{r.x.Mul(a.x).Sub(r.y.Mul(a.y)), r.y.Mul(a.x).Add(r.x.Mul(a.y))}
}

// motion is a row of a body: a velocity, or a displacement since the step began.
type motion struct {
	linear  vec
	angular float
}

// pose is a body's centre of mass and rotation at the start of the step.
type pose struct{ center, rot vec }

// arms are the levers of a constraint along one direction, about bodies A and B.
type arms struct{ a, b float }

// relative is how B moves with respect to A, given both motions.
type relative struct{ a, b motion }

// along is the rate, or the distance, at which the constraint opens in a direction.
func (r relative) along(direction vec, arm arms) float {
	return r.b.linear.sub(r.a.linear).dot(direction).Add(r.turning(arm))
}

func (r relative) turning(arm arms) float {
	return r.b.angular.Mul(arm.b).Sub(r.a.angular.Mul(arm.a))
}

// A pass is a kernel that visits every lane of one kind of block. Lanes run in order and one block never holds a
// body twice, so each block sees the velocities that the blocks before it left, at any vector width.
type pass struct {
	*lanes.Kernel
	blocks, shared        lanes.Mem
	fields, sharedOffsets map[string]int
	count                 lanes.U
}

func newPass(file *lanes.File, name, doc, kind string) *pass {
	p := &pass{Kernel: file.Kernel(name, doc)}
	p.declareConstraints(kind)
	p.shared = p.Mem("shared", "*shared")
	rows, pointers := fieldNumbers(solverDir, "arrays")
	p.sharedOffsets, _ = fieldNumbers(solverDir, "tuning")
	for name, number := range p.sharedOffsets {
		p.sharedOffsets[name] = 8*pointers + 4*number
	}
	for name, number := range rows {
		p.sharedOffsets[name] = 8 * number
	}
	return p
}

func (p *pass) declareConstraints(kind string) {
	p.declareBlocks("[]block["+kind+", "+kind+"Work]", solverDir, "ends", kind, kind+"Work")
}

// declareBlocks declares a slice of blocks that are made of the named structs, and a count of lanes.
func (p *pass) declareBlocks(goType, dir string, structs ...string) {
	var size int
	p.fields, size = fieldNumbers(dir, structs...)
	p.blocks, p.count = p.Mem("blocks", goType).Blocks(size*4*lanes.Block), p.Count("n")
}

// each visits every lane, for a kernel that uses most of a block.
func (p *pass) each(body func()) {
	p.EachPadded(p.count, func() {
		p.blocks.Prefetch(3)
		body()
	})
}

func (p *pass) array(name string) lanes.Mem {
	return p.shared.Offset(lookUp(p.sharedOffsets, name)).Pointer()
}

func (p *pass) tuning(name string) float {
	return p.shared.Offset(lookUp(p.sharedOffsets, name)).Float()
}

// field is entry i of a field of the block.
func (p *pass) field(name string, i int) lanes.Mem { return p.blocks.Field(lookUp(p.fields, name) + i) }

func (p *pass) get(name string) float             { return p.at(name, 0) }
func (p *pass) at(name string, i int) float       { return p.field(name, i).Load() }
func (p *pass) set(name string, x float)          { p.setAt(name, 0, x) }
func (p *pass) setAt(name string, i int, x float) { p.field(name, i).Store(x) }
func (p *pass) vec(name string) vec               { return vec{p.at(name, 0), p.at(name, 1)} }
func (p *pass) arms(name string) arms             { return arms{p.at(name, 0), p.at(name, 1)} }

func (p *pass) setVec(name string, v vec) {
	p.setAt(name, 0, v.x)
	p.setAt(name, 1, v.y)
}

func (p *pass) setArms(name string, arm arms) { p.setVec(name, vec{arm.a, arm.b}) }

func (p *pass) gather(rows lanes.Mem) relative {
	a := rows.GatherVia(p.field("rows", 0), 3)
	b := rows.GatherVia(p.field("rows", 1), 3)
	return relative{motion{vec{a[0], a[1]}, a[2]}, motion{vec{b[0], b[1]}, b[2]}}
}

func (p *pass) pose(poses lanes.Mem, side int) pose {
	row := poses.GatherVia(p.field("rows", side), 4)
	return pose{vec{row[0], row[1]}, vec{row[2], row[3]}}
}

// pushed is v after an impulse on B and its reaction on A, whose moments about the two bodies are torque.
func (p *pass) pushed(v relative, impulse vec, torque arms) relative {
	v.a.linear = v.a.linear.sub(impulse.scale(p.at("invMass", 0)))
	v.b.linear = v.b.linear.add(impulse.scale(p.at("invMass", 1)))
	return p.twisted(v, torque)
}

func (p *pass) twisted(v relative, torque arms) relative {
	v.a.angular = v.a.angular.Sub(torque.a.Mul(p.at("invInertia", 0)))
	v.b.angular = v.b.angular.Add(torque.b.Mul(p.at("invInertia", 1)))
	return v
}

func (p *pass) scatter(rows lanes.Mem, v relative) {
	rows.ScatterVia(p.field("rows", 0), v.a.linear.x, v.a.linear.y, v.a.angular, p.F(0))
	rows.ScatterVia(p.field("rows", 1), v.b.linear.x, v.b.linear.y, v.b.angular, p.F(0))
}

// warmStart books an impulse for the next substep. Taking it off the free velocity makes accelerate add it to the real one.
func (p *pass) warmStart(free lanes.Mem, impulse vec, torque arms) {
	impulse, torque = vec{impulse.x.Neg(), impulse.y.Neg()}, arms{torque.a.Neg(), torque.b.Neg()}
	p.scatter(free, p.pushed(p.gather(free), impulse, torque))
}

func (a arms) scale(s float) arms { return arms{a.a.Mul(s), a.b.Mul(s)} }
func (a arms) add(b arms) arms    { return arms{a.a.Add(b.a), a.b.Add(b.b)} }
func (a arms) sub(b arms) arms    { return arms{a.a.Sub(b.a), a.b.Sub(b.b)} }

// response is the angular share of the speed at levers j that a unit impulse at levers i causes.
func (p *pass) response(i, j arms) float {
	return p.at("invInertia", 0).Mul(i.a).Mul(j.a).Add(p.at("invInertia", 1).Mul(i.b).Mul(j.b))
}

func (p *pass) linearResponse() float { return p.at("invMass", 0).Add(p.at("invMass", 1)) }

func (p *pass) angularResponse() float { return p.at("invInertia", 0).Add(p.at("invInertia", 1)) }

// inverse is 1/x, or 0 where nothing can move.
func (p *pass) inverse(x float) float { return lanes.Keep(x.Gt(p.F(1e-36)), p.F(1).Div(x)) }

// series is a polynomial in x, with the term of highest power first.
func (p *pass) series(x float, terms ...float32) float {
	sum := p.F(terms[0])
	for _, term := range terms[1:] {
		sum = sum.Mul(x).Add(p.F(term))
	}
	return sum
}

// wholeTurns is the multiple of 2π that is nearest to an angle.
func (p *pass) wholeTurns(angle float) float {
	return angle.Mul(p.F(1 / (2 * math.Pi))).Add(p.F(0.5)).Floor().Mul(p.F(2 * math.Pi))
}

// rotation is the cosine and sine of any angle, from Taylor's series for half of it.
func (p *pass) rotation(angle float) vec {
	half := angle.Sub(p.wholeTurns(angle)).Mul(p.F(0.5))
	square := half.Mul(half)
	cos, sin := p.series(square, -1./720, 1./24, -1./2, 1), p.series(square, -1./5040, 1./120, -1./6, 1).Mul(half)
	twice := sin.Add(sin)
	return vec{p.F(1).Sub(twice.Mul(sin)), twice.Mul(cos)}
}

// angleOf is the inverse of rotation, by formula 4.4.49 of Abramowitz and Stegun. The zero vector gives 0.
func (p *pass) angleOf(r vec) float {
	x, y := r.x.Abs(), r.y.Abs()
	t := x.Min(y).Mul(p.inverse(x.Max(y)))
	angle := t.Mul(p.series(t.Mul(t), 0.0028662257, -0.0161657367, 0.0429096138, -0.0752896400, 0.1065626393, -0.1420889944, 0.1999355085, -0.3333314528, 1))
	angle = lanes.Select(y.Gt(x), p.F(math.Pi/2).Sub(angle), angle)
	angle = lanes.Select(r.x.Lt(p.F(0)), p.F(math.Pi).Sub(angle), angle)
	return lanes.Select(r.y.Lt(p.F(0)), angle.Neg(), angle)
}

// A stop is a constraint that pushes and never pulls: a contact point, or a joint's limit.
type stop struct{ mass, start float }

// stopping holds the settings of a pass over stops.
type stopping struct {
	*pass
	soft                           bool
	invH, rate, softness, pushback float
}

func (p *pass) contactStopping(soft bool) stopping {
	return stopping{p, soft, p.tuning("invH"), p.tuning("contactRate"), p.tuning("contactScale"), p.tuning("contactPushback")}
}

// stop folds all that does not depend on the speed, to keep the chain of dependent operations short. An open gap
// may close within the substep and no further. A soft stop pushes an overlap out like a damped spring.
func (s stopping) stop(gap, mass, impulse float) stop {
	if !s.soft {
		return s.rigidStop(gap, mass, impulse)
	}
	open := gap.Gt(s.F(0))
	bias := gap.Mul(lanes.Select(open, s.invH, s.rate)).Max(s.pushback)
	scale := lanes.Select(open, s.F(1), s.softness)
	return stop{mass.Mul(scale), impulse.Sub(mass.Mul(bias)).Mul(scale)}
}

func (s stopping) rigidStop(gap, mass, impulse float) stop {
	return stop{mass, impulse.Sub(mass.Mul(gap.Max(s.F(0)).Mul(s.invH)))}
}

// solve is the stop's new total impulse when it opens at the given speed.
func (p *pass) solve(s stop, speed float) float { return s.start.Sub(s.mass.Mul(speed)).Max(p.F(0)) }
