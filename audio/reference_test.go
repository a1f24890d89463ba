package audio_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/framerail/framerail/audio"
)

func TestFLACOfEveryDepthIsExact(t *testing.T) {
	loud := must(audio.Load(drums(t))).Samples()[20000:36000]
	for _, depth := range []int{8, 12, 16, 20, 24, 32} {
		// The sides are opposed and reach full scale, so that their difference needs one bit more than they do.
		var raw []int32
		var want []float32
		for i, x := range loud {
			n := int32(min(max(3*float64(x)*float64(1-i%2*2), -1), 0.9999)*(1<<31)) >> (32 - depth) << (32 - depth)
			raw, want = append(raw, n), append(want, float32(n)/(1<<31))
		}
		width, path := (depth+7)/8, filepath.Join(t.TempDir(), "in.wav")
		var data []byte
		for _, n := range raw {
			data = append(data, binary.LittleEndian.AppendUint32(nil, uint32(n))[4-width:]...)
			if depth == 8 {
				data[len(data)-1] ^= 0x80
			}
		}
		var file bytes.Buffer
		for _, field := range []any{
			[]byte("RIFF"), uint32(60 + len(data)), []byte("WAVEfmt "), uint32(40), []uint16{0xfffe, 2}, []uint32{rate, uint32(2 * width * rate)},
			[]uint16{uint16(2 * width), uint16(8 * width), 22, uint16(depth)}, []uint32{3, 1, 0x100000, 0xaa000080, 0x719b3800},
			[]byte("data"), uint32(len(data)), data,
		} {
			file.Write(must(binary.Append(nil, binary.LittleEndian, field)))
		}
		if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, options := range []string{"-0", "-8", "--lax -l 32 -b 333 -m", "--ogg"} {
			if depth == 32 && bytes.Contains(run(t, path, "flac --version"), []byte(" 1.3")) {
				continue
			}
			clip, err := audio.Decode("", bytes.NewReader(run(t, path, "flac -c "+options+" IN")))
			if err != nil || !slices.Equal(clip.Samples(), want) {
				t.Errorf("%d bits, %s: misread: %v", depth, options, err)
			}
		}
	}
}

func TestVorbisDecodesAsInLibvorbis(t *testing.T) {
	in := drums(t)
	names := []string{"low.ogg", "high.ogg", "8k.ogg", "managed.ogg", "native.ogg", "tiny.ogg"}
	run(t, in, "ffmpeg -i IN -q:a -1 low.ogg -q:a 10 high.ogg -ar 8000 -ac 1 8k.ogg -b:a 48k -maxrate 48k managed.ogg"+
		" -c:a vorbis -strict -2 native.ogg -t 0.004 tiny.ogg")
	for _, name := range names {
		path := filepath.Join(filepath.Dir(in), name)
		got, raw := must(audio.Load(path)).Samples(), run(t, path, "sox IN -t s16 -L -")
		if len(raw) != 2*len(got) {
			t.Errorf("%s has %d samples, and %d for libvorbis", name, len(got), len(raw)/2)
			continue
		}
		for i, x := range got {
			if want := float64(int16(binary.LittleEndian.Uint16(raw[2*i:]))) / (1 << 15); math.Abs(float64(x)-want) > 1.0/(1<<15) {
				t.Fatalf("%s: sample %d is %v, want %v", name, i, x, want)
			}
		}
	}
}

func TestOggCutWithoutEncodingStartsAtTheCut(t *testing.T) {
	in := drums(t)
	run(t, in, "ffmpeg -stream_loop 5 -i IN whole.ogg")
	path := filepath.Join(filepath.Dir(in), "whole.ogg")
	whole := must(audio.Load(path)).Samples()
	for _, at := range []float64{0.01, 0.5, 1.3} {
		got := must(audio.Decode("", bytes.NewReader(run(t, path, fmt.Sprint("ffmpeg -ss ", at, " -i IN -c copy -f ogg -"))))).Samples()
		if want := whole[2*int(math.Round(at*rate)):]; !slices.Equal(got, want) {
			t.Errorf("cut at %v s, it has %d samples, want the last %d of the whole", at, len(got), len(want))
		}
	}
}

func TestFLACCutWithoutEncodingLoads(t *testing.T) {
	in := drums(t)
	run(t, in, "ffmpeg -i IN whole.flac")
	path := filepath.Join(filepath.Dir(in), "whole.flac")
	run(t, path, "ffmpeg -i IN -t 0.2 -c copy cut.flac")
	whole, got := must(audio.Load(path)).Samples(), must(audio.Load(filepath.Join(filepath.Dir(in), "cut.flac"))).Samples()
	if len(got) < 2*rate/5 || len(got) == len(whole) || !slices.Equal(got, whole[:len(got)]) {
		t.Errorf("it has %d samples, which are not the first of the whole", len(got))
	}
}

// The files are half a second of drums, from FFmpeg.
func TestLossyFilesGiveTheSameBitsEverywhere(t *testing.T) {
	for name, want := range map[string]uint32{"drums.ogg": 0x6f256ae3, "drums.mp3": 0xa432d9a7} {
		if got := checksum(must(audio.Load(filepath.Join("testdata", name))).Samples()); got != want {
			t.Errorf("%s sums to %#x, and elsewhere to %#x", name, got, want)
		}
	}
}
