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
	errMixedParts    = errors.New("it joins parts that differ in rate or channels; export it again as one sound")
	errChecksum      = errors.New("a block fails its checksum")
)

// A format is what each decoder offers.
type format struct {
	rate, channels int
	frames         int64     // as the header declares; 0 if it does not
	speakers       []speaker // of more than two channels
	// next returns more whole frames, or io.EOF. They are valid until the next call.
	next func() ([]float32, error)
}

// A Decoder reads one file from start to end.
type Decoder struct {
	Rate     int
	Channels int   // 1 or 2: more are mixed down to stereo
	Frames   int64 // as the header declares; 0 if it does not

	format format
	read   int64
}

// Open tells the format from the file's content, and reads its header.
func Open(r io.Reader) (d *Decoder, err error) {
	defer explain(&err)
	in := bufio.NewReaderSize(r, 1<<16)
	if err := skipID3(in); err != nil {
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
		f, err = openVorbis(in)
	case "fLaC":
		f, err = openFLAC(in)
	default:
		f, err = openMP3(in)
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

// Next returns more interleaved frames, valid until the next call, or io.EOF.
func (d *Decoder) Next() ([]float32, error) {
	samples, err := d.decode()
	switch {
	case err != nil:
		return nil, err
	case samples == nil && d.read < d.Frames:
		return nil, errCutShort
	case samples == nil:
		return nil, io.EOF
	}
	if err := CheckSamples(samples); err != nil {
		return nil, err
	}
	d.read += int64(len(samples) / d.format.channels)
	return downmix(samples, d.format.channels, d.format.speakers), nil
}

// decode returns nil at the end.
func (d *Decoder) decode() (samples []float32, err error) {
	defer explain(&err)
	for len(samples) == 0 {
		if samples, err = d.format.next(); errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return samples, nil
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

// explain words an early end, and catches the panics that the libraries raise on some damaged files.
func explain(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
	if errors.Is(*err, io.EOF) || errors.Is(*err, io.ErrUnexpectedEOF) {
		*err = errCutShort
	}
}

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("the file is damaged (%w); copy or export it again", cause)
}

// skipID3 passes the tags that some tools put in front of any format.
func skipID3(in *bufio.Reader) error {
	const header, hasFooter = 10, 0x10
	for {
		tag, _ := in.Peek(header)
		if len(tag) < header || !bytes.HasPrefix(tag, []byte("ID3")) {
			return nil
		}
		size := header + int(tag[6])<<21 + int(tag[7])<<14 + int(tag[8])<<7 + int(tag[9])
		if tag[5]&hasFooter != 0 {
			size += header
		}
		if _, err := in.Discard(size); err != nil {
			return err
		}
	}
}

// atFinalTag reports whether all that is left is an ID3v1 tag.
func atFinalTag(in *bufio.Reader) bool {
	const size = 128
	rest, _ := in.Peek(size + 1)
	return len(rest) == size && bytes.HasPrefix(rest, []byte("TAG"))
}
