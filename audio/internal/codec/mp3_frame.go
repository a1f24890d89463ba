package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// An mp3Frame starts with the four bytes of an MPEG layer III header.
type mp3Frame []byte

// The versions in a header.
const mpeg25, mpegReserved, mpeg2, mpeg1 = 0, 1, 2, 3

func (f mp3Frame) valid() bool {
	return len(f) >= 4 && f[0] == 0xff && f[1]&0xe6 == 0xe2 && f.version() != mpegReserved && f.kilobits() > 0 && f.rate() > 0
}

func (f mp3Frame) version() byte { return f[1] >> 3 & 3 }
func (f mp3Frame) mono() bool    { return f[3]>>6 == 3 }

func (f mp3Frame) rate() int {
	return [4]int{44100, 48000, 32000}[f[2]>>2&3] >> [4]int{mpeg25: 2, mpeg2: 1}[f.version()]
}

func (f mp3Frame) kilobits() int {
	if f.version() == mpeg1 {
		return [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}[f[2]>>4]
	}
	return [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}[f[2]>>4]
}

// length is in frames of sound, and size in bytes.
func (f mp3Frame) length() int {
	if f.version() == mpeg1 {
		return 1152
	}
	return 576
}

func (f mp3Frame) size() int { return f.length()*125*f.kilobits()/f.rate() + int(f[2]>>1&1) }

func (f mp3Frame) sideInfoSize() int {
	switch {
	case f.version() == mpeg1 && !f.mono():
		return 32
	case f.version() != mpeg1 && f.mono():
		return 9
	}
	return 17
}

// nextMP3Frame passes over tags, and returns a frame that is valid until in is read again. After anything that is
// not a frame, which may be a picture, it trusts a header only if another follows.
func nextMP3Frame(in *bufio.Reader) (mp3Frame, error) {
	for adrift := false; ; adrift = true {
		if err := skipID3(in); err != nil {
			return nil, err
		}
		head, err := in.Peek(4)
		if err != nil {
			return nil, err
		}
		if mp3Frame(head).valid() {
			size, rate := mp3Frame(head).size(), mp3Frame(head).rate()
			frame, _ := in.Peek(size + 4)
			next := mp3Frame(frame[min(size, len(frame)):])
			if len(frame) >= size && (!adrift || next.valid() && next.rate() == rate) {
				_, err := in.Discard(size)
				return frame[:size], err
			}
		}
		if _, err := in.Discard(1); err != nil {
			return nil, err
		}
	}
}

// An mp3Extent is where the music lies in what a file decodes to. An encoder pads both ends, and records by how much
// in a first frame that has no sound. Left in, the padding would delay every sound and put a gap in every loop.
type mp3Extent struct {
	skip, music, total int64 // all 0 if they are not known
}

// decoderDelay is the frames by which any MP3 decoder lags.
const decoderDelay = 529

// extent reads a Xing or Info header and the LAME header after it, and reports whether f is such a frame.
func (f mp3Frame) extent() (mp3Extent, bool) {
	at := 4 + f.sideInfoSize()
	if len(f) < at+12 || string(f[at:at+4]) != "Xing" && string(f[at:at+4]) != "Info" {
		return mp3Extent{}, false
	}
	flags, total := f[at+7], int64(binary.BigEndian.Uint32(f[at+8:]))*int64(f.length())
	if flags&1 == 0 || total == 0 {
		return mp3Extent{}, true
	}
	at += 8
	for bit, size := range []int{4, 4, 100, 4} {
		at += size * int(flags>>bit&1)
	}
	if len(f) < at+24 || f[at] == 0 { // no encoder's name, so no LAME header
		return mp3Extent{0, total, total}, true
	}
	gaps := int64(binary.BigEndian.Uint32(f[at+20:]))
	delay, padding := gaps>>12&0xfff, gaps&0xfff
	return mp3Extent{delay + decoderDelay, max(0, total-delay-max(padding, decoderDelay)), total}, true
}

var errLowRate = errors.New("MP3 at 8 kHz, or over 64 kbit/s below 16 kHz, is not supported; export it at a higher rate or in another format")

// A repacker writes MPEG 2.5, which the library lacks, as MPEG 2. At 11.025 and 12 kHz its frames are coded just
// as at 16 kHz, but differ in size. So each is moved into the largest 16 kHz frame, along with the data that it has
// left in the frames before it.
type repacker struct{ earlier []byte }

func (r *repacker) write(w io.Writer, f mp3Frame) error {
	const noChecksum, kilobits160, rate16k, farthestBack = 1, 14 << 4, 2 << 2, 255
	body := f[4:]
	if f[1]&noChecksum == 0 {
		body = body[2:]
	}
	side, data := body[:f.sideInfoSize()], body[f.sideInfoSize():]
	out := mp3Frame{0xff, 0xe2 | mpeg2<<3 | noChecksum, kilobits160 | rate16k, f[3], 0}
	if back := int(side[0]); back <= len(r.earlier) { // If not, the frame is left silent.
		out = append(append(append(out, side[1:]...), r.earlier[len(r.earlier)-back:]...), data...)
	}
	if f.rate() == 8000 || len(out) > out.size() {
		return errLowRate
	}
	r.earlier = append(r.earlier[max(0, len(r.earlier)-farthestBack):], data...)
	_, err := w.Write(append(out, make([]byte, out.size()-len(out))...))
	return err
}
