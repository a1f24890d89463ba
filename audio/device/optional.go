package device

import (
	"log/slog"
	"time"

	"github.com/framerail/framerail/audio"
)

// Optional returns an output for a program that can do without sound. If the device cannot be opened, or fails
// later, it logs one warning to slog's default logger and from then on mixes for nobody.
func Optional(device *Output) audio.Output { return &optional{Output: device} }

type optional struct {
	audio.Output
	mixer *audio.Mixer
	since time.Duration // the stand-in starts from here, so that it does not mix all that has passed
}

func (o *optional) Start(mixer *audio.Mixer) error {
	o.mixer = mixer
	return o.silenceAfter(o.Output.Start(mixer))
}

func (o *optional) Advance(t time.Duration) error {
	err := o.Output.Advance(t - o.since)
	if err != nil {
		o.since = t
	}
	return o.silenceAfter(err)
}

func (o *optional) silenceAfter(failure error) error {
	if failure == nil {
		return nil
	}
	slog.Warn("playing without sound", "reason", failure)
	_ = o.Close() // it could only repeat the failure
	o.Output = audio.Sink(func([]float32) error { return nil })
	return o.Output.Start(o.mixer)
}
