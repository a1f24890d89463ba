// Package device plays a mixer on the computer's sound device: PulseAudio, PipeWire or ALSA, Core Audio, or WASAPI.
//
// The device's own goroutine does the mixing, and takes commands from the mixer's lock-free ring. So sounds play on
// while the frame loop stalls, without a long buffer and the delay that it would add.
package device

// Invariants:
//   - The device's goroutine mixes, in source.Read. While it takes no sound, Advance mixes in its place. Whoever
//     mixes holds source.mixing. Close returns after the last Read.
//   - oto allows one context in a process, for ever, so the first Start fixes the rate and the buffer.

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/ebitengine/oto/v3"

	"github.com/framerail/framerail/audio"
)

const (
	defaultBuffer = 30 * time.Millisecond
	quietTime     = 500 * time.Millisecond
)

// patience is how long a device may take no sound before that is an error. A test shortens it.
var patience = 10 * time.Second

// A browser takes no sound until the user has clicked or typed, which is no fault and may never happen.
const inBrowser = runtime.GOOS == "js"

// Output is an [audio.Output] for the default sound device. The zero value is ready to use.
type Output struct {
	// Buffer is how much sound the device holds, from 5 ms to 1 s; 0 is 30 ms. As much again waits to enter it, so
	// the delay is about twice this. What waits grows, up to four times, for a device that keeps taking
	// more at once. Raise it if there are underruns all the same.
	Buffer time.Duration

	source     source
	ready      <-chan struct{}
	framesSeen uint64 // by Advance
	seenAt     time.Time
}

// shared is the process's one connection to the device.
var shared struct {
	sync.Mutex
	context *oto.Context
	ready   <-chan struct{}
	rate    int
	buffer  time.Duration
}

// connect returns a context that may not be ready yet.
func connect(rate int, buffer time.Duration) (*oto.Context, <-chan struct{}, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.context == nil {
		context, ready, err := oto.NewContext(&oto.NewContextOptions{
			SampleRate: rate, ChannelCount: 2, Format: oto.FormatFloat32LE, BufferSize: buffer,
		})
		if err != nil {
			return nil, nil, noDevice(err)
		}
		shared.context, shared.ready, shared.rate, shared.buffer = context, ready, rate, buffer
	}
	if rate != shared.rate || buffer != shared.buffer {
		return nil, nil, fmt.Errorf("audio: the sound device is already open at %d Hz with a buffer of %v, and a process can open it only once; use the same settings",
			shared.rate, shared.buffer)
	}
	return shared.context, shared.ready, nil
}

var errFailed = errors.New("audio: the sound device failed")

func noDevice(cause error) error {
	return fmt.Errorf("audio: no sound device could be opened (%w); start a sound server, or use audio.WAVFile or no output", cause)
}

// Start opens the device and plays the mixer on it. With no device it returns an error. In a browser it returns at
// once, and the sound starts when the user first clicks, taps or types.
func (o *Output) Start(mixer *audio.Mixer) error {
	if err := o.open(mixer); err != nil {
		return err
	}
	err := o.await(patience)
	if err != nil {
		_ = o.Close() // nothing has played, so it has nothing to add
	}
	return err
}

// open has the mixer play as soon as the device is ready.
func (o *Output) open(mixer *audio.Mixer) error {
	buffer := cmp.Or(o.Buffer, defaultBuffer)
	if buffer < 5*time.Millisecond || buffer > time.Second {
		return fmt.Errorf("audio: the device's Buffer is %v; it must be from 5ms to 1s", buffer)
	}
	s := &o.source
	if s.player != nil {
		return fmt.Errorf("audio: this device output is already playing at %d Hz; close it, or use another", s.mixer.Rate())
	}
	context, ready, err := connect(mixer.Rate(), buffer)
	if err != nil {
		return err
	}
	o.ready, o.seenAt = ready, time.Now()
	s.play(context, mixer, buffer)
	return nil
}

// await waits for the device to take its first sound.
func (o *Output) await(limit time.Duration) error {
	if inBrowser {
		return nil
	}
	select {
	case <-o.ready:
	case <-time.After(limit): // oto would wait for ever for a server whose device is stuck
		return noDevice(fmt.Errorf("it took no sound in %v", limit))
	}
	if err := o.source.context.Err(); err != nil {
		return noDevice(err)
	}
	o.seenAt = time.Now()
	return nil
}

// Advance keeps the mixer's time in step with the frames, and reports a device that has failed or has been stuck for
// 10 s. Sounds that fall due while it is stuck are not heard. A program that only calls [audio.Mixer.Do] has no need of it.
func (o *Output) Advance(t time.Duration) error { return o.advance(t, patience) }

func (o *Output) advance(t, limit time.Duration) error {
	s := &o.source
	s.mixer.Follow(t)
	if frames := s.frames.Load(); frames != o.framesSeen {
		o.framesSeen, o.seenAt = frames, time.Now()
	}
	quiet := time.Since(o.seenAt)
	if quiet > s.mostAhead {
		s.discard(t)
	}
	// The PulseAudio client sets its error without a lock, so that is read only once the device has gone quiet.
	if quiet < max(quietTime, s.mostAhead) || inBrowser {
		return nil
	}
	if err := s.context.Err(); err != nil {
		return fmt.Errorf("%w (%w)", errFailed, err)
	}
	if quiet > limit {
		return fmt.Errorf("audio: the sound device has taken no sound for %v; check that it is on", limit)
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
