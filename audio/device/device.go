// Package device plays a mixer on the computer's sound device: PulseAudio, PipeWire or ALSA, Core Audio, or WASAPI.
//
// The device's own goroutine does the mixing, and takes commands from the mixer's lock-free ring. So sounds play on
// while the frame loop stalls, without a long buffer and the delay that it would add.
package device

// Invariants:
//   - Only oto's goroutine calls source.Read, and so MixLive. Close returns after its last call.
//   - oto allows one context in a process, for ever, so the first Start fixes the rate and the buffer.

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/ebitengine/oto/v3"
	"go.uber.org/atomic"

	"github.com/framerail/framerail/audio"
)

const (
	defaultBuffer = 30 * time.Millisecond
	quietTime     = 500 * time.Millisecond
	frameSize     = 8
	// Mixing a little at a time keeps the player's buffer near its set size, and so the delay low.
	mixFrames = 256
)

// Output is an [audio.Output] for the default sound device. The zero value is ready to use.
type Output struct {
	// Buffer is how much sound the device holds, from 5 ms to 1 s; 0 is 30 ms. As much again waits to enter it, so
	// the delay is about twice this. Raise it if there are underruns.
	Buffer time.Duration

	source    source
	readsSeen uint64 // by Advance
	seenAt    time.Time
}

// shared is the process's one connection to the device.
var shared struct {
	sync.Mutex
	context *oto.Context
	rate    int
	buffer  time.Duration
}

func connect(rate int, buffer time.Duration) (*oto.Context, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.context == nil {
		context, ready, err := oto.NewContext(&oto.NewContextOptions{
			SampleRate: rate, ChannelCount: 2, Format: oto.FormatFloat32LE, BufferSize: buffer,
		})
		if err != nil {
			return nil, noDevice(err)
		}
		<-ready
		shared.context, shared.rate, shared.buffer = context, rate, buffer
	}
	if err := shared.context.Err(); err != nil {
		return nil, noDevice(err)
	}
	if rate != shared.rate || buffer != shared.buffer {
		return nil, fmt.Errorf("audio: the sound device is already open at %d Hz with a buffer of %v, and a process can open it only once; use the same settings",
			shared.rate, shared.buffer)
	}
	return shared.context, nil
}

func noDevice(cause error) error {
	return fmt.Errorf("audio: no sound device could be opened (%w); start a sound server, or use audio.WAVFile or no output", cause)
}

// Start opens the device and plays the mixer on it. With no device it returns an error.
func (o *Output) Start(mixer *audio.Mixer) error {
	buffer := cmp.Or(o.Buffer, defaultBuffer)
	if buffer < 5*time.Millisecond || buffer > time.Second {
		return fmt.Errorf("audio: the device's Buffer is %v; it must be from 5ms to 1s", buffer)
	}
	s := &o.source
	if s.player != nil {
		return fmt.Errorf("audio: this device output is already playing at %d Hz; close it, or use another", s.mixer.Rate())
	}
	context, err := connect(mixer.Rate(), buffer)
	if err != nil {
		return err
	}
	s.context, s.mixer, s.buffer, s.lastRead = context, mixer, buffer, time.Time{}
	s.player = context.NewPlayer(s)
	// The device may ask for its whole buffer at once, and oto pads with silence whatever the player lacks.
	s.player.SetBufferSize((int(buffer.Seconds()*float64(mixer.Rate())) + mixFrames) * frameSize)
	o.seenAt = time.Now()
	s.player.Play()
	return nil
}

// Advance keeps the mixer's time in step with the frames, and reports a device that has failed. A program that
// only calls [audio.Mixer.Do] has no need of it.
func (o *Output) Advance(t time.Duration) error {
	o.source.mixer.Follow(t)
	// The PulseAudio client sets its error without a lock, so that is read only once the device has gone quiet.
	if reads := o.source.reads.Load(); reads != o.readsSeen {
		o.readsSeen, o.seenAt = reads, time.Now()
	}
	if time.Since(o.seenAt) < quietTime {
		return nil
	}
	if err := o.source.context.Err(); err != nil {
		return fmt.Errorf("audio: the sound device failed (%w); restart the program once it is back", err)
	}
	return nil
}

// Close stops the sound at once.
func (o *Output) Close() error {
	player := o.source.player
	if player == nil {
		return nil
	}
	player.PauseAndStopReading()
	o.source.player = nil
	return player.Err()
}

// Underruns counts the times that the device ran out of sound because mixing was held up. It may be called from
// any goroutine.
func (o *Output) Underruns() uint64 { return o.source.underruns.Load() }

// source is what oto pulls samples from.
type source struct {
	context          *oto.Context
	player           *oto.Player
	mixer            *audio.Mixer
	buffer           time.Duration
	lastRead         time.Time
	samples          [2 * mixFrames]float32
	reads, underruns atomic.Uint64
}

func (s *source) Read(raw []byte) (int, error) {
	// oto reports no underruns. There has been one if the player is empty, or if the device has gone unfed for
	// longer than its buffer lasts, as when the whole process is held up.
	now := time.Now()
	if !s.lastRead.IsZero() && (s.player.BufferedSize() == 0 || now.Sub(s.lastRead) > s.buffer) {
		s.underruns.Inc()
	}
	s.lastRead = now
	s.reads.Inc()
	samples := s.samples[:2*min(len(raw)/frameSize, mixFrames)]
	s.mixer.MixLive(samples)
	for i, x := range samples {
		binary.LittleEndian.PutUint32(raw[4*i:], math.Float32bits(x))
	}
	return 4 * len(samples), nil
}
