// Samebits prints a hash of each of several scenes. .ci/same-bits runs it on every target, and
// compares what it prints with hashes.txt.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/framerail/framerail/stage/geom"
)

// scene has a seeded source of numbers, and hashes results.
type scene struct {
	random *rand.Rand
	digest *xxhash.Digest
}

// between returns a random number from lo to hi.
func (s scene) between(lo, hi float32) float32 {
	return lo + float32((hi-lo)*float32(s.random.Float32()))
}

func (s scene) point(lo, hi float32) geom.Vec { return geom.V(s.between(lo, hi), s.between(lo, hi)) }

// note hashes values of fixed size.
func (s scene) note(values ...any) {
	for _, v := range values {
		check(binary.Write(s.digest, binary.LittleEndian, v))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func maths(s scene) {
	for i := range 3000 {
		x, y := float64(s.between(-1, 1)), float64(s.between(-9, 9))
		switch i % 3 {
		case 1:
			x /= float64(s.between(0, 0.1))
		case 2:
			x = math.Float64frombits(s.random.Uint64())
		}
		results := []float64{geom.Pow(math.Abs(x), y), geom.Atan2(y, x), geom.Hypot(x, y)}
		for _, f := range []func(float64) float64{
			geom.Sin, geom.Cos, geom.Tan, geom.Asin, geom.Acos, geom.Atan, geom.Exp, geom.Exp2, geom.Expm1, geom.Log, geom.Log2, geom.Log10,
			geom.Log1p, geom.Cbrt, geom.Sinh, geom.Cosh, geom.Tanh, geom.Asinh, geom.Acosh, geom.Atanh, geom.Gamma,
		} {
			results = append(results, f(x))
		}
		for _, result := range results {
			if s.note(math.IsNaN(result)); !math.IsNaN(result) {
				s.note(result)
			}
		}
		v, at := s.point(-9, 9), geom.At(s.point(-9, 9), s.between(-9, 9))
		s.note(at.Apply(v), at.Local(v), at.Lerp(geom.At(v, 1), 0.3), v.Limit(3), v.Cross(at.Pos), at.Rot.Radians())
	}
}

func main() {
	for _, c := range []struct {
		name string
		run  func(scene)
	}{
		{"maths", maths}, {"heap", heap}, {"machines", machines}, {"paths", paths}, {"flock", flock},
		{"scripts", scripts}, {"picture", picture}, {"mix", mix},
		{"extreme-ai", extremeAI}, {"extreme-physics", extremePhysics}, {"extreme-picture", extremePicture},
		{"extreme-js", extremeScripts("a.js")}, {"extreme-lua", extremeScripts("b.lua")}, {"extreme-starlark", extremeScripts("c.star")},
	} {
		s := scene{rand.New(rand.NewPCG(1, 2)), xxhash.New()}
		c.run(s)
		fmt.Printf("%s %016x\n", c.name, s.digest.Sum64())
	}
}
