package collide

// The kernel generator reads the struct in this file, as it does the solver's blocks.

const width = 16

type (
	floats [width]float32
	ints   [width]int32
)

// A meeting is sixteen pairs of hulls, and their manifolds.
type meeting struct {
	hulls       [2]ints
	place, turn [2]floats

	separation                  floats
	count                       ints
	normal, first, second, gaps [2]floats
}
