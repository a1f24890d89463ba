package audio_test

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/framerail/framerail/audio"
)

const rate = 48000

// Under js/wasm, the runtime keeps a goroutine for events.
func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.handleEvent"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a mixer and its bank, with every error fatal.
type rig struct {
	*audio.Mixer
	t    testing.TB
	bank audio.Bank
}

func newRig(t testing.TB, config audio.Config) *rig {
	r := &rig{t: t}
	config.Bank = &r.bank
	r.Mixer = must(audio.NewMixer(config))
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) add(rate, channels int, samples []float32) audio.Sound {
	return r.bank.Add(must(audio.NewClip(rate, channels, samples)))
}

// level is a short stereo clip of one value. Looped, its output is its gain.
func (r *rig) level(x float32) audio.Sound { return r.add(rate, 2, slices.Repeat([]float32{x}, 200)) }

// track is stereo music, by way of a file.
func (r *rig) track(rate int, samples []float32) audio.Track {
	return r.bank.AddMusic(must(audio.OpenMusic(writeWAV(r.t, rate, samples))))
}

func (r *rig) do(commands ...audio.Command) { r.at(0, commands...) }

func (r *rig) at(t time.Duration, commands ...audio.Command) {
	r.t.Helper()
	for _, command := range commands {
		if err := r.DoAt(t, command); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) mix(frames int) (left, right []float32) {
	out := make([]float32, 2*frames)
	r.Mix(out)
	return side(out, 0), side(out, 1)
}

// settled is the last frame of a mix that is longer than the shortest ramp.
func (r *rig) settled() (left, right float32) {
	l, rr := r.mix(480)
	return l[479], rr[479]
}

func side(stereo []float32, which int) []float32 {
	out := make([]float32, len(stereo)/2)
	for i := range out {
		out[i] = stereo[2*i+which]
	}
	return out
}

func writeWAV(t testing.TB, rate int, stereo []float32) string {
	path := filepath.Join(t.TempDir(), "sound.wav")
	r, file := newRig(t, audio.Config{Rate: rate}), audio.WAVFile(path)
	r.do(audio.Play{Sound: r.add(rate, 2, stereo)})
	for _, err := range []error{
		file.Start(r.Mixer), file.Advance(time.Duration(len(stereo)/2) * time.Second / time.Duration(rate)), file.Close(),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func rewrite(t testing.TB, path string, edit func([]byte) []byte) {
	if err := os.WriteFile(path, edit(must(os.ReadFile(path))), 0o600); err != nil {
		t.Fatal(err)
	}
}

// tone is a sine of amplitude 0.5 in every channel.
func tone(rate, channels, frames int, hertz float64) []float32 {
	samples := make([]float32, frames*channels)
	for i := range samples {
		samples[i] = float32(0.5 * math.Sin(2*math.Pi*hertz*float64(i/channels)/float64(rate)))
	}
	return samples
}

func noise(seed uint64, n int) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	samples := make([]float32, n)
	for i := range samples {
		samples[i] = random.Float32() - 0.5
	}
	return samples
}

func near[T float32 | float64](t *testing.T, what string, got T, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

// steepest is the greatest change from one sample to the next.
func steepest(x []float32) (jump float64) {
	for i := 1; i < len(x); i++ {
		jump = max(jump, math.Abs(float64(x[i]-x[i-1])))
	}
	return jump
}

func onset(x []float32) int { return slices.IndexFunc(x, func(x float32) bool { return x != 0 }) }

const spectrumSize = 1 << 13

// A spectrum has the power in each bin, scaled so that the bins of a tone sum to 1.
type spectrum []float64

// spectrumOf uses a Gaussian window, whose leakage is below -130 dB and whose peak is a parabola in decibels.
func spectrumOf(x []float32) spectrum {
	in, energy := make([]complex128, spectrumSize), 0.0
	for i, sample := range x[len(x)-spectrumSize:] {
		w := math.Exp(-math.Pow(11*(float64(i)/spectrumSize-0.5), 2) / 2)
		in[i], energy = complex(w*float64(sample), 0), energy+w*w
	}
	power := make(spectrum, spectrumSize/2)
	for i, c := range fft(in)[:len(power)] {
		power[i] = math.Pow(cmplx.Abs(c), 2) * 16 / (energy * spectrumSize)
	}
	return power
}

func fft(x []complex128) []complex128 {
	half := len(x) / 2
	if half == 0 {
		return x
	}
	even, odd := make([]complex128, half), make([]complex128, half)
	for i := range half {
		even[i], odd[i] = x[2*i], x[2*i+1]
	}
	even, odd = fft(even), fft(odd)
	for i := range half {
		turned := cmplx.Rect(1, -math.Pi*float64(i)/float64(half)) * odd[i]
		x[i], x[half+i] = even[i]+turned, even[i]-turned
	}
	return x
}

const binWidth = float64(rate) / spectrumSize

// peak is the frequency of the strongest tone.
func (s spectrum) peak() float64 {
	i := slices.Index(s, slices.Max(s))
	a, b, c := math.Log(s[i-1]), math.Log(s[i]), math.Log(s[i+1])
	return (float64(i) + (a-c)/(2*(a-2*b+c))) * binWidth
}

// split gives the level at a frequency, and that of all else below 20 kHz, in decibels relative to a tone.
func (s spectrum) split(hertz float64) (at, rest float64) {
	for i, power := range s {
		if f := float64(i) * binWidth; math.Abs(f-hertz) < 12*binWidth {
			at += power
		} else if f < 20000 {
			rest += power
		}
	}
	return 10 * math.Log10(at), 10 * math.Log10(rest)
}

func checksum(samples []float32) uint32 {
	return crc32.ChecksumIEEE(must(binary.Append(nil, binary.LittleEndian, samples)))
}
