package peers

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gopxl/beep/v2"
	"github.com/gopxl/beep/v2/effects"

	"github.com/framerail/framerail/audio"
)

// The voices workload: 256 looping stereo voices, each with its own pitch, pan, gain and one-second clip, from
// 44.1 to 48 kHz. An operation is one block of 480 frames, on one thread.
const (
	audioVoices   = 256
	audioClipRate = 44100
	audioRate     = 48000
	audioBlock    = 480
)

type audioVoice struct {
	samples          []float32
	speed, pan, gain float32
}

func audioScene() []audioVoice {
	random := rand.New(rand.NewPCG(1, 2))
	voices := make([]audioVoice, audioVoices)
	for i := range voices {
		samples := make([]float32, 2*audioClipRate)
		for j := range samples {
			samples[j] = 2*random.Float32() - 1
		}
		voices[i] = audioVoice{samples, float32(math.Exp2(2*random.Float64() - 1)), 2*random.Float32() - 1, random.Float32() / 16}
	}
	return voices
}

func BenchmarkVoices(b *testing.B) {
	scene := audioScene()
	b.Run("framerail", func(b *testing.B) { audioFramerail(b, scene, audio.Linear) })
	b.Run("beep", func(b *testing.B) { audioBeep(b, scene, 1) })
}

// BenchmarkVoicesHigh sets our sinc of 32 or more taps against beep's polynomial through 8 points.
func BenchmarkVoicesHigh(b *testing.B) {
	scene := audioScene()
	b.Run("framerail", func(b *testing.B) { audioFramerail(b, scene, audio.High) })
	b.Run("beep", func(b *testing.B) { audioBeep(b, scene, 4) })
}

func audioFramerail(b *testing.B, scene []audioVoice, quality audio.Quality) {
	var bank audio.Bank
	mixer, err := audio.NewMixer(audio.Config{Bank: &bank, Rate: audioRate, Voices: audioVoices, Quality: quality})
	if err != nil {
		b.Fatal(err)
	}
	for _, v := range scene {
		clip, err := audio.NewClip(audioClipRate, 2, v.samples)
		if err != nil {
			b.Fatal(err)
		}
		play := audio.Play{Sound: bank.Add(clip), Pitch: audio.Speed(v.speed), Pan: v.pan, Gain: audio.Amplitude(v.gain), Loop: true}
		if err := mixer.Do(play); err != nil {
			b.Fatal(err)
		}
	}
	out := make([]float32, 2*audioBlock)
	for b.Loop() {
		mixer.Mix(out)
	}
	if playing := mixer.Stats().Playing; playing != audioVoices {
		b.Fatalf("%d voices are playing", playing)
	}
	audioReport(b)
}

func audioBeep(b *testing.B, scene []audioVoice, quality int) {
	var mixer beep.Mixer
	for _, v := range scene {
		resampled := beep.ResampleRatio(quality, float64(v.speed)*audioClipRate/audioRate, audioLoop(v))
		mixer.Add(&effects.Pan{Streamer: resampled, Pan: float64(v.pan)})
	}
	out := make([][2]float64, audioBlock)
	for b.Loop() {
		mixer.Stream(out)
	}
	audioReport(b)
}

// audioLoop gives beep its fastest source: frames in its own format, with the gain already applied.
func audioLoop(v audioVoice) beep.Streamer {
	frames, at := make([][2]float64, len(v.samples)/2), 0
	for i := range frames {
		frames[i] = [2]float64{float64(v.gain * v.samples[2*i]), float64(v.gain * v.samples[2*i+1])}
	}
	return beep.StreamerFunc(func(out [][2]float64) (int, bool) {
		for rest := out; len(rest) > 0; {
			n := copy(rest, frames[at:])
			rest, at = rest[n:], (at+n)%len(frames)
		}
		return len(out), true
	})
}

func audioReport(b *testing.B) {
	b.ReportMetric(float64(b.N)*audioBlock/audioRate/b.Elapsed().Seconds(), "x-real-time")
}
