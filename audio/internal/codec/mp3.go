package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/hajimehoshi/go-mp3"
)

// mp3Extent is where the music lies among the decoder's frames. An encoder pads both ends, and records by how
// much in a first, silent MP3 frame. Left in, the padding would delay every sound and put a gap in every loop.
type mp3Extent struct{ skip, frames int64 }

// decoderDelay is the frames by which any MP3 decoder lags.
const decoderDelay = 529

// readMP3Extent reads the Xing or Info header, and the LAME header after it, from the first MP3 frame.
func readMP3Extent(first []byte, mpeg1, mono bool) mp3Extent {
	perFrame, at := int64(576), 4+17
	switch {
	case mpeg1 && mono:
		perFrame = 1152
	case mpeg1:
		perFrame, at = 1152, 4+32
	case mono:
		at = 4 + 9
	}
	if len(first) < at+144 || string(first[at:at+4]) != "Xing" && string(first[at:at+4]) != "Info" {
		return mp3Extent{}
	}
	flags, count := first[at+7], int64(binary.BigEndian.Uint32(first[at+8:]))
	if flags&1 == 0 || count == 0 {
		return mp3Extent{skip: perFrame}
	}
	at += 8
	for bit, size := range []int{4, 4, 100, 4} {
		at += size * int(flags>>bit&1)
	}
	if first[at] == 0 { // no encoder name, so no LAME header
		return mp3Extent{perFrame, count * perFrame}
	}
	gaps := int64(binary.BigEndian.Uint32(first[at+20:]))
	delay, padding := gaps>>12&0xfff, gaps&0xfff
	return mp3Extent{perFrame + delay + decoderDelay, max(0, count*perFrame-delay-max(padding, decoderDelay))}
}

func openMP3(in *bufio.Reader) (format, error) {
	for next, _ := in.Peek(1); len(next) == 1 && next[0] == 0; next, _ = in.Peek(1) {
		in.Discard(1) //nolint:errcheck // the byte is in the buffer; some taggers leave such padding
	}
	first, _ := in.Peek(256)
	if len(first) < 4 || first[0] != 0xff || first[1]&0xe6 != 0xe2 { // the sync word, and layer III
		return format{}, errUnknownFormat
	}
	version, mono := first[1]>>3&3, first[3]>>6 == 3
	if version == 0 {
		return format{}, errors.New("MP3 below 16 kHz (MPEG 2.5) is not supported; export it at a higher rate or in another format")
	}
	extent := readMP3Extent(first, version == 3, mono)
	decoder, err := mp3.NewDecoder(in)
	if err != nil {
		return format{}, damaged(err)
	}
	f := format{rate: decoder.SampleRate(), channels: 2, frames: extent.frames}
	if mono {
		f.channels = 1
	}
	const frameSize = 4 // the library always gives 16-bit stereo
	if _, err := io.CopyN(io.Discard, decoder, extent.skip*frameSize); err != nil {
		return format{}, damaged(err)
	}
	music := &io.LimitedReader{R: decoder, N: math.MaxInt64}
	if extent.frames > 0 {
		music.N = extent.frames * frameSize
	}
	raw := make([]byte, 1152*frameSize)
	var samples []float32
	f.next = func() ([]float32, error) {
		n, err := music.Read(raw)
		samples = samples[:0]
		for at := 0; at < n; at += frameSize / f.channels {
			samples = append(samples, float32(int16(binary.LittleEndian.Uint16(raw[at:])))/(1<<15))
		}
		return samples, damaged(err)
	}
	return f, nil
}
