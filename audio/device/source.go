package device

import (
	"encoding/binary"
	"math"
	"sync"
	"time"

	"github.com/ebitengine/oto/v3"
	"go.uber.org/atomic"

	"github.com/framerail/framerail/audio"
)

const (
	frameSize = 8
	// Mixing a little at a time keeps the player's buffer near its set size, and so the delay low.
	mixFrames = 256
	// The player's buffer grows to at most this many times the device's.
	mostGrowth = 4
)

// source is what oto pulls samples from. Once it plays, only oto's goroutine uses its plain fields.
type source struct {
	context           *oto.Context
	player            *oto.Player
	mixer             *audio.Mixer
	mixing            sync.Mutex    // contended only as a stalled device comes back
	ahead, mostAhead  time.Duration // how much the player holds
	lastRead, lastDry time.Time
	samples           [2 * mixFrames]float32
	frames, underruns atomic.Uint64 // frames counts those that the device has asked for
}

func (s *source) play(context *oto.Context, mixer *audio.Mixer, buffer time.Duration) {
	s.context, s.mixer, s.mostAhead, s.lastRead = context, mixer, mostGrowth*buffer, time.Time{}
	s.player = context.NewPlayer(s)
	s.mixAhead(buffer) // the device may ask for its whole buffer at once
	s.player.Play()
}

func (s *source) mixAhead(ahead time.Duration) {
	s.ahead = min(ahead, s.mostAhead)
	s.player.SetBufferSize((int(s.ahead.Seconds()*float64(s.mixer.Rate())) + mixFrames) * frameSize)
}

func (s *source) Read(raw []byte) (int, error) {
	s.watch(time.Now())
	samples := s.samples[:2*min(len(raw)/frameSize, mixFrames)]
	s.mixing.Lock()
	s.mixer.MixLive(samples)
	s.mixing.Unlock()
	s.frames.Add(uint64(len(samples) / 2))
	for i, x := range samples {
		binary.LittleEndian.PutUint32(raw[4*i:], math.Float32bits(x))
	}
	return 4 * len(samples), nil
}

// discard mixes in the place of a device that has stalled.
func (s *source) discard(t time.Duration) {
	s.mixing.Lock()
	defer s.mixing.Unlock()
	s.mixer.Discard(t)
}

// watch looks for underruns, which oto does not report. There has been one if the player is empty, or
// if the device has gone unfed for longer than its buffer lasts, as when the whole process is held up.
func (s *source) watch(now time.Time) {
	started := !s.lastRead.IsZero()
	dry := started && s.player.BufferedSize() == 0
	if dry || started && now.Sub(s.lastRead) > s.ahead {
		s.underruns.Inc()
	}
	if dry {
		// The buffer's size is only a wish. A device may take more at a time, and oto pads with silence what the player lacks.
		if now.Sub(s.lastDry) < quietTime {
			s.mixAhead(s.ahead + s.ahead/2)
		}
		s.lastDry = now
	}
	s.lastRead = now
}
