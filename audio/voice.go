package audio

import (
	"cmp"
	"math"

	"github.com/framerail/framerail/audio/internal/resample"
	"github.com/framerail/framerail/stage/geom"
)

// While any of a voice's settings moves, its life is cut into legs of at most legFrames. Over a leg the pitch is
// fixed, and each side's gain runs straight from where it was to where the settings will be. So gains are
// continuous whatever the commands do, and the curves (pan law, fades, pitch) are computed once a leg.
const legFrames = 256

// A voice is one playing clip or piece of music.
type voice struct {
	name     Voice
	rank     int64  // see rankOf
	sameHash *voice // see names

	clip     *Clip
	stream   *stream
	channels int
	bus      Bus
	loop     bool
	heard    bool  // it has begun to sound
	delay    int64 // frames until it does

	cursor    resample.Cursor
	baseStep  float64 // at its own pitch
	stepPitch float32 // the pitch that cursor.Step stands for
	gains     resample.Gains
	leg       int64 // frames left in this leg; 0 calls for a new one

	gain, pitch, pan ramp
	fade             ramp // from 0 to 1, along a quarter sine
	awake            ramp // like fade; once it is 0, the voice is paused
	nearness, side   ramp // the gain and the pan that come of its position

	spatial  bool
	position geom.Vec
	falloff  Falloff
}

func (v *voice) start(o *order, rate, channels int, config *Config, l *listener) {
	*v = voice{
		name: o.Voice, clip: o.clip, stream: o.stream, channels: channels, bus: o.Bus, loop: o.Loop,
		delay: frameAt(o.Delay, config.Rate), baseStep: float64(rate) / float64(config.Rate) * resample.One,
		gain: steady(o.Gain.amplitude()), pitch: steady(float32(o.Pitch)), pan: steady(clampPan(o.Pan)),
		fade: ramp{to: 1, length: frameAt(o.FadeIn, config.Rate)}, awake: steady(1), nearness: steady(1),
		spatial: o.Spatial, position: o.Position, falloff: cmp.Or(o.Falloff, config.Falloff),
	}
	if v.spatial {
		v.place(l, 0)
	}
}

// steer sends one of the voice's settings toward a value.
func (v *voice) steer(setting *ramp, to float32, frames int64) {
	if setting.to != to || setting.moving() {
		setting.aim(to, frames)
		v.leg = 0
	}
}

func (v *voice) place(l *listener, frames int64) {
	if !v.heard {
		frames = 0
	}
	gain, pan := l.hear(v.position, v.falloff)
	v.steer(&v.nearness, gain, frames)
	v.steer(&v.side, pan, frames)
}

func (v *voice) paused() bool { return v.awake.to == 0 && !v.awake.moving() }

// pause fades the voice out and holds it there, or with 1 lets it go on.
func (v *voice) pause(awake float32, frames int64) {
	if !v.heard && awake == 0 {
		frames = 0
	}
	v.steer(&v.awake, awake, frames)
}

func (v *voice) stopping() bool { return v.rank == 0 }

// stop begins the fade to the end, unless one is under way that ends sooner.
func (v *voice) stop(frames int64) {
	if !v.heard || v.paused() {
		frames, v.delay = 0, 0
	}
	if !v.stopping() || frames < v.fade.length-v.fade.age {
		v.fade.aim(0, frames)
		v.rank, v.leg = 0, 0
	}
}

func (v *voice) settings() [7]*ramp {
	return [...]*ramp{&v.gain, &v.pitch, &v.pan, &v.fade, &v.awake, &v.nearness, &v.side}
}

// levels gives each side's gain after the given number of frames more.
func (v *voice) levels(frames int64) [2]float32 {
	gain := v.gain.in(frames) * v.nearness.in(frames)
	if fade := v.fade.in(frames) * v.awake.in(frames); fade != 1 {
		gain *= float32(geom.Sin(math.Pi / 2 * float64(fade)))
	}
	sides := panLaw(clampPan(v.pan.in(frames)+v.side.in(frames)), v.channels)
	return [2]float32{float32(gain * sides[0]), float32(gain * sides[1])}
}

func (v *voice) beginLeg() {
	from := [2]float32{v.gains.At(0), v.gains.At(1)}
	if !v.heard {
		from = v.levels(0)
	}
	v.leg = math.MaxInt64
	for _, setting := range v.settings() {
		if setting.moving() {
			v.leg = min(v.leg, legFrames, setting.length-setting.age)
		}
	}
	if v.leg == math.MaxInt64 {
		v.gains = resample.Gains{From: v.levels(0)}
	} else {
		to, frames := v.levels(v.leg), float32(v.leg)
		v.gains = resample.Gains{From: from, Slope: [2]float32{(to[0] - from[0]) / frames, (to[1] - from[1]) / frames}}
	}
	if pitch := v.pitch.in(min(v.leg, legFrames) / 2); pitch != v.stepPitch || !v.heard {
		step := math.Round(v.baseStep * geom.Exp2(float64(pitch)/12))
		v.cursor.Step, v.stepPitch = int32(min(max(step, 1), resample.MaxStep)), pitch
	}
}

// render adds the voice to a bus, and reports whether it plays on.
func (v *voice) render(e *engine, left, right []float32) bool {
	done := int(min(v.delay, int64(len(left))))
	v.delay -= int64(done)
	for done < len(left) && !v.finished() && !v.paused() {
		if v.leg == 0 {
			v.beginLeg()
		}
		frames, first, count := v.cursor.Window(int(min(v.leg, int64(len(left)-done))))
		var window []float32
		switch {
		case v.stream != nil:
			if window = v.stream.window(first, count, !e.live); window == nil {
				if v.heard {
					e.stats.starved.Inc()
				}
				return !v.stopping()
			}
		case !v.gains.Silent():
			window = v.clip.window(first, count, v.loop, e.window[:])
		}
		if !v.gains.Silent() {
			v.cursor.Add(left[done:done+frames], right[done:], window, v.channels, v.gains, &e.scratch)
		}
		v.advance(int64(frames))
		done += frames
	}
	if !v.finished() {
		return true
	}
	if v.stream != nil && v.stream.exhausted(&v.cursor) && v.stream.err != nil {
		e.failure.CompareAndSwap(nil, &v.stream.err)
	}
	return false
}

func (v *voice) advance(frames int64) {
	v.heard = true
	v.cursor.Position += frames * int64(v.cursor.Step)
	if v.leg <= legFrames {
		v.gains.Elapsed += int32(frames)
		for _, setting := range v.settings() {
			setting.age += frames
		}
	}
	v.leg -= frames
	// A loop stays far enough from position 0 that no filter sees the silence before the first pass.
	if v.loop && v.clip != nil {
		const clearance = resample.MaxReach * resample.One
		if length := v.clip.frames * resample.One; v.cursor.Position >= clearance+length {
			v.cursor.Position = clearance + (v.cursor.Position-clearance)%length
		}
	}
}

func (v *voice) finished() bool {
	switch {
	case v.stopping() && (!v.fade.moving() || v.paused()):
		return true
	case v.stream != nil:
		return v.stream.exhausted(&v.cursor)
	}
	return !v.loop && passed(&v.cursor, v.clip.frames)
}

// passed reports whether nothing more can be heard of a sound with the given number of frames.
func passed(c *resample.Cursor, frames int64) bool {
	at := c.Position >> resample.FracBits
	return at >= frames && at >= frames+int64(c.Reach())
}
