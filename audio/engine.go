package audio

import (
	"math"
	"slices"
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
	voices   []*voice // the clips that count against Config.Voices
	stolen   []*voice // fading out, having lost their place
	music    []*voice
	free     []*voice
	serial   int64
	buses    [Buses]bus
	limiter  limiter
	listener listener

	window  [2 * resample.MaxWindow]float32
	scratch resample.Scratch

	failure atomic.Pointer[error]
	stats   struct {
		playing                                    atomic.Int64
		started, stolen, refused, starved, resyncs atomic.Uint64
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
	case setBus:
		e.buses[o.Bus].set(o.Gain.amplitude(), o.cutoff, e.rampFrames(o.FadeIn))
	case stopBus:
		for _, list := range [][]*voice{e.voices, e.music} {
			for _, v := range list {
				if o.Bus == Master || o.Bus == v.bus {
					v.stop(e.rampFrames(o.FadeIn))
				}
			}
		}
	case listen:
		sin, cos := math.Sincos(float64(o.angle))
		e.listener = listener{o.Position, geom.V(float32(cos), float32(sin))}
		for _, list := range [][]*voice{e.voices, e.music} {
			for _, v := range list {
				if v.spatial {
					v.place(&e.listener, e.rampFrames(0))
				}
			}
		}
	default:
		if v := e.named(o.Voice); v != nil {
			e.change(v, o)
		}
	}
}

func (e *engine) change(v *voice, o *order) {
	frames := e.rampFrames(o.FadeIn)
	switch o.verb {
	case stop:
		v.stop(frames)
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

func (e *engine) named(name Voice) *voice {
	if name == 0 {
		return nil
	}
	for _, list := range [][]*voice{e.voices, e.music} {
		for _, v := range list {
			if v.name == name {
				return v
			}
		}
	}
	return nil
}

func (e *engine) play(o *order) {
	if old := e.named(o.Voice); old != nil {
		old.stop(e.rampFrames(0))
	}
	if o.clip.frames == 0 {
		return
	}
	e.serial++
	rank := rankOf(o.Priority, o.Loop, e.serial)
	if len(e.voices) == e.config.Voices && !e.steal(rank) {
		e.stats.refused.Inc()
		return
	}
	v := e.newVoice(o, o.clip.rate, o.clip.channels)
	v.rank, v.cursor.Sinc = rank, e.config.Quality == High
	e.voices = append(e.voices, v)
	e.stats.started.Inc()
}

// rankOf orders sounds by importance: by priority, then loops first, then newest first. A stopping sound has 0.
func rankOf(priority int8, loop bool, serial int64) int64 {
	rank := (int64(priority)-math.MinInt8)<<54 | serial
	if loop {
		rank |= 1 << 53
	}
	return rank
}

// steal frees the place of the least important voice, if that ranks below the newcomer.
func (e *engine) steal(rank int64) bool {
	least := -1
	for i, v := range e.voices {
		if v.rank < rank {
			least, rank = i, v.rank
		}
	}
	if least < 0 {
		return false
	}
	victim := e.voices[least]
	switch {
	case !victim.heard:
		e.release(victim)
	case len(e.stolen) == cap(e.stolen): // to cut a sound off would click
		return false
	default:
		victim.stop(e.rampFrames(0))
		e.stolen = append(e.stolen, victim)
	}
	if rank != 0 {
		e.stats.stolen.Inc()
	}
	e.voices = slices.Delete(e.voices, least, least+1)
	return true
}

func (e *engine) playMusic(o *order) {
	if old := e.named(o.Voice); old != nil {
		old.stop(e.rampFrames(o.FadeIn))
	}
	for _, v := range e.music {
		v.stop(e.rampFrames(o.FadeIn))
	}
	if o.stream == nil {
		return
	}
	e.music = slices.DeleteFunc(e.music, func(v *voice) bool { return !v.heard && e.release(v) })
	if len(e.music) == maxMusic {
		e.release(e.music[0])
		e.music = slices.Delete(e.music, 0, 1)
	}
	v := e.newVoice(o, o.stream.music.rate, o.stream.music.channels)
	v.rank, v.cursor.Sinc = 1, true
	e.music = append(e.music, v)
	if len(e.music) == maxMusic { // hurry the oldest out, so that there is room for the next
		e.music[0].stop(e.rampFrames(0))
	}
}

func (e *engine) newVoice(o *order, rate, channels int) *voice {
	v := e.free[len(e.free)-1]
	e.free = e.free[:len(e.free)-1]
	v.start(o, rate, channels, &e.config, &e.listener)
	return v
}

// release returns a voice to the pool. It is always true, to fit in a condition.
func (e *engine) release(v *voice) bool {
	if v.stream != nil {
		v.stream.abandoned.Store(true)
	}
	v.clip, v.stream = nil, nil
	e.free = append(e.free, v)
	return true
}

// render makes up to blockFrames frames.
func (e *engine) render(out []float32) {
	frames := len(out) / 2
	for _, list := range []*[]*voice{&e.voices, &e.stolen, &e.music} {
		*list = slices.DeleteFunc(*list, func(v *voice) bool {
			left, right := e.buses[v.bus].input(frames)
			return !v.render(e, left, right) && e.release(v)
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
