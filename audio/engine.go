package audio

import (
	"time"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/audio/internal/resample"
	"github.com/framerail/framerail/stage/geom"
)

const (
	blockFrames = 512 // the most that is rendered at once
	maxMusic    = 4   // one playing, and the rest fading out
	minRamp     = 5 * time.Millisecond
)

// The engine is the mixing side of a Mixer. All its memory is allocated at the start.
type engine struct {
	config Config
	live   bool // never wait for music

	// Voices are summed in the order of these lists, which depends only on the commands.
	voices   []*voice // the clips that count against Config.Voices, by rising rank
	stolen   []*voice // fading out, having lost their place
	music    []*voice
	free     []*voice
	serial   int64
	names    names
	buses    [Buses]bus
	limiter  limiter
	listener listener

	window  [2 * resample.MaxWindow]float32
	scratch resample.Scratch

	failure atomic.Pointer[error]
	stats   struct {
		playing                                              atomic.Int64
		started, stolen, refused, rejected, starved, resyncs atomic.Uint64
	}
}

func (e *engine) init(config Config) {
	e.config = config
	e.voices, e.stolen = make([]*voice, 0, config.Voices), make([]*voice, 0, config.Voices)
	e.music = make([]*voice, 0, maxMusic)
	pool := make([]voice, 2*config.Voices+maxMusic)
	for i := range pool {
		e.free = append(e.free, &pool[i])
	}
	for i := range e.buses {
		e.buses[i].init(config.Rate)
	}
	e.names.init(len(pool))
	e.limiter.init(config.Rate)
	e.listener.right = geom.V(1, 0)
}

func (e *engine) playing() int { return len(e.voices) + len(e.music) }

// rampFrames is the length of a change that was asked to take d.
func (e *engine) rampFrames(d time.Duration) int64 { return frameAt(max(d, minRamp), e.config.Rate) }

func (e *engine) apply(o *order) {
	switch o.verb {
	case play:
		e.play(o)
	case playMusic:
		e.playMusic(o)
	case pauseMusic, resumeMusic:
		for _, v := range e.music {
			if o.verb == pauseMusic {
				v.pause(0, e.rampFrames(o.FadeIn))
			} else if !v.stopping() {
				v.pause(1, e.rampFrames(o.FadeIn))
			}
		}
	case setBus:
		e.buses[o.Bus].set(o.Gain.amplitude(), o.cutoff, e.rampFrames(o.FadeIn))
	case stopBus:
		for _, list := range [][]*voice{e.voices, e.music} {
			for _, v := range list {
				if o.Bus == Master || o.Bus == v.bus {
					e.stop(v, e.rampFrames(o.FadeIn))
				}
			}
		}
	case listen:
		sin, cos := geom.Sincos(float64(o.angle))
		e.listener = listener{o.Position, geom.V(float32(cos), float32(sin))}
		for _, list := range [][]*voice{e.voices, e.music} {
			for _, v := range list {
				if v.spatial {
					v.place(&e.listener, e.rampFrames(0))
				}
			}
		}
	default:
		if v := e.names.find(o.Voice); v != nil {
			e.change(v, o)
		}
	}
}

func (e *engine) change(v *voice, o *order) {
	frames := e.rampFrames(o.FadeIn)
	switch o.verb {
	case stop:
		e.stop(v, frames)
	case setGain:
		v.steer(&v.gain, o.Gain.amplitude(), frames)
	case setPitch:
		v.steer(&v.pitch, float32(o.Pitch), frames)
	case setPan:
		v.steer(&v.pan, clampPan(o.Pan), frames)
	case move:
		v.spatial, v.position = true, o.Position
		v.place(&e.listener, frames)
	}
}

// render makes up to blockFrames frames.
func (e *engine) render(out []float32) {
	frames := len(out) / 2
	for _, list := range []*[]*voice{&e.voices, &e.stolen, &e.music} {
		e.sweep(list, func(v *voice) bool {
			left, right := e.buses[v.bus].input(frames)
			return v.render(e, left, right)
		})
	}
	left, right := e.buses[Master].input(frames)
	for i := 1; i < Buses; i++ {
		if b := &e.buses[i]; b.process(frames) {
			for j := range left {
				left[j] += b.samples[0][j]
				right[j] += b.samples[1][j]
			}
		}
	}
	e.buses[Master].process(frames)
	e.limiter.interleave(out, left, right)
}
