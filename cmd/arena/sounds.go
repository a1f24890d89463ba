package main

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/stage/geom"
)

// sound indexes the recipes.
type sound uint8

const (
	knock sound = iota
	boom
	chime
	beep
	horn
	unlock
	fanfare
	pop
	music
)

// id is the sound's number in the bank, which counts from 1 in the order of adding.
func (s sound) id() audio.Sound { return audio.Sound(s) + 1 }

const (
	sampleRate = 24000
	beat       = 0.45 // seconds
)

// recipes give each sound's sample at t seconds, from a soft noise between -1 and 1.
var recipes = [...]struct {
	name    string
	seconds float64
	sample  func(t, noise float64) float64
}{
	knock: {"knock", 0.15, func(t, noise float64) float64 {
		return float64(0.6*pluck(190, t, 40)) + float64(0.3*pluck(437, t, 60)) + float64(noise*decay(t, 90))
	}},
	boom:  {"boom", 0.7, func(t, noise float64) float64 { return float64(0.7*drum(t/2)) + float64(noise*decay(t, 8)) }},
	chime: {"chime", 0.9, func(t, _ float64) float64 { return arpeggio(t, 0.07, 12, 19, 24) }},
	beep:  {"beep", 0.4, func(t, _ float64) float64 { return 0.5 * pluck(pitch(0), t, 14) }},
	horn:  {"horn", 0.9, func(t, _ float64) float64 { return 0.5 * pluck(pitch(12), t, 6) }},
	unlock: {"unlock", 1.2, func(t, noise float64) float64 {
		return arpeggio(t, 0.1, -12, -5, 0, 7) + float64(0.3*noise*decay(t, 5))
	}},
	fanfare: {"fanfare", 1.6, func(t, _ float64) float64 { return arpeggio(t, 0.12, 3, 7, 10, 15, 10, 15, 19) }},
	pop:     {"pop", 0.6, func(t, noise float64) float64 { return float64(0.4*drum(t)) + float64(noise*decay(t, 10)) }},
	music:   {"music", 16 * beat, tune},
}

// synthesise returns the samples of each recipe. It runs once, though --check builds the game many times.
var synthesise = sync.OnceValue(func() (all [len(recipes)][]float32) {
	var group sync.WaitGroup
	for s, recipe := range recipes {
		group.Go(func() {
			random, noise := rand.New(rand.NewPCG(1, uint64(s))), 0.0
			all[s] = make([]float32, int(recipe.seconds*sampleRate))
			for i := range all[s] {
				noise += float64(0.35 * (float64(2*float64(random.Float64())) - 1 - noise))
				all[s][i] = float32(recipe.sample(float64(i)/sampleRate, noise))
			}
		})
	}
	group.Wait()
	return all
})

// newBank holds every sound, and also returns them by the names that scripts use.
func newBank() (*audio.Bank, map[string]audio.Sound, error) {
	bank, names := new(audio.Bank), map[string]audio.Sound{}
	for s, samples := range synthesise() {
		clip, err := audio.NewClip(sampleRate, 1, samples)
		if err != nil {
			return nil, nil, err
		}
		names[recipes[s].name] = bank.Add(clip)
	}
	return bank, names, nil
}

// tune is four bars of drum, hi-hat, bass and broken chords: A minor, F, C, G.
func tune(t, noise float64) float64 {
	chord := [4][3]float64{{0, 3, 7}, {-4, 0, 3}, {3, 7, 10}, {-2, 2, 5}}[int(t/(4*beat))%4]
	sixteenth := int(t / (beat / 4))
	bass := pluck(pitch(chord[0]-24), math.Mod(t, beat/2), 16)
	lead := pluck(pitch(chord[sixteenth%16%3]), math.Mod(t, beat/4), 32)
	return float64(0.5*drum(math.Mod(t, beat))) + float64(0.2*noise*decay(math.Mod(t+beat/2, beat), 60)) + float64(0.35*bass) + float64(0.2*lead)
}

// pitch returns the frequency of a note, in semitones from A.
func pitch(note float64) float64 { return 440 * geom.Exp2(note/12) }

// decay rises in 2 ms, so as not to click, and then dies away.
func decay(t, rate float64) float64 { return min(max(t, 0)*500, 1) * geom.Exp(-rate*max(t, 0)) }

// silent reports whether a decay has not begun, or is 80 dB down.
func silent(t, rate float64) bool { return t <= 0 || rate*t > 9.2 }

func pluck(hertz, t, rate float64) float64 {
	if silent(t, rate) {
		return 0
	}
	phase := float64(2 * math.Pi * hertz * t)
	return geom.Sin(phase+float64(0.8*geom.Sin(2*phase))) * decay(t, rate)
}

func drum(t float64) float64 {
	return geom.Sin(2*math.Pi*(float64(50*t)-float64(3*geom.Exp(-35*t)))) * decay(t, 14)
}

func arpeggio(t, step float64, notes ...float64) (sum float64) {
	for i, note := range notes {
		sum += float64(0.35 * pluck(pitch(note), t-float64(step*float64(i)), 6))
	}
	return sum
}
