package collide

import (
	"unsafe"

	"github.com/framerail/framerail/stage/geom"
)

// A Method says how the manifold of two hulls is found.
type Method uint8

// The methods. All but Single work on a [Batch], in vector kernels.
const (
	Single   Method = iota // by [Collide]
	Disc                   // a circle, and a hull of up to four vertices
	Capsules               // hulls of two vertices
	Quads                  // of up to four
	Hexagons               // of up to six
	Methods                // their number
)

// MethodFor returns the method for two [Ordered] hulls.
func MethodFor(a, b *Hull) Method {
	switch most := max(a.Count, b.Count); {
	case a.OneSided || most > 6 || b.Count == 1 && most > 4:
		return Single
	case b.Count == 1:
		return Disc
	default:
		return Capsules + Method(most-1)/2
	}
}

// BatchSize is the most pairs in a batch.
const BatchSize = 128

// A Batch is pairs of hulls that have one method.
type Batch struct {
	blocks [BatchSize / width]meeting
	count  int
}

// Add takes a pair, and returns its place. Each hull is given by its distance in bytes from the one that is passed to
// [Batch.Collide]. Rel takes b's frame to a's.
func (batch *Batch) Add(a, b int32, rel geom.Transform) int {
	at := batch.count
	m, lane := &batch.blocks[uint(at)/width%(BatchSize/width)], uint(at)%width
	m.hulls[0][lane], m.hulls[1][lane] = a, b
	m.place[0][lane], m.place[1][lane], m.turn[0][lane], m.turn[1][lane] = rel.Pos.X, rel.Pos.Y, rel.Rot.Cos, rel.Rot.Sin
	batch.count++
	return at
}

// Collide finds the manifold of each pair, and then starts a new batch.
func (batch *Batch) Collide(method Method, first *Hull) {
	n := batch.count
	if n == 0 {
		return
	}
	last := &batch.blocks[(n-1)/width].hulls
	clear(last[0][(n-1)%width+1:])
	clear(last[1][(n-1)%width+1:])
	switch hulls := (*byte)(unsafe.Pointer(first)); method {
	case Disc:
		collideDiscs(batch.blocks[:], n, hulls)
	case Capsules:
		collideCapsules(batch.blocks[:], n, hulls)
	case Quads:
		collideQuads(batch.blocks[:], n, hulls)
	default:
		collideHexagons(batch.blocks[:], n, hulls)
	}
	batch.count = 0
}

// Result fills m for the pair that was at a place.
func (batch *Batch) Result(at int, m *Manifold) {
	r, lane := &batch.blocks[uint(at)/width%(BatchSize/width)], uint(at)%width
	m.Separation, m.Count = r.separation[lane], int(r.count[lane])
	m.Normal = geom.Vec{X: r.normal[0][lane], Y: r.normal[1][lane]}
	m.Points[0], m.Gaps[0] = geom.Vec{X: r.first[0][lane], Y: r.first[1][lane]}, r.gaps[0][lane]
	m.Points[1], m.Gaps[1] = geom.Vec{X: r.second[0][lane], Y: r.second[1][lane]}, r.gaps[1][lane]
}
