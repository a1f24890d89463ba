package codec

import (
	"bufio"
	"errors"
	"io"

	"github.com/framerail/framerail/audio/internal/layer3"
)

// An mp3Reader finds the frames of sound among a file's tags, and trims the encoder's padding.
type mp3Reader struct {
	in      *bufio.Reader
	free    int       // the size of a frame in the free format, once it is known
	extent  mp3Extent // what is left of it; files that were joined have one each
	decoder layer3.Decoder
	samples [layer3.MaxSamples]float32
}

// findMP3 passes the zeros that some taggers leave, and the part of a frame with which a recorded broadcast starts.
func findMP3(in *bufio.Reader) error {
	const largestFrame, convincing = layer3.LargestFrame, 4
	for next, _ := in.Peek(1); len(next) == 1 && next[0] == 0; next, _ = in.Peek(1) {
		in.Discard(1) //nolint:errcheck // the byte is in the buffer
	}
	start, _ := in.Peek((convincing + 1) * largestFrame)
	for at := range min(len(start), largestFrame) {
		if startsRun(start[at:], convincing) || at == 0 && startsRun(start, 1) && mp3Frame(start).size(0) > 0 {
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
	ahead, err := in.Peek(3 * layer3.LargestFrame)
	size := mp3Frame(ahead).size(0)
	if size > len(ahead) {
		return format{}, err
	}
	first := mp3Frame(ahead[:size])
	extent, _ := first.extent()
	r := &mp3Reader{in: in}
	return format{shape: first.shape(), frames: extent.music, next: r.next}, nil
}

func (f mp3Frame) shape() shape { return shape{rate: f.rate(), channels: f.header().Channels} }

func (r *mp3Reader) next(unwanted int64) (shape, []float32, error) {
	// A frame's data may start many frames back, when those are small.
	const runUp = 300 * 1152
	frame, err := r.nextFrame()
	switch {
	case errors.Is(err, io.EOF) && r.extent.music > 0:
		return shape{}, nil, errCutShort
	case err != nil:
		return shape{}, nil, err
	}
	if extent, ok := frame.extent(); ok {
		r.extent = extent
		return frame.shape(), nil, nil
	}
	header := frame.header()
	samples := r.samples[:header.Length()*header.Channels]
	if unwanted < runUp {
		if samples, err = r.decoder.Decode(&r.samples, header, frame.body()); err != nil {
			return shape{}, nil, damaged(err)
		}
	}
	if e, length := &r.extent, int64(header.Length()); e.total > 0 {
		skip := min(e.skip, length)
		music := min(e.music, length-skip)
		*e = mp3Extent{e.skip - skip, e.music - music, e.total - length}
		samples = samples[int(skip)*header.Channels:][:int(music)*header.Channels]
	}
	return frame.shape(), samples, nil
}
