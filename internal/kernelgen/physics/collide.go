package main

// These kernels are collide.Separate without its branches; the reasons for each step are given there. A test holds the
// two together.

import "github.com/framerail/framerail/internal/kernelgen/lanes"

// As in package collide.
const (
	slop   = 0.005
	margin = 4 * slop
	huge   = 1e30
)

func collideKernels(file *lanes.File) {
	newMeeting(file, "collideDiscs").discs()
	newMeeting(file, "collideCapsules").polygons(2)
	newMeeting(file, "collideQuads").polygons(4)
	newMeeting(file, "collideHexagons").polygons(6)
}

type meeting struct {
	*pass
	hulls lanes.Mem
}

func newMeeting(file *lanes.File, name string) meeting {
	p := &pass{Kernel: file.Kernel(name, "finds the manifolds of n pairs of hulls.")}
	p.declareBlocks("[]meeting", collideDir, "meeting")
	return meeting{p, p.Mem("hulls", "*byte")}
}

func (a vec) neg() vec  { return vec{a.x.Neg(), a.y.Neg()} }
func (a vec) perp() vec { return vec{a.y.Neg(), a.x} }

// A hull is in A's frame. Its spare vertices repeat the first, so their edges have no length and are not real.
type hull struct {
	center            vec
	radius            float
	vertices, normals []vec
	real              []lanes.M
}

// hull reads the start of a collide.Hull, which is rows of four floats: its centre and radius, then vertices.
func (p meeting) hull(side, vertices int) (h hull) {
	place := func(x, y float) vec {
		if side == 0 {
			return vec{x, y}
		}
		return vec{x, y}.turn(p.vec("turn")).add(p.vec("place"))
	}
	row := p.hulls.GatherVia(p.field("hulls", side), 3)
	h.center, h.radius = place(row[0], row[1]), row[2]
	for i := range vertices / 2 {
		row := p.hulls.Offset(16*(i+1)).GatherVia(p.field("hulls", side), 4)
		h.vertices = append(h.vertices, place(row[0], row[1]), place(row[2], row[3]))
	}
	for i, from := range h.vertices {
		if vertices == 2 && i == 1 {
			h.normals, h.real = append(h.normals, h.normals[0].neg()), append(h.real, h.real[0])
			break
		}
		along := h.next(i).sub(from)
		length := along.dot(along).Sqrt()
		h.normals, h.real = append(h.normals, tangent(along).scale(p.inverse(length))), append(h.real, length.Gt(p.F(0)))
	}
	return h
}

func (h *hull) next(i int) vec { return h.vertices[(i+1)%len(h.vertices)] }

// A side is an edge of a hull, and the score by which it was picked.
type side struct {
	from, to, normal vec
	score            float
}

// pick returns the first real edge with the highest score.
func (p meeting) pick(h *hull, score func(i int) float) (best side) {
	for i := range h.vertices {
		s := side{h.vertices[i], h.next(i), h.normals[i], lanes.Select(h.real[i], score(i), p.F(-huge))}
		if i > 0 {
			better := s.score.Gt(best.score)
			s = side{choose(better, s.from, best.from), choose(better, s.to, best.to), choose(better, s.normal, best.normal), s.score.Max(best.score)}
		}
		best = s
	}
	return best
}

func (p meeting) bestFace(a, b *hull) side {
	toward := b.center.sub(a.center)
	return p.pick(a, func(i int) float {
		normal := a.normals[i]
		lowest := normal.dot(b.vertices[0])
		for _, v := range b.vertices[1:] {
			lowest = lowest.Min(normal.dot(v))
		}
		return lanes.Select(normal.dot(toward).Lt(p.F(0)), p.F(-huge), lowest.Sub(normal.dot(a.vertices[i])))
	})
}

func (p meeting) facing(h *hull, direction vec) side {
	return p.pick(h, func(i int) float { return h.normals[i].dot(direction) })
}

// single makes the manifold one point in the lanes of only, and leaves the others.
func (p meeting) single(only lanes.M, normal, onSecond vec, gap float) {
	p.setVec("normal", choose(only, normal, p.vec("normal")))
	p.setVec("first", choose(only, onSecond.sub(normal.scale(gap.Mul(p.F(0.5)))), p.vec("first")))
	p.set("separation", lanes.Select(only, gap, p.get("separation")))
	p.set("gaps", lanes.Select(only, gap, p.get("gaps")))
	count := p.field("count", 0)
	count.StoreInt(lanes.Select(only, lanes.Keep(gap.Le(p.F(margin)), p.I(1)), count.LoadInt()))
}

func (p meeting) discs() {
	p.EachPadded(p.count, func() {
		a, b := p.hull(0, 4), p.hull(1, 0)
		face := p.pick(&a, func(i int) float { return a.normals[i].dot(b.center.sub(a.vertices[i])) })
		along := face.to.sub(face.from)
		t := along.dot(b.center.sub(face.from))
		inside := face.score.Le(p.F(0)).And(a.real[2])
		over := inside.Or(t.Ge(p.F(0)).And(t.Le(along.dot(along))).And(a.real[0]))
		away := b.center.sub(choose(t.Gt(p.F(0)), face.to, face.from))
		length := away.dot(away).Sqrt()
		fallback := choose(a.real[0], face.normal, vec{p.F(0), p.F(1)})
		normal := choose(over.Or(length.Lt(p.F(1e-9))), fallback, away.scale(p.inverse(length)))
		gap := lanes.Select(over, face.score, length).Sub(a.radius).Sub(b.radius)
		p.single(p.I(0).Eq(p.I(0)), normal, b.center.sub(normal.scale(b.radius)), gap)
	})
}

func (p meeting) polygons(vertices int) {
	p.EachPadded(p.count, func() {
		a, b := p.hull(0, vertices), p.hull(1, vertices)
		faceA, faceB := p.bestFace(&a, &b), p.bestFace(&b, &a)
		flip := faceB.score.Gt(faceA.score.Add(p.F(slop / 10)))
		gap, normal := lanes.Select(flip, faceB.score, faceA.score), choose(flip, faceB.normal.neg(), faceA.normal)
		radii := a.radius.Add(b.radius)
		separation := gap.Sub(radii)
		p.setVec("normal", normal)
		p.set("separation", separation)
		near := separation.Le(p.F(margin))
		edgeA, edgeB := p.facing(&a, normal), p.facing(&b, normal.neg())
		ref := side{from: choose(flip, edgeB.from, edgeA.from), to: choose(flip, edgeB.to, edgeA.to), normal: choose(flip, normal.neg(), normal)}
		other := side{from: choose(flip, edgeA.from, edgeB.from), to: choose(flip, edgeA.to, edgeB.to)}
		touches := near.And(p.clip(ref, other, lanes.Select(flip, b.radius, a.radius), radii))
		p.field("count", 0).StoreInt(lanes.Keep(touches, p.I(2)))

		clipped := touches.Not().Or(p.at("gaps", 0).Min(p.at("gaps", 1)).Gt(separation.Add(p.F(slop / 10))))
		corners := near.And(radii.Gt(p.F(0))).And(gap.Ge(p.F(-slop / 10))).And(clipped)
		p.IfAny(corners, func() { p.roundCorners(corners, touches, edgeA, edgeB, radii, b.radius) })
	})
}

// clip stores two points, and reports whether they count.
func (p meeting) clip(ref, edge side, refRadius, radii float) lanes.M {
	along, zero := ref.normal.perp(), p.F(0)
	width, start, end := along.dot(ref.to.sub(ref.from)), edge.from.sub(ref.from), edge.to.sub(ref.from)
	hi, lo, heightHi, heightLo := along.dot(start), along.dot(end), ref.normal.dot(start), ref.normal.dot(end)
	span, rise := hi.Sub(lo), heightHi.Sub(heightLo)
	graze, hair := hi.Min(width.Sub(lo)), width.Min(span).Mul(p.F(1./20))
	skims := graze.Lt(hair.Min(p.F(slop))).And(radii.Eq(zero)).And(rise.Abs().Lt(hair)).And(heightLo.Min(heightHi).Gt(p.F(-slop / 10).Sub(graze)))
	long := span.Gt(p.F(1e-6))
	slope, left, right := lanes.Keep(long, rise.Div(span)), lanes.Keep(long, lo.Neg().Max(zero)), lanes.Keep(long, hi.Sub(width).Max(zero))
	gaps := vec{heightLo.Add(slope.Mul(left)).Sub(radii), heightHi.Sub(slope.Mul(right)).Sub(radii)}
	point := func(x, gap float) vec {
		return ref.from.add(along.scale(x)).add(ref.normal.scale(refRadius.Add(gap.Mul(p.F(0.5)))))
	}
	p.setVec("first", point(lo.Add(left), gaps.x))
	p.setVec("second", point(hi.Sub(right), gaps.y))
	p.setVec("gaps", gaps)
	return graze.Ge(zero).AndNot(skims).And(gaps.x.Min(gaps.y).Le(p.F(margin)))
}

func (p meeting) roundCorners(only, touches lanes.M, a, b side, radii, radiusB float) {
	unit := func(x float) float { return x.Clamp(p.F(0), p.F(1)) }
	alongA, alongB, offset := a.to.sub(a.from), b.to.sub(b.from), b.from.sub(a.from)
	overlap, skew := alongA.dot(alongB), alongA.cross(alongB)
	s := lanes.Keep(skew.Abs().Gt(p.F(0)), unit(offset.cross(alongB).Div(skew)))
	t := unit(s.Mul(overlap).Sub(offset.dot(alongB)).Div(alongB.dot(alongB)))
	s = unit(t.Mul(overlap).Add(offset.dot(alongA)).Div(alongA.dot(alongA)))
	onB := b.from.add(alongB.scale(t))
	between := onB.sub(a.from.add(alongA.scale(s)))
	distance := between.dot(between).Sqrt()
	normal, gap := between.scale(p.inverse(distance)), distance.Sub(radii)
	differs := normal.dot(p.vec("normal")).Lt(p.F(0.9999)).And(gap.Gt(p.get("separation").Add(p.F(slop / 10))))
	p.single(only.And(distance.Ge(p.F(slop/5))).And(differs.Or(touches.Not())), normal, onB.sub(normal.scale(radiusB)), gap)
}
