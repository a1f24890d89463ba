package device

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/framerail/framerail/audio"
)

// optionalPatience is how long the first frame waits for an optional device, and how long a stall goes unmentioned.
const optionalPatience = time.Second

// Optional returns an output for a program that can do without sound. If the device cannot be opened, fails or
// stalls, it logs one warning to slog's default logger and mixes for nobody. A device that stalled is heard again as
// soon as it takes sound, and so on Linux is a sound server that starts late or starts again.
func Optional(device *Output) audio.Output { return &optional{device: device} }

type optional struct {
	device *Output
	mixer  *audio.Mixer
	opened bool
	hangUp context.CancelFunc // nil until it redials
	silent bool               // from a warning until the device has taken sound again
	frames uint64             // the device's count at the warning
}

func (o *optional) Start(mixer *audio.Mixer) error {
	err := o.device.open(mixer)
	if *o = (optional{device: o.device, mixer: mixer, opened: err == nil}); o.opened {
		err = o.device.await(optionalPatience)
	}
	o.report(err)
	return nil
}

func (o *optional) Advance(t time.Duration) error {
	if !o.opened {
		o.mixer.Discard(t)
		return nil
	}
	err := o.device.advance(t, optionalPatience)
	if errors.Is(err, errFailed) && o.hangUp == nil {
		var ctx context.Context
		ctx, o.hangUp = context.WithCancel(context.Background())
		go o.device.source.redial(ctx, cmp.Or(o.device.Buffer, defaultBuffer))
	}
	o.report(err)
	return nil
}

func (o *optional) report(err error) {
	// A player fills its buffer even with no device, so only more sound than that shows that there is one.
	s := &o.device.source
	switch frames := s.frames.Load(); {
	case err != nil && !o.silent:
		o.silent, o.frames = true, frames
		slog.Warn("playing without sound", "reason", err)
	case err == nil && o.silent && float64(frames-o.frames) > s.mostAhead.Seconds()*float64(o.mixer.Rate()):
		o.silent = false
		slog.Info("the sound device is back")
	}
}

func (o *optional) Close() error {
	if s := &o.device.source; o.hangUp != nil {
		s.mixing.Lock() // so that no mix is under way when this returns
		o.hangUp()
		s.mixing.Unlock()
	}
	if o.opened {
		_ = o.device.Close() // it could only repeat a failure
	}
	return nil
}
