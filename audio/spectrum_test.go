package audio_test

import (
	"math"
	"testing"

	"github.com/framerail/framerail/audio"
)

// playTone loops a second of a 44.1 kHz tone, and returns the spectrum of each side.
func playTone(t *testing.T, quality audio.Quality, channels int, hertz float64, play audio.Play, also ...audio.Command) (left, right spectrum) {
	r := newRig(t, audio.Config{Quality: quality})
	// Every tone is a multiple of 100 Hz, so the loop's seam is in the spectrum many times over.
	play.Sound, play.Loop = r.add(44100, channels, tone(44100, channels, 441, hertz)), true
	r.do(append(also, play)...)
	l, rr := r.mix(spectrumSize + 2000)
	return spectrumOf(l), spectrumOf(rr)
}

func TestSpectrumPitch(t *testing.T) {
	worst := 0.0
	for _, quality := range []audio.Quality{audio.Linear, audio.High} {
		for i, pitch := range []audio.Semitones{-24, -7, 0, 0.01, 5, 12, 31} {
			left, _ := playTone(t, quality, 1+i%2, 1000, audio.Play{Pitch: pitch})
			cents := 1200*math.Log2(left.peak()/1000) - 100*float64(pitch)
			near(t, "the error in cents", cents, 0, 0.01)
			worst = max(worst, math.Abs(cents))
		}
	}
	t.Logf("worst pitch error: %.4f cents", worst)
}

func TestSpectrumPanLaw(t *testing.T) {
	worst := 0.0
	for _, pan := range []float32{-1, -0.6, 0, 0.3, 1} {
		left, right := playTone(t, audio.High, 1, 1000, audio.Play{Pan: pan})
		l, _ := left.split(1000)
		r, _ := right.split(1000)
		l, r = math.Pow(10, l/10), math.Pow(10, r/10)
		near(t, "the right's share of the power", r, float64(1+pan)/2, 1e-3)
		worst = max(worst, math.Abs(10*math.Log10(l+r)))
	}
	near(t, "the change in total power, in dB", worst, 0, 0.01)
	t.Logf("total power varies by %.4f dB", worst)
}

func TestSpectrumAliasing(t *testing.T) {
	for i, c := range []struct {
		hertz        float64
		pitch        audio.Semitones
		linear, high float64 // the most that may be left over, in dB
	}{
		{1000, 0, -60, -85}, {5000, 0, -33, -85}, {10000, 0, -20, -85}, {15000, 0, -10, -80}, {10000, -12, -15, -80},
		{5000, 7, -33, -85}, {15000, 12, 0, -80}, {20000, 7, 0, -80}, {8000, 36, 0, -80}, {3000, 60, 0, -80},
	} {
		played := c.hertz * math.Exp2(float64(c.pitch)/12)
		for quality, limit := range []float64{audio.Linear: c.linear, audio.High: c.high} {
			left, _ := playTone(t, audio.Quality(quality), 1+i%2, c.hertz, audio.Play{Pitch: c.pitch, Pan: -1})
			level, rest := left.split(played)
			t.Logf("%5v Hz at %+3v semitones, quality %d: tone %6.2f dB, aliases %6.1f dB", c.hertz, c.pitch, quality, level, rest)
			if rest > limit {
				t.Errorf("aliases are above %v dB", limit)
			}
			if quality == int(audio.High) && played <= 15000 {
				near(t, "the tone's level", level, 0, 0.01)
			}
		}
	}
}

func TestSpectrumLowPass(t *testing.T) {
	for _, bus := range []audio.Bus{audio.Master, 3} {
		for hertz, want := range map[float64]float64{100: 0, 1000: -3.01, 4000: -24.5} {
			left, _ := playTone(t, audio.High, 2, hertz, audio.Play{Bus: bus}, audio.SetBus{Bus: bus, Cutoff: 1000})
			level, _ := left.split(hertz)
			near(t, "the level through a 1 kHz filter", level, want, 0.1)
		}
	}
}

func TestSpectrumLimiter(t *testing.T) {
	left, _ := playTone(t, audio.High, 2, 100, audio.Play{Gain: 24})
	level, rest := left.split(100)
	t.Logf("distortion 18 dB into the limiter: %.1f dB", rest-level)
	near(t, "the limited tone, over half scale", level, 6.02, 0.05)
	if rest-level > -70 {
		t.Error("the limiter distorts a steady tone")
	}
}
