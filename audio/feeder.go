package audio

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/framerail/framerail/audio/internal/codec"
)

// A route is the way through a piece of music. See PlayMusic.
type route struct{ start, loopStart, loopEnd time.Duration }

func (r route) check(loop bool) error {
	switch {
	case min(r.start, r.loopStart, r.loopEnd) < 0:
		return errors.New("a Start, LoopStart or LoopEnd is negative; they count from the start of the track")
	case !loop && max(r.loopStart, r.loopEnd) > 0:
		return errors.New("it has loop points, which would be ignored; set Loop too")
	case r.loopEnd > 0 && r.loopEnd <= r.loopStart:
		return fmt.Errorf("the loop is from %v to %v; it must end after it starts", r.loopStart, r.loopEnd)
	}
	return nil
}

const (
	// feedInterval is how often a feeder looks for room in its ring, which holds over a second.
	feedInterval = 50 * time.Millisecond
	// A loop of up to so many samples is kept in memory, since finding its start can take longer than playing it.
	shortLoop = 1 << 19
)

var errUnwanted = errors.New("the music has been stopped")

// feed decodes the file into the ring. A failure is reported when the music reaches it, not here, so that it comes
// at the same sample in every run.
func (s *stream) feed() error {
	ticker := time.NewTicker(feedInterval)
	defer ticker.Stop()
	if err := s.follow(func(samples []float32) error { return s.push(samples, ticker.C) }); !errors.Is(err, errUnwanted) {
		s.err = err
	}
	s.ended.Store(true)
	signal(s.fed)
	return nil
}

// follow plays the samples along the route.
func (s *stream) follow(play func([]float32) error) error {
	rate, end := s.music.rate, int64(math.MaxInt64)
	if s.route.loopEnd > 0 {
		end = frameAt(s.route.loopEnd, rate)
	}
	if err := s.music.read(frameAt(s.route.start, rate), end, play); err != nil || !s.loop {
		return err
	}
	var loop []float32
	for {
		short := len(loop) <= shortLoop
		err := s.music.read(frameAt(s.route.loopStart, rate), end, func(samples []float32) error {
			if short = short && len(loop) <= shortLoop; short {
				loop = append(loop, samples...)
			}
			return play(samples)
		})
		if err != nil || len(loop) == 0 { // an empty loop ends
			return err
		}
		for short && err == nil {
			err = play(loop)
		}
		if err != nil {
			return err
		}
	}
}

// read passes to play the frames from first up to end, or as many of them as there are.
func (m *Music) read(first, end int64, play func([]float32) error) error {
	return m.decode(func(d *codec.Decoder) error {
		if d.Rate != m.rate || d.Channels != m.channels {
			return errors.New("its rate or channels have changed since it was opened; open it again")
		}
		for d.Skip(first); first < end; {
			samples, err := d.Next()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			if d.Channels > m.channels {
				samples = codec.Narrow(samples)
			}
			frames := min(int64(len(samples)/m.channels), end-first)
			if err := play(samples[:int(frames)*m.channels]); err != nil {
				return err
			}
			first += frames
		}
		return nil
	})
}

// push waits for room for all the samples.
func (s *stream) push(samples []float32, tick <-chan time.Time) error {
	for !s.abandoned.Load() {
		samples = samples[s.ring.PushBatch(samples):]
		signal(s.fed)
		if len(samples) == 0 {
			return nil
		}
		select {
		case <-s.closed:
			return errUnwanted
		case <-s.hungry:
		case <-tick:
		}
	}
	return errUnwanted
}
