package codec

import (
	"bufio"
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/framerail/framerail/audio/internal/flac"
	"github.com/framerail/framerail/audio/internal/vorbis"
)

// Checksums keep a fuzzer of whole files from the decoders, so these reach them directly.

func FuzzVorbis(f *testing.F) {
	file, err := os.ReadFile("../../testdata/drums.ogg")
	stream := &oggStream{in: bufio.NewReader(bytes.NewReader(file))}
	if err != nil || stream.start() != nil {
		f.Fatal("the sample does not open:", err)
	}
	var packets [][]byte
	for packet, err := stream.packet(); err == nil; packet, err = stream.packet() {
		packets = append(packets, slices.Clone(packet))
	}
	f.Add(packets[0], packets[2], packets[3], packets[len(packets)-2])
	old := oldStream(7, 1)
	f.Add(old[0], old[2], old[3], old[4])
	f.Fuzz(func(t *testing.T, identification, setup, first, second []byte) {
		d, err := vorbis.NewDecoder(identification, setup)
		if err != nil {
			return
		}
		for _, packet := range [][]byte{first, second, first} {
			want := d.Length(packet) * d.Channels
			if samples, err := d.Decode(packet); err == nil && len(samples) != want {
				t.Errorf("a packet gave %d samples, and was to give %d", len(samples), want)
			}
		}
	})
}

func FuzzFLACFrame(f *testing.F) {
	for _, kind := range []byte{0, 1, 10, 35} {
		f.Add(append([]byte{0xff, 0xf8, 0x69, 0xa8, 0, 15, 0, kind << 1}, bytes.Repeat([]byte{0x11, 0x02}, 60)...))
	}
	var d flac.Decoder
	f.Fuzz(func(t *testing.T, frame []byte) {
		h, ok := flac.ParseHeader(frame)
		if !ok || h.Depth == 0 {
			return
		}
		if samples, size, err := d.Decode(h, frame); err == nil && (len(samples) != h.Length*h.Channels || size > len(frame)) {
			t.Errorf("%+v gave %d samples from %d of %d bytes", h, len(samples), size, len(frame))
		}
	})
}
