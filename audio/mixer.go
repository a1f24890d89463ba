package audio

// Invariants:
//   - One goroutine at a time gives commands (Do, DoAt, Follow, Close), and one at a time mixes (Mix, MixLive, Discard).
//     They may be the same. They share only the queue of orders, the music streams and atomics.
//   - An order is checked before it is queued, so mixing cannot fail.
//   - Only the mixing side touches the engine.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/audio/internal/resample"
	"github.com/framerail/framerail/eventbus"
)

// Quality is how clips are resampled. Music always has High.
type Quality uint8

const (
	// Linear interpolates between two samples. It is the fastest, and dulls and aliases the top octave.
	Linear Quality = iota
	// High uses a windowed sinc of 32 taps, and more when a sound is sped up, so that nothing audible aliases.
	High
)

// Config describes a mixer. The zero value of each field is its default.
type Config struct {
	Bank    *Bank // what can be played; required
	Rate    int   // output frames per second, from 8,000 to 192,000; 0 is 48,000
	Voices  int   // the most clips that play at once, up to 4,096; 0 is 256
	Quality Quality
	Falloff Falloff // for spatial sounds with none of their own; zero is from 5 to 100
}

// Stats counts what a mixer has done.
type Stats struct {
	Playing  int    // sounds and music, at the end of the last mix
	Started  uint64 // sounds that got a voice
	Stolen   uint64 // sounds that lost theirs to another
	Refused  uint64 // sounds that got none
	Rejected uint64 // commands that the stage dropped because their position was not a number
	Starved  uint64 // live mixes in which music paused because its file was too slow
	Resyncs  uint64 // times that a live mix waited for a late frame or skipped ahead to a frame's time
}

// ErrFull means that commands are waiting faster than they are mixed.
var ErrFull = errors.New("audio: too many commands are waiting; mix more often, or give fewer between mixes")

var errClosed = errors.New("audio: the mixer is closed; make a new one")

const (
	queueSize = 1 << 13
	maxVoices = 4096
)

// A Mixer turns commands into stereo samples. One goroutine may give it commands while another mixes.
type Mixer struct {
	config  Config
	orders  *eventbus.SPSC[order]
	horizon atomic.Int64 // every command before this frame has been given; 0 until Follow is called

	feeders errgroup.Group
	ctx     context.Context // the life of the feeders
	cancel  context.CancelFunc

	engine engine
	clock  clock
	agenda agenda
}

// NewMixer makes a silent mixer at time 0. Close it if it has played music.
func NewMixer(config Config) (*Mixer, error) {
	config.Rate, config.Voices = cmp.Or(config.Rate, 48000), cmp.Or(config.Voices, 256)
	config.Falloff = cmp.Or(config.Falloff, Falloff{Near: 5, Far: 100})
	err := config.Falloff.check()
	switch {
	case config.Bank == nil:
		err = errors.New("the Bank is nil; give the one that holds your clips")
	case config.Rate < 8000 || config.Rate > 192000:
		err = fmt.Errorf("the Rate is %d; it must be from 8000 to 192000", config.Rate)
	case config.Voices < 1 || config.Voices > maxVoices:
		err = fmt.Errorf("there are %d Voices; there must be 1 to %d", config.Voices, maxVoices)
	case config.Quality > High:
		err = fmt.Errorf("the Quality is %d; it must be Linear or High", config.Quality)
	}
	if err != nil {
		return nil, fmt.Errorf("audio: config: %w", err)
	}
	if config.Quality == High {
		resample.Prepare()
	}
	m := &Mixer{config: config, orders: eventbus.NewSPSC[order](queueSize)}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.engine.init(config)
	m.agenda.orders = make([]order, 0, queueSize)
	return m, nil
}

// Rate is the number of output frames in a second.
func (m *Mixer) Rate() int { return m.config.Rate }

// Do gives a command that applies at the start of the next mix. A command that returns an error changes nothing.
func (m *Mixer) Do(command Command) error { return m.DoAt(0, command) }

// DoAt gives a command that applies on the frame of output nearest to t, or at once if that has passed. Commands
// for one frame apply in the order given.
func (m *Mixer) DoAt(t time.Duration, command Command) error {
	o, err := flatten(command)
	if err != nil {
		return err
	}
	if err := o.check(m.config.Bank); err != nil {
		return fmt.Errorf("audio: %s: %w", verbNames[o.verb], err)
	}
	if m.ctx.Err() != nil {
		return errClosed
	}
	o.due = frameAt(t, m.config.Rate)
	o.clip = numbered(m.config.Bank.clips, uint32(o.Sound))
	if o.track != 0 {
		resample.Prepare()
		o.stream = newStream(numbered(m.config.Bank.music, uint32(o.track)), o.route, o.Loop, m.ctx.Done())
	}
	if !m.orders.Push(o) {
		return ErrFull
	}
	if stream := o.stream; stream != nil {
		m.feeders.Go(stream.feed)
	}
	return nil
}

// frameAt is the frame nearest to t.
func frameAt(t time.Duration, rate int) int64 {
	whole, part := int64(t/time.Second), int64(t%time.Second)
	return whole*int64(rate) + (part*int64(rate)+int64(time.Second/2))/int64(time.Second)
}

// Mix fills out with the next len(out)/2 frames, left and right in turn. The same commands give the same samples,
// however the output is cut into calls. It allocates nothing, and waits only for music that is not yet decoded.
func (m *Mixer) Mix(out []float32) {
	m.engine.live = false
	m.mix(out)
}

// MixLive is Mix for a sound device: it never waits and takes no lock. If [Mixer.Follow] is in use, it also keeps
// the mixer's time in step with that of the commands.
func (m *Mixer) MixLive(out []float32) {
	if horizon := m.horizon.Load(); horizon > 0 && m.clock.follow(horizon, int64(len(out)/2), int64(m.config.Rate)) {
		m.engine.stats.resyncs.Inc()
	}
	m.engine.live = true
	m.mix(out)
}

// Follow tells a live mixer that every command before time t has been given. Call it at the end of each frame.
// The mixer's time then trails t, however the two clocks drift or stall, while sounds play on undisturbed.
func (m *Mixer) Follow(t time.Duration) { m.horizon.Store(max(1, frameAt(t, m.config.Rate))) }

// Discard mixes for nobody until the mixer's time is t, and never waits. An output calls it in place of MixLive
// while its device takes no sound, so that commands do not pile up and play late.
func (m *Mixer) Discard(t time.Duration) {
	var unheard [2 * blockFrames]float32
	end := frameAt(t, m.config.Rate)
	m.engine.live, m.clock = true, clock{now: max(m.clock.now, end-int64(m.config.Rate))} // a second at the most
	for more := true; more; more = m.clock.now < end {
		m.mix(unheard[:2*min(max(end-m.clock.now, 0), blockFrames)])
	}
}

func (m *Mixer) mix(out []float32) {
	clear(out[len(out)&^1:])
	for {
		frames := int(min(int64(len(out)/2), blockFrames, m.applyDue()))
		if frames == 0 {
			break
		}
		m.engine.render(out[:2*frames])
		m.clock.now += int64(frames)
		out = out[2*frames:]
	}
	m.engine.stats.playing.Store(int64(m.engine.playing()))
}

// applyDue applies the orders whose time has come, and returns how many frames can pass before the next.
func (m *Mixer) applyDue() int64 {
	for o := m.agenda.first(); o != nil && o.due <= m.clock.now; o = m.agenda.first() {
		m.engine.apply(o)
		m.agenda.dropFirst()
	}
	for taken := 0; taken < queueSize && !m.agenda.full(); taken++ { // bounded, so that a flood cannot hold up the sound
		o, ok := m.orders.Pop()
		if !ok {
			break
		}
		if o.due <= m.clock.now {
			m.engine.apply(&o)
		} else {
			m.agenda.add(&o)
		}
	}
	if o := m.agenda.first(); o != nil {
		return o.due - m.clock.now
	}
	return blockFrames
}

// Stats may be called from any goroutine.
func (m *Mixer) Stats() Stats {
	s := &m.engine.stats
	return Stats{
		Playing: int(s.playing.Load()), Started: s.started.Load(), Stolen: s.stolen.Load(), Refused: s.refused.Load(),
		Rejected: s.rejected.Load(), Starved: s.starved.Load(), Resyncs: s.resyncs.Load(),
	}
}

// Err reports music that ended early because its file could not be read. It may be called from any goroutine.
func (m *Mixer) Err() error {
	if err := m.engine.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close ends the decoding of music, closes its files, and returns [Mixer.Err].
func (m *Mixer) Close() error {
	m.cancel()
	return errors.Join(m.feeders.Wait(), m.Err())
}
