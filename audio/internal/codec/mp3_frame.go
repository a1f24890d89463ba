package codec

import (
	"encoding/binary"

	"github.com/framerail/framerail/audio/internal/layer3"
)

// An mp3Frame starts with the four bytes of an MPEG layer III header.
type mp3Frame []byte

// The versions in a header.
const mpeg25, mpegReserved, mpeg2, mpeg1 = 0, 1, 2, 3

func (f mp3Frame) valid() bool {
	return len(f) >= 4 && f[0] == 0xff && f[1]&0xe6 == 0xe2 && f.version() != mpegReserved && f[2]>>4 != 15 && f.rate() > 0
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

func (f mp3Frame) padding() int { return int(f[2] >> 1 & 1) }

// size is in bytes, or 0 if it cannot be told. In the free format a frame gives no bit rate, and all have one size but
// for their padding. If that is not known yet, f must go on to the next two headers.
func (f mp3Frame) size(free int) int {
	if f.kilobits() > 0 {
		return f.header().Length()*125*f.kilobits()/f.rate() + f.padding()
	}
	if free > 0 {
		return free + f.padding()
	}
	alike := func(at int) bool {
		return at+4 <= len(f) && f[at] == f[0] && f[at+1] == f[1] && f[at+2]&0xfc == f[2]&0xfc
	}
	for size := 6 + f.header().SideSize() + f.padding(); size < layer3.LargestFrame; size++ {
		if alike(size) && alike(2*size-f.padding()+f[size:].padding()) {
			return size
		}
	}
	return 0
}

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
	size := data.size(0)
	next := data[min(size, len(data)):]
	return size > 0 && next.valid() && next.rate() == data.rate() && startsRun(next, frames-1)
}

// nextFrame passes over tags, and returns a frame that is valid until the file is read again. After anything that is
// not a frame, which may be a picture, it trusts a header only if another follows.
func (r *mp3Reader) nextFrame() (mp3Frame, error) {
	for adrift := false; ; adrift = true {
		if err := skipTags(r.in); err != nil {
			return nil, err
		}
		ahead, err := r.in.Peek(3 * layer3.LargestFrame)
		if len(ahead) < 4 {
			return nil, err
		}
		if frame := mp3Frame(ahead); frame.valid() {
			if size := frame.size(r.free); size > 0 && size <= len(frame) && (!adrift || startsRun(frame, 2)) {
				if frame.kilobits() == 0 {
					r.free = size - frame.padding()
				}
				_, err := r.in.Discard(size)
				return frame[:size], err
			}
		}
		if _, err := r.in.Discard(1); err != nil {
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
