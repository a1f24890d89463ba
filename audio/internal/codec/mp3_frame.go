package codec

import (
	"bufio"
	"encoding/binary"

	"github.com/framerail/framerail/audio/internal/layer3"
)

// An mp3Frame starts with the four bytes of an MPEG layer III header.
type mp3Frame []byte

// The versions in a header.
const mpeg25, mpegReserved, mpeg2, mpeg1 = 0, 1, 2, 3

func (f mp3Frame) valid() bool {
	return len(f) >= 4 && f[0] == 0xff && f[1]&0xe6 == 0xe2 && f.version() != mpegReserved && f.kilobits() > 0 && f.rate() > 0
}

func (f mp3Frame) version() byte { return f[1] >> 3 & 3 }

func (f mp3Frame) rate() int {
	return [4]int{44100, 48000, 32000}[f[2]>>2&3] >> [4]int{mpeg25: 2, mpeg2: 1}[f.version()]
}

func (f mp3Frame) kilobits() int {
	if f.version() == mpeg1 {
		return [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}[f[2]>>4]
	}
	return [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}[f[2]>>4]
}

func (f mp3Frame) header() layer3.Header {
	const jointStereo, mono = 1, 3
	h, mode := layer3.Header{Rate: f.rate(), Channels: 2}, f[3]>>6
	h.MidSide, h.Intensity = mode == jointStereo && f[3]&0x20 != 0, mode == jointStereo && f[3]&0x10 != 0
	if mode == mono {
		h.Channels = 1
	}
	return h
}

// size is in bytes.
func (f mp3Frame) size() int { return f.header().Length()*125*f.kilobits()/f.rate() + int(f[2]>>1&1) }

// body is what follows the header and its checksum, if it has one.
func (f mp3Frame) body() []byte {
	if f[1]&1 == 0 {
		return f[6:]
	}
	return f[4:]
}

// startsRun reports whether data starts with the given number of frames, all at one rate. The last needs only its header.
func startsRun(data mp3Frame, frames int) bool {
	if !data.valid() || frames == 1 {
		return data.valid()
	}
	next := data[min(data.size(), len(data)):]
	return next.valid() && next.rate() == data.rate() && startsRun(next, frames-1)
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
			size := mp3Frame(head).size()
			frame, _ := in.Peek(size + 4)
			if len(frame) >= size && (!adrift || startsRun(frame, 2)) {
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
	at := 4 + f.header().SideSize()
	if len(f) < at+12 || string(f[at:at+4]) != "Xing" && string(f[at:at+4]) != "Info" {
		return mp3Extent{}, false
	}
	flags, total := f[at+7], int64(binary.BigEndian.Uint32(f[at+8:]))*int64(f.header().Length())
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
