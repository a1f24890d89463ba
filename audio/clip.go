package audio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/framerail/framerail/audio/internal/codec"
)

// MaxClipSamples is the most samples, over all channels, that a file may decode to: 512 MiB, or 23 minutes of
// 48 kHz stereo. Longer files play as [Music].
const MaxClipSamples = 1 << 27

// A Clip is a sound held in memory. It never changes, so any number of voices and mixers may share it.
type Clip struct {
	rate, channels int
	frames         int64
	samples        []float32
}

// NewClip copies mono or interleaved stereo samples, whose full scale is -1 to 1.
func NewClip(rate, channels int, samples []float32) (*Clip, error) {
	var err error
	switch {
	case rate < codec.MinRate || rate > codec.MaxRate:
		err = fmt.Errorf("the rate is %d Hz; it must be from %d to %d", rate, codec.MinRate, codec.MaxRate)
	case channels != 1 && channels != 2:
		err = fmt.Errorf("it has %d channels; it must have 1 or 2", channels)
	case len(samples)%channels != 0:
		err = fmt.Errorf("%d samples do not pair up as stereo; give left and right in turn", len(samples))
	default:
		err = codec.CheckSamples(samples)
	}
	if err != nil {
		return nil, fmt.Errorf("audio: new clip: %w", err)
	}
	return &Clip{rate, channels, int64(len(samples) / channels), slices.Clone(samples)}, nil
}

// Load reads a whole WAV, Ogg Vorbis, FLAC or MP3 file, whatever its name ends in.
func Load(path string) (*Clip, error) { return LoadFS(hostFS{}, path) }

// LoadFS is [Load] from a file system, such as an embed.FS.
func LoadFS(fsys fs.FS, name string) (*Clip, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, fmt.Errorf("audio: %w", err)
	}
	defer file.Close()
	return Decode(name, file)
}

// hostFS opens any path, which os.DirFS does not.
type hostFS struct{}

func (hostFS) Open(path string) (fs.File, error) { return os.Open(path) }

var errTooLong = fmt.Errorf("it has over %d samples, too many for a clip; stream it with OpenMusic", MaxClipSamples)

// Decode is [Load] from a reader. The name is for errors.
func Decode(name string, r io.Reader) (*Clip, error) {
	decoder, err := codec.Open(r)
	if err != nil {
		return nil, fileError(name, err)
	}
	if decoder.Frames > int64(MaxClipSamples/decoder.Channels) {
		return nil, fileError(name, errTooLong)
	}
	// A damaged header may overstate the length, so it is trusted only so far.
	declared := int(decoder.Frames) * decoder.Channels
	samples := make([]float32, 0, min(declared, 1<<22))
	for channels := decoder.Channels; ; {
		more, err := decoder.Next()
		if channels < decoder.Channels { // the file has turned from mono to stereo
			if len(samples) > MaxClipSamples/2 {
				return nil, fileError(name, errTooLong)
			}
			channels, samples = decoder.Channels, codec.Widen(samples)
		}
		switch {
		case errors.Is(err, io.EOF):
			if spare := cap(samples) - len(samples); spare > len(samples)/8 {
				samples = slices.Clone(samples)
			}
			return &Clip{decoder.Rate, decoder.Channels, int64(len(samples) / decoder.Channels), samples}, nil
		case err != nil:
			return nil, fileError(name, err)
		case len(samples)+len(more) > MaxClipSamples:
			return nil, fileError(name, errTooLong)
		case len(samples)+len(more) > cap(samples):
			room := min(2*cap(samples), MaxClipSamples)
			if declared > len(samples) {
				room = min(8*cap(samples), declared)
			}
			samples = append(make([]float32, 0, max(room, len(samples)+len(more))), samples...)
		}
		samples = append(samples, more...)
	}
}

func fileError(name string, err error) error { return fmt.Errorf("audio: %s: %w", name, err) }

// Rate is the number of frames in a second.
func (c *Clip) Rate() int { return c.rate }

// Channels is 1 or 2.
func (c *Clip) Channels() int { return c.channels }

// Duration is how long the clip plays at its own pitch.
func (c *Clip) Duration() time.Duration {
	return time.Duration(c.frames) * time.Second / time.Duration(c.rate)
}

// Samples returns a copy of the interleaved samples.
func (c *Clip) Samples() []float32 { return slices.Clone(c.samples) }

// window returns count frames from first. Only near an end are they copied, to scratch: there is silence before
// the start, and after the end there is silence or the start again.
func (c *Clip) window(first int64, count int, loop bool, scratch []float32) []float32 {
	channels := int64(c.channels)
	if first >= 0 && first+int64(count) <= c.frames {
		return c.samples[first*channels:]
	}
	window := scratch[:count*c.channels]
	clear(window)
	rest := window[min(max(-first, 0), int64(count))*channels:]
	first = max(first, 0)
	if !loop {
		copy(rest, c.samples[min(first, c.frames)*channels:])
		return window
	}
	for first %= c.frames; len(rest) > 0; first = 0 {
		rest = rest[copy(rest, c.samples[first*channels:]):]
	}
	return window
}
