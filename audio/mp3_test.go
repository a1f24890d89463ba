package audio_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/audio"
)

// drums has noise in bursts, which bring short blocks and every Huffman table, over a tone that both sides share.
func drums(t testing.TB) string {
	samples := noise(4, 2*rate/2)
	for i := range samples {
		at := float64(i/2) / rate
		samples[i] = samples[i]*float32(math.Exp(-60*math.Mod(at, 0.17))*at) + float32(0.4*math.Sin(2*math.Pi*300*at*(1+9*at)))
	}
	return writeWAV(t, rate, samples)
}

// editFrames changes each frame of a bare file whose frames have 144 bytes, to make what no encoder at hand does.
func editFrames(t *testing.T, path string, edit func(frame []byte)) {
	file := must(os.ReadFile(path))
	for frame := range slices.Chunk(file, 144) {
		edit(frame)
	}
	if bytes.Equal(file, must(os.ReadFile(path))) || os.WriteFile(path, file, 0o600) != nil {
		t.Fatal(path, "could not be changed")
	}
}

func markIntensity(frame []byte) { frame[3] |= 0x10 }

// markMixed changes the short blocks whose lower scale factors have no bits, so that the rest reads as before.
func markMixed(frame []byte) {
	for granule := range 4 {
		at := 32 + 20 + 59*granule + 29 // four bits of compression, the switch, the window, and the mark
		if fields := binary.BigEndian.Uint16(frame[at/8:]) << (at % 8) >> 8; fields&0b1100_1_11_0 == 0b0000_1_10_0 {
			frame[(at+7)/8] |= 0x80 >> ((at + 7) % 8)
		}
	}
}

func TestMP3sDecodeAsInFFmpeg(t *testing.T) {
	in, encode := drums(t), "ffmpeg -i IN"
	path := func(name string) string { return filepath.Join(filepath.Dir(in), name) }
	var names []string
	add := func(name, options string) {
		names, encode = append(names, name), encode+" "+options+" "+name
	}
	for _, rate := range []int{8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000} {
		add(fmt.Sprint(rate, ".mp3"), fmt.Sprint("-q:a 3 -ar ", rate))
	}
	add("mono.mp3", "-ar 8000 -ac 1 -b:a 8k")
	add("dense.mp3", "-b:a 320k -joint_stereo 0")
	const bare = "-write_xing 0 -id3v2_version 0 "
	add("intensity.mp3", bare+"-b:a 48k -ar 48000")
	add("intensity2.mp3", bare+"-b:a 32k -ar 16000")
	add("mixed.mp3", bare+"-b:a 48k -ar 48000")
	run(t, in, encode)
	editFrames(t, path("intensity.mp3"), markIntensity)
	editFrames(t, path("intensity2.mp3"), markIntensity)
	editFrames(t, path("mixed.mp3"), markMixed)
	decode := "ffmpeg -i " + strings.Join(names, " -i ")
	for i, name := range names {
		decode += fmt.Sprintf(" -map %d -f f32le %s.raw", i, name)
	}
	run(t, in, decode)

	for _, name := range names {
		raw, got := must(os.ReadFile(path(name+".raw"))), must(audio.Load(path(name))).Samples()
		if len(raw) != 4*len(got) {
			t.Errorf("%s has %d samples, and %d for FFmpeg", name, len(got), len(raw)/4)
			continue
		}
		worst := 0.0
		for i, x := range got {
			worst = max(worst, math.Abs(float64(x-math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:])))))
		}
		// At 24 kHz FFmpeg ends one band at line 330, and this decoder at 332, as the encoder does.
		if worst > 1.0/(1<<15) && (name != "24000.mp3" || worst > 0.001) {
			t.Errorf("%s is off by up to %g", name, worst)
		}
	}
}

func TestFreeFormatMP3(t *testing.T) {
	in := drums(t)
	run(t, in, "ffmpeg -i IN -write_xing 0 -id3v2_version 0 -b:a 48k a.mp3")
	path := filepath.Join(filepath.Dir(in), "a.mp3")
	want := must(audio.Load(path)).Samples()
	editFrames(t, path, func(frame []byte) { frame[2] &= 0x0f })
	if !slices.Equal(must(audio.Load(path)).Samples(), want) {
		t.Error("without its bit rate, it sounds different")
	}
}

func TestAnMP3CutFromALongerOnePlaysFromItsFirstWholeFrame(t *testing.T) {
	file := run(t, drums(t), "ffmpeg -i IN -write_xing 0 -id3v2_version 0 -b:a 128k -f mp3 -")
	whole, rest := must(audio.Decode("", bytes.NewReader(file))).Samples(), must(audio.Decode("", bytes.NewReader(file[1000:]))).Samples()
	const frame = 2 * 1152
	if len(rest) != len(whole)-3*frame {
		t.Fatalf("it has %d of %d samples", len(rest), len(whole))
	}
	for i := 3 * frame; i < len(rest); i += 97 {
		near(t, "a sample", rest[i], float64(whole[3*frame+i]), 1e-6)
	}
}

// BenchmarkDecode reports how many times faster than real time each format loads.
func BenchmarkDecode(b *testing.B) {
	in := drums(b)
	for _, format := range []string{"wav", "flac", "ogg", "mp3"} {
		file := run(b, in, "ffmpeg -stream_loop 19 -i IN -b:a 192k -f "+format+" -")
		b.Run(format, func(b *testing.B) {
			b.ReportAllocs()
			var clip *audio.Clip
			for b.Loop() {
				clip = must(audio.Decode("", bytes.NewReader(file)))
			}
			b.ReportMetric(float64(b.N)*clip.Duration().Seconds()/b.Elapsed().Seconds(), "x-real-time")
		})
	}
}
