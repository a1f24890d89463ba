package device

import (
	"context"
	"time"

	"github.com/jfreymuth/pulse"
)

const redialInterval = time.Second

// redial plays on a PulseAudio or PipeWire server whenever there is one, until ctx ends. It is for after oto has
// failed, since that can connect only once in a process.
func (s *source) redial(ctx context.Context, buffer time.Duration) {
	for pause(ctx) {
		if client, err := pulse.NewClient(); err == nil {
			s.playOn(ctx, client, buffer)
			client.Close()
		}
	}
}

func (s *source) playOn(ctx context.Context, client *pulse.Client, buffer time.Duration) {
	read := func(samples []float32) (int, error) {
		s.mixing.Lock()
		defer s.mixing.Unlock()
		if ctx.Err() != nil {
			return 0, pulse.EndOfData
		}
		s.mixer.MixLive(samples)
		s.frames.Add(uint64(len(samples) / 2))
		return len(samples), nil
	}
	stream, err := client.NewPlayback(pulse.Float32Reader(read),
		pulse.PlaybackStereo, pulse.PlaybackSampleRate(s.mixer.Rate()), pulse.PlaybackLatency(2*buffer.Seconds()))
	if err != nil {
		return
	}
	go func() {
		// Start waits for the first sound to be taken, and panics if the server goes at just the wrong time.
		defer func() { _ = recover() }()
		stream.Start()
	}()
	for !stream.Closed() && pause(ctx) {
		continue
	}
}

// pause waits for the interval, and reports whether ctx has outlasted it.
func pause(ctx context.Context) bool {
	select {
	case <-time.After(redialInterval):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
