package physics

import (
	"errors"
	"fmt"

	"github.com/framerail/framerail/stage/geom"
)

// These bounds keep every product in the solver finite.
const (
	maxNumber = 1e12
	maxLength = 1e6
	minLength = 1e-4
	minMass   = 1e-9
)

// A checker keeps the first complaint about some input.
type checker struct{ err error }

func (c *checker) that(ok bool, complaint string) {
	if !ok && c.err == nil {
		c.err = errors.New(complaint)
	}
}

// within is written so that NaN fails.
func (c *checker) within(name string, x, lo, hi float32) {
	if ok := x >= lo && x <= hi; !ok && c.err == nil {
		c.err = fmt.Errorf("%s is %v; it must be from %v to %v", name, x, lo, hi)
	}
}

func (c *checker) coordinates(name string, v geom.Vec, most float32) {
	if ok := max(v.X, -v.X, v.Y, -v.Y) <= most; !ok && c.err == nil {
		c.err = fmt.Errorf("%s is (%v, %v); both parts must be from %v to %v", name, v.X, v.Y, -most, most)
	}
}

func (c *checker) number(name string, x float32)    { c.within(name, x, -maxNumber, maxNumber) }
func (c *checker) amount(name string, x float32)    { c.within(name, x, 0, maxNumber) }
func (c *checker) vector(name string, v geom.Vec)   { c.coordinates(name, v, maxNumber) }
func (c *checker) position(name string, v geom.Vec) { c.coordinates(name, v, maxLength) }

func (c *checker) transform(t geom.Transform) {
	c.position("the position", t.Pos)
	length := geom.V(t.Rot.Cos, t.Rot.Sin).LenSq()
	c.that(length > 0.99 && length < 1.01, "the rotation is not of unit length; make it with geom.At or geom.Angle")
}

// result names the operation in the complaint, if there is one.
func (c *checker) result(op string) error {
	if c.err != nil {
		return fmt.Errorf("physics: %s: %w", op, c.err)
	}
	return nil
}
