package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/hajimehoshi/go-mp3"
)

// An mp3Reader hands the library one frame at a time, and keeps from it the tags that it would take for sound.
type mp3Reader struct {
	in             *bufio.Reader
	rate, channels int
	extent         mp3Extent // what is left of it; files that were joined have one each
	repacker       repacker
	pending        bytes.Buffer
	decoder        *mp3.Decoder // nil before the first frame of sound
	raw            [1152 * mp3FrameSize]byte
	samples        []float32
}

const mp3FrameSize = 4 // the library always gives 16-bit stereo

func openMP3(in *bufio.Reader) (format, error) {
	for next, _ := in.Peek(1); len(next) == 1 && next[0] == 0; next, _ = in.Peek(1) {
		in.Discard(1) //nolint:errcheck // the byte is in the buffer; some taggers leave such padding
	}
	head, _ := in.Peek(4)
	if !mp3Frame(head).valid() {
		return format{}, errUnknownFormat
	}
	peeked, err := in.Peek(mp3Frame(head).size())
	if err != nil {
		return format{}, err
	}
	first := mp3Frame(peeked)
	if first.rate() == 8000 {
		return format{}, errLowRate
	}
	r := &mp3Reader{in: in, rate: first.rate(), channels: 2}
	if first.mono() {
		r.channels = 1
	}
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
	case frame.rate() != r.rate || r.channels == 1 && !frame.mono():
		return nil, errMixedParts
	}
	if extent, ok := frame.extent(); ok {
		r.extent = extent
		return nil, nil
	}
	raw, err := r.decode(frame)
	if err != nil {
		return nil, err
	}
	if e, length := &r.extent, int64(frame.length()); e.total > 0 {
		skip := min(e.skip, length)
		music := min(e.music, length-skip)
		*e, raw = mp3Extent{e.skip - skip, e.music - music, e.total - length}, raw[skip*mp3FrameSize:][:music*mp3FrameSize]
	}
	r.samples = r.samples[:0]
	for at := 0; at < len(raw); at += mp3FrameSize / r.channels {
		r.samples = append(r.samples, float32(int16(binary.LittleEndian.Uint16(raw[at:])))/(1<<15))
	}
	return r.samples, nil
}

func (r *mp3Reader) decode(frame mp3Frame) (raw []byte, err error) {
	if frame.version() != mpeg25 {
		r.pending.Write(frame)
	} else if err := r.repacker.write(&r.pending, frame); err != nil {
		return nil, err
	}
	if r.decoder == nil {
		r.decoder, err = mp3.NewDecoder(&r.pending)
	}
	if raw = r.raw[:frame.length()*mp3FrameSize]; err == nil {
		_, err = io.ReadFull(r.decoder, raw)
	}
	if errors.Is(err, io.EOF) { // which must not pass for the end of the file
		err = errors.New("a frame cannot be decoded")
	}
	return raw, damaged(err)
}
