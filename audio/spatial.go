package audio

import (
	"math"

	"github.com/framerail/framerail/stage/geom"
)

type listener struct{ position, right geom.Vec }

// hear gives the gain and the pan of a sound at a position. Within Near the pan closes in on the centre, so that
// a sound does not leap from ear to ear as it passes through the listener.
func (l *listener) hear(position geom.Vec, falloff Falloff) (gain, pan float32) {
	// In float64, no finite position overflows.
	x, y := float64(position.X)-float64(l.position.X), float64(position.Y)-float64(l.position.Y)
	near, far := float64(falloff.Near), float64(falloff.Far)
	distance := max(math.Sqrt(float64(x*x)+float64(y*y)), near)
	gain = float32(max(0, (near/distance-near/far)/(1-near/far)))
	return gain, float32((float64(x*float64(l.right.X)) + float64(y*float64(l.right.Y))) / distance)
}

func clampPan(pan float32) float32 { return min(max(pan, -1), 1) }

// panLaw gives the gain of each side. Mono keeps its power, so each side is at -3 dB in the centre. Stereo is
// untouched in the centre, and loses the far side along the same curve.
func panLaw(pan float32, channels int) [2]float32 {
	sides := [2]float32{1 - pan, 1 + pan}
	for i, power := range sides {
		if channels == 1 {
			power /= 2
		}
		sides[i] = float32(math.Sqrt(float64(min(power, 1))))
	}
	return sides
}
