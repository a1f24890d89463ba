package audio_test

import (
	"fmt"
	"testing"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

// crowd starts named, looping voices at pitches within an octave either way.
func crowd(b *testing.B, voices, channels int, quality audio.Quality) *rig {
	r := newRig(b, audio.Config{Voices: voices, Quality: quality})
	sound := r.add(44100, channels, noise(1, channels*44100))
	for i := range voices {
		r.do(audio.Play{Sound: sound, Voice: audio.Voice(i + 1), Gain: -50, Pitch: audio.Semitones(i*37%240-120) / 10, Loop: true})
	}
	return r
}

// In every benchmark, an operation is 10 ms of output.
func BenchmarkMix(b *testing.B) {
	for quality, name := range []string{audio.Linear: "linear", audio.High: "high"} {
		for channels := 1; channels <= 2; channels++ {
			b.Run(fmt.Sprintf("%s/channels=%d", name, channels), func(b *testing.B) {
				simdtest.Each(b, func(b *testing.B) {
					r, out := crowd(b, 256, channels, audio.Quality(quality)), make([]float32, 960)
					for b.Loop() {
						r.Mix(out)
					}
				})
			})
		}
	}
}

func BenchmarkMovingVoices(b *testing.B) {
	for _, voices := range []int{4, 256, 4096} {
		b.Run(fmt.Sprint(voices), func(b *testing.B) {
			r, out := crowd(b, voices, 1, audio.Linear), make([]float32, 960)
			r.Mix(out)
			for tick := 0; b.Loop(); tick++ {
				for i := range voices {
					_ = r.Do(audio.Move{Voice: audio.Voice(i + 1), Position: geom.V(float32((tick+i)%50), 9)})
				}
				r.Mix(out)
			}
		})
	}
}

func BenchmarkFloodOfPlays(b *testing.B) {
	r, out := newRig(b, audio.Config{}), make([]float32, 960)
	sound := r.add(44100, 1, noise(1, 44100))
	for b.Loop() {
		for i := range 5000 {
			_ = r.Do(audio.Play{Sound: sound, Gain: -50, Priority: int8(i % 3)})
		}
		r.Mix(out)
	}
}
