package codec

import (
	"bufio"
	"errors"
	"io"

	"github.com/framerail/framerail/audio/internal/layer3"
)

// An mp3Reader finds the frames of sound among a file's tags, and trims the encoder's padding.
type mp3Reader struct {
	in             *bufio.Reader
	rate, channels int
	extent         mp3Extent // what is left of it; files that were joined have one each
	decoder        layer3.Decoder
	samples        [layer3.MaxSamples]float32
}

// findMP3 passes the zeros that some taggers leave, and the part of a frame with which a recorded broadcast starts.
func findMP3(in *bufio.Reader) error {
	const largestFrame, convincing = 1441, 4
	for next, _ := in.Peek(1); len(next) == 1 && next[0] == 0; next, _ = in.Peek(1) {
		in.Discard(1) //nolint:errcheck // the byte is in the buffer
	}
	start, _ := in.Peek((convincing + 1) * largestFrame)
	for at := range min(len(start), largestFrame) {
		if startsRun(start[at:], convincing) || at == 0 && startsRun(start, 1) {
			_, err := in.Discard(at)
			return err
		}
	}
	return errUnknownFormat
}

func openMP3(in *bufio.Reader) (format, error) {
	if err := findMP3(in); err != nil {
		return format{}, err
	}
	head, _ := in.Peek(4)
	peeked, err := in.Peek(mp3Frame(head).size())
	if err != nil {
		return format{}, err
	}
	first := mp3Frame(peeked)
	r := &mp3Reader{in: in, rate: first.rate(), channels: first.header().Channels}
	extent, _ := first.extent()
	return format{rate: r.rate, channels: r.channels, frames: extent.music, next: r.next}, nil
}

func (r *mp3Reader) next() ([]float32, error) {
	frame, err := nextMP3Frame(r.in)
	switch {
	case errors.Is(err, io.EOF) && r.extent.music > 0:
		return nil, errCutShort
	case err != nil:
		return nil, err
	}
	header := frame.header()
	if header.Rate != r.rate || header.Channels > r.channels {
		return nil, errMixedParts
	}
	if extent, ok := frame.extent(); ok {
		r.extent = extent
		return nil, nil
	}
	samples, err := r.decoder.Decode(&r.samples, header, frame.body())
	if err != nil {
		return nil, damaged(err)
	}
	if header.Channels < r.channels {
		samples = samples[:2*len(samples)]
		for i := len(samples) - 1; i > 0; i-- {
			samples[i] = samples[i/2]
		}
	}
	if e, length := &r.extent, int64(header.Length()); e.total > 0 {
		skip := min(e.skip, length)
		music := min(e.music, length-skip)
		*e, samples = mp3Extent{e.skip - skip, e.music - music, e.total - length}, samples[int(skip)*r.channels:][:int(music)*r.channels]
	}
	return samples, nil
}
