package device

import (
	"log/slog"
	"time"

	"github.com/framerail/framerail/audio"
)

// optionalPatience is how long the first frame waits for an optional device, and how long a stall goes unmentioned.
const optionalPatience = time.Second

// Optional returns an output for a program that can do without sound. If the device cannot be opened, fails or
// stalls, it logs one warning to slog's default logger and mixes for nobody. A device that stalled is heard again as
// soon as it takes sound.
func Optional(device *Output) audio.Output { return &optional{device: device} }

type optional struct {
	device *Output
	mixer  *audio.Mixer
	opened bool
	// silent is set from a warning until the device has read again. Reads is its count at the warning.
	silent bool
	reads  uint64
}

func (o *optional) Start(mixer *audio.Mixer) error {
	err := o.device.open(mixer)
	if o.mixer, o.opened, o.silent = mixer, err == nil, false; o.opened {
		err = o.device.await(optionalPatience)
	}
	o.report(err)
	return nil
}

func (o *optional) Advance(t time.Duration) error {
	if o.opened {
		o.report(o.device.advance(t, optionalPatience))
	} else {
		o.mixer.Discard(t)
	}
	return nil
}

func (o *optional) report(err error) {
	// A player fills its buffer even with no device, so only more reads than that show that there is one.
	s := &o.device.source
	switch reads := s.reads.Load(); {
	case err != nil && !o.silent:
		o.silent, o.reads = true, reads
		slog.Warn("playing without sound", "reason", err)
	case err == nil && o.silent && time.Duration(reads-o.reads)*mixFrames*time.Second/time.Duration(o.mixer.Rate()) > s.mostAhead:
		o.silent = false
		slog.Info("the sound device is back")
	}
}

func (o *optional) Close() error {
	if o.opened {
		_ = o.device.Close() // it could only repeat a failure
	}
	return nil
}
