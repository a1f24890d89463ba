package audio

import "time"

// The limiter keeps the output within full scale, and leaves alone what already is. It does not look ahead, which
// would delay every sound. Instead it holds its gain for longer than the period of any audible note, so only the
// first rise of a loud sound is bent, and the rest is just quieter.
type limiter struct {
	gain       float64
	hold       int64 // frames until the gain recovers
	holdFrames int64
	recovery   float64 // the share of the way back to 1, each frame
}

const (
	limiterHold     = 30 * time.Millisecond
	limiterRecovery = 100 * time.Millisecond
	// A peak this near full scale renews the hold.
	limiterKnee = 0.98
)

func (l *limiter) init(rate int) {
	*l = limiter{gain: 1, holdFrames: frameAt(limiterHold, rate), recovery: 1 / float64(frameAt(limiterRecovery, rate))}
}

func (l *limiter) interleave(out, left, right []float32) {
	gain, hold := l.gain, l.hold
	for i, x := range left {
		y := right[i]
		if gain < 1 || x > 1 || x < -1 || y > 1 || y < -1 {
			if hold--; hold < 0 {
				gain = min(1, gain+float64((1.001-gain)*l.recovery)) // aiming past 1, it arrives
			}
			if peak := float64(max(x, -x, y, -y)); peak*gain > limiterKnee {
				gain, hold = min(gain, 1/peak), l.holdFrames
			}
			x, y = float32(float64(x)*gain), float32(float64(y)*gain)
		}
		out[2*i], out[2*i+1] = x, y
	}
	l.gain, l.hold = gain, hold
}
