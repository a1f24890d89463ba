package physics

import (
	"fmt"
	"slices"

	"github.com/framerail/framerail/physics/internal/collide"
	"github.com/framerail/framerail/stage/geom"
)

// Form is the kind of a shape's geometry.
type Form uint8

// The forms of shape. Each has a function of the same name less the suffix.
const (
	CircleForm Form = iota + 1
	BoxForm
	CapsuleForm
	SegmentForm
	PolygonForm
	ChainForm
	LoopForm
)

// Shape describes a piece of a body, in the body's frame. The functions that
// make one give it a density of 1 and a friction of 0.6.
type Shape struct {
	Form   Form
	Size   geom.Vec   // a box's width and height
	A, B   geom.Vec   // the ends of a capsule or a segment
	Points []geom.Vec // of a polygon, a chain or a loop
	Radius float32    // of a circle or a capsule; it also grows a box or a polygon, with round corners
	Offset geom.Vec   // moves the shape, after Angle has turned it
	Angle  float32

	Density     float32 // kg/m²
	Friction    float32 // a contact has the geometric mean of its two
	Restitution float32 // from 0 to 1; a contact has the greater of its two
	Filter      Filter
	Sensor      bool // reports overlaps, stops nothing and weighs nothing

	// Rolling resists a round shape's rolling, with a torque of this share of its radius times its load. A contact has
	// the greater of its two.
	Rolling  float32
	Conveyor float32    // m/s at which the surface slides round the shape; toward +X where it faces +Y
	Links    []Material // of each link of a chain or a loop, in place of the shape's own
	Decide   bool       // its contacts go to the world's [ContactRule]
}

// Filter says which shapes meet. The zero Filter meets everything.
type Filter struct {
	Category uint32 // the bits that this shape has; 0 is 1
	Ignore   uint32 // it passes through shapes that have any of these bits
	// Group overrides the bits between shapes of one group: they always meet
	// if it is positive, and never if it is negative.
	Group int32
}

func (f Filter) bits() uint32 { return max(f.Category, 1) }

func (f Filter) meets(g Filter) bool {
	if f.Group == g.Group && f.Group != 0 {
		return f.Group > 0
	}
	return f.bits()&g.Ignore == 0 && g.bits()&f.Ignore == 0
}

func solid(s Shape) Shape {
	s.Density, s.Friction = 1, 0.6
	return s
}

// Circle returns a disc about the origin.
func Circle(radius float32) Shape { return solid(Shape{Form: CircleForm, Radius: radius}) }

// Box returns a rectangle about the origin.
func Box(width, height float32) Shape {
	return solid(Shape{Form: BoxForm, Size: geom.V(width, height)})
}

// Capsule returns the points within radius of the line from a to b.
func Capsule(a, b geom.Vec, radius float32) Shape {
	return solid(Shape{Form: CapsuleForm, A: a, B: b, Radius: radius})
}

// Segment returns a line that is solid on both sides. It weighs nothing. On a dynamic body it is 2 cm thick.
func Segment(a, b geom.Vec) Shape { return solid(Shape{Form: SegmentForm, A: a, B: b}) }

// Polygon returns the convex polygon with 3 to 8 corners, in any order.
func Polygon(points ...geom.Vec) Shape {
	return solid(Shape{Form: PolygonForm, Points: slices.Clone(points)})
}

// Chain returns terrain over whose corners bodies slide without catching. It
// stops only what comes from its left: from +Y, if the points run toward +X.
// A dynamic body cannot have one.
func Chain(points ...geom.Vec) Shape {
	return solid(Shape{Form: ChainForm, Points: slices.Clone(points)})
}

// Loop returns a closed [Chain]. With +Y up, counter-clockwise points keep
// bodies in, and clockwise points keep them out.
func Loop(points ...geom.Vec) Shape {
	return solid(Shape{Form: LoopForm, Points: slices.Clone(points)})
}

// At returns s moved to offset and turned by angle.
func (s Shape) At(offset geom.Vec, angle float32) Shape {
	s.Offset, s.Angle = offset, angle
	return s
}

// WithDensity returns s with the given density.
func (s Shape) WithDensity(density float32) Shape {
	s.Density = density
	return s
}

// WithFriction returns s with the given friction.
func (s Shape) WithFriction(friction float32) Shape {
	s.Friction = friction
	return s
}

// WithRestitution returns s with the given restitution.
func (s Shape) WithRestitution(restitution float32) Shape {
	s.Restitution = restitution
	return s
}

// WithFilter returns s with the given filter.
func (s Shape) WithFilter(filter Filter) Shape {
	s.Filter = filter
	return s
}

// AsSensor returns s as a sensor.
func (s Shape) AsSensor() Shape {
	s.Sensor = true
	return s
}

func (s *Shape) isChain() bool { return s.Form == ChainForm || s.Form == LoopForm }

func (s *Shape) checkPlacement(c *checker) {
	c.position("Offset", s.Offset)
	c.number("Angle", s.Angle)
	c.within("Radius", s.Radius, 0, maxLength)
	for _, p := range s.Points {
		c.position("a point", p)
	}
}

// hull returns the geometry of a shape that is not a chain.
func (s *Shape) hull() (collide.Hull, error) {
	var c checker
	s.checkPlacement(&c)
	if s.Form == CircleForm || s.Form == CapsuleForm {
		c.within("Radius", s.Radius, minLength, maxLength)
	}
	at := geom.At(s.Offset, s.Angle)
	switch s.Form {
	case CircleForm:
		return collide.Circle(at.Pos, s.Radius), c.err
	case BoxForm:
		c.within("the width", s.Size.X, minLength, maxLength)
		c.within("the height", s.Size.Y, minLength, maxLength)
		return collide.Box(s.Size.Scale(0.5), at, s.Radius), c.err
	case CapsuleForm, SegmentForm:
		c.position("A", s.A)
		c.position("B", s.B)
		a, b := at.Apply(s.A), at.Apply(s.B)
		if a.Sub(b).Len() < minLength {
			c.that(s.Radius > 0, "the segment's ends coincide; move one")
			return collide.Circle(a, s.Radius), c.err
		}
		return collide.Capsule(a, b, s.Radius), c.err
	case PolygonForm:
		if c.err != nil {
			break
		}
		var placed [collide.MaxVertices]geom.Vec
		hull, err := collide.Polygon(s.placedPoints(placed[:0]), s.Radius)
		if err != nil {
			err = fmt.Errorf("polygon: %w", err)
		}
		return hull, err
	}
	c.that(!s.isChain(), "a chain has no inside; use a convex shape")
	c.that(false, "Form is unknown; make the shape with Circle, Box, Capsule, Segment, Polygon, Chain or Loop")
	return collide.Hull{}, c.err
}

func (s *Shape) placedPoints(out []geom.Vec) []geom.Vec {
	at := geom.At(s.Offset, s.Angle)
	for _, p := range s.Points {
		out = append(out, at.Apply(p))
	}
	return out
}

// links returns the hulls of a chain or a loop, passing over repeated points.
func (s *Shape) links() ([]stagedHull, error) {
	var c checker
	s.checkPlacement(&c)
	c.that(s.Radius == 0, "a chain has no Radius; use capsules")
	c.that(!s.Sensor, "a chain has no inside to sense with; use segments or polygons")
	same := func(a, b geom.Vec) bool { return a.Sub(b).Len() < minLength }
	closed := s.Form == LoopForm
	given := len(s.Points) - 1
	if closed {
		given++
	}
	if len(s.Links) > 0 && len(s.Links) != given {
		c.that(false, fmt.Sprintf("it has %d links but %d materials in Links; give one for each", given, len(s.Links)))
		return nil, c.err
	}
	var points []geom.Vec
	var materials []Material // of the link that starts at each point
	for i, p := range s.placedPoints(nil) {
		if n := len(points); n == 0 || !same(points[n-1], p) {
			points, materials = append(points, p), append(materials, s.material())
		}
		if i < len(s.Links) {
			s.Links[i].check(&c)
			materials[len(points)-1] = s.Links[i]
		}
	}
	if n := len(points); n > 1 && same(points[0], points[n-1]) {
		points, closed = points[:n-1], true
	}
	n := len(points)
	c.that(n >= 3 || n == 2 && !closed, "it has too few distinct points; a chain needs 2 and a loop 3")
	if c.err != nil {
		return nil, c.err
	}
	point, count := func(i int) geom.Vec { return points[min(max(i, 0), n-1)] }, n-1
	if closed {
		point, count = func(i int) geom.Vec { return points[(i+n)%n] }, n
	}
	links := make([]stagedHull, count)
	for i := range links {
		links[i] = stagedHull{collide.Link(point(i-1), point(i), point(i+1), point(i+2)), materials[i], i == 0}
	}
	return links, nil
}
