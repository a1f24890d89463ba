// Package codec turns WAV, Ogg Vorbis, FLAC and MP3 files into mono or stereo float32 samples.
package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Limits on any sound.
const (
	MinRate = 1000
	MaxRate = 768000
	// MaxSample keeps the sum of any number of voices, at any gain, finite. Full scale is 1.
	MaxSample   = 1 << 24
	maxChannels = 64
)

var (
	errCutShort      = errors.New("the file is cut short; copy or export it again")
	errUnknownFormat = errors.New("it is not a WAV, Ogg Vorbis, FLAC or MP3 file; convert it to one of those")
	errChecksum      = errors.New("a block fails its checksum")
)

// A shape is what a run of samples stands for. It may change in the middle of a file.
type shape struct {
	rate, channels int
	speakers       []speaker // of more than two channels
}

// A format is what each decoder offers.
type format struct {
	shape
	frames int64 // as the header declares; 0 if it does not
	// next returns more whole frames, which are valid until the next call, or io.EOF. So many frames from here on are
	// unwanted: they must be counted out, but need not be right.
	next func(unwanted int64) (shape, []float32, error)
}

// A Decoder reads one file from start to end.
type Decoder struct {
	Rate int
	// Channels is 1 or 2: more are mixed down to stereo. It becomes 2 at the first stereo part of a file that
	// starts in mono, and later mono parts go to both sides.
	Channels int
	Frames   int64 // as the header declares, perhaps wrongly; 0 if it does not

	format   format
	unwanted int64
	widened  []float32
}

// Open tells the format from the file's content, and reads its header.
func Open(r io.Reader) (d *Decoder, err error) {
	defer explain(&err)
	in := bufio.NewReaderSize(r, 1<<16)
	if err := skipTags(in); err != nil {
		return nil, err
	}
	magic, err := in.Peek(4)
	if err != nil {
		return nil, err
	}
	var f format
	switch string(magic) {
	case "RIFF", "RIFX", "RF64", "BW64":
		f, err = openWAV(in)
	case oggMagic:
		f, err = openOgg(in)
	case flacMagic:
		f, err = openFLAC(in)
	default:
		if f, err = openMP3(in); errors.Is(err, errUnknownFormat) && findFLAC(in) {
			f, err = openFLAC(in)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case f.rate < MinRate || f.rate > MaxRate:
		return nil, fmt.Errorf("its sample rate is %d Hz; resample it to between %d and %d", f.rate, MinRate, MaxRate)
	case f.channels < 1 || f.channels > maxChannels:
		return nil, fmt.Errorf("it has %d channels; export it with 1 to %d", f.channels, maxChannels)
	}
	return &Decoder{Rate: f.rate, Channels: min(f.channels, 2), Frames: f.frames, format: f}, nil
}

// Skip has Next pass over so many frames. The samples after them are exactly what they would have been.
func (d *Decoder) Skip(frames int64) { d.unwanted += frames }

// Next returns more interleaved frames, valid until the next call, or io.EOF.
func (d *Decoder) Next() ([]float32, error) {
	s, samples, err := d.decode()
	switch {
	case err != nil:
		return nil, err
	case samples == nil:
		return nil, io.EOF
	}
	if err := CheckSamples(samples); err != nil {
		return nil, err
	}
	if s.channels == 1 && d.Channels == 2 {
		d.widened = Widen(append(d.widened[:0], samples...))
		return d.widened, nil
	}
	d.Channels = min(s.channels, 2)
	return downmix(samples, s.channels, s.speakers), nil
}

// decode returns nil at the end.
func (d *Decoder) decode() (s shape, samples []float32, err error) {
	defer explain(&err)
	for len(samples) == 0 {
		switch s, samples, err = d.format.next(d.unwanted); {
		case errors.Is(err, io.EOF):
			return s, nil, nil
		case err != nil:
			return s, nil, err
		case s.rate != d.Rate:
			return s, nil, fmt.Errorf("it joins parts at %d and %d Hz; export it again as one sound", d.Rate, s.rate)
		}
		frames := int64(len(samples) / s.channels)
		skipped := min(frames, d.unwanted)
		d.unwanted, samples = d.unwanted-skipped, samples[int(skipped)*s.channels:]
	}
	return s, samples, nil
}

// CheckSamples refuses what would poison a mix.
func CheckSamples(samples []float32) error {
	for _, x := range samples {
		if !(x >= -MaxSample && x <= MaxSample) {
			return fmt.Errorf("a sample is %v; samples must be numbers, with full scale from -1 to 1", x)
		}
	}
	return nil
}

// explain words an early end.
func explain(err *error) {
	if errors.Is(*err, io.EOF) || errors.Is(*err, io.ErrUnexpectedEOF) {
		*err = errCutShort
	}
}

// unexpected is for an error from a place at which a file cannot end.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the file is damaged (%w); copy or export it again", cause)
}

func startsWith(in *bufio.Reader, prefix string) bool {
	start, _ := in.Peek(len(prefix))
	return string(start) == prefix
}

// skipTags passes the ID3 tags that some tools put in front of any format, or after it.
func skipTags(in *bufio.Reader) error {
	const header, hasFooter, oldSize = 10, 0x10, 128
	for {
		var size int
		switch tag, _ := in.Peek(oldSize); {
		case len(tag) == oldSize && bytes.HasPrefix(tag, []byte("TAG")):
			size = oldSize
		case len(tag) >= header && bytes.HasPrefix(tag, []byte("ID3")) && tag[3] < 5 && tag[6]|tag[7]|tag[8]|tag[9] < 0x80:
			if size = header + int(tag[6])<<21 + int(tag[7])<<14 + int(tag[8])<<7 + int(tag[9]); tag[5]&hasFooter != 0 {
				size += header
			}
		default:
			return nil
		}
		if _, err := in.Discard(size); err != nil {
			return err
		}
	}
}
