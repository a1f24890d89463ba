package audio_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/simd/simdtest"
	"github.com/framerail/framerail/stage/geom"
)

const ms = time.Millisecond

func TestClipPlaysUntouchedFromItsSample(t *testing.T) {
	for _, quality := range []audio.Quality{audio.Linear, audio.High} {
		r, samples := newRig(t, audio.Config{Quality: quality}), noise(1, 2*777)
		r.at(10*ms+time.Second/rate, audio.Play{Sound: r.add(rate, 2, samples), Delay: ms})
		got := make([]float32, 2*2000)
		r.Mix(got)
		want := make([]float32, len(got))
		copy(want[2*(481+48):], samples)
		if !slices.Equal(got, want) || r.Stats().Playing != 0 {
			t.Errorf("quality %d: starts at %d, %+v", quality, onset(got)/2, r.Stats())
		}
	}
}

func TestLoopHasNoSeam(t *testing.T) {
	for _, quality := range []audio.Quality{audio.Linear, audio.High} {
		for _, frames := range []int{1, 7, 600, 5000} {
			samples := noise(2, frames)
			looped, long := newRig(t, audio.Config{Quality: quality}), newRig(t, audio.Config{Quality: quality})
			looped.do(audio.Play{Sound: looped.add(44100, 1, samples), Pitch: 17, Loop: true})
			long.do(audio.Play{Sound: long.add(44100, 1, slices.Repeat(samples, 20000/frames)), Pitch: 17})
			got, _ := looped.mix(6000)
			if want, _ := long.mix(6000); !slices.Equal(got, want) {
				t.Errorf("quality %d: a loop of %d frames differs from its repeats", quality, frames)
			}
		}
	}
}

func TestChangesDoNotClick(t *testing.T) {
	for name, c := range map[string]struct {
		command     audio.Command
		left, right float64
	}{
		"stop":     {audio.Stop{Voice: 1}, 0, 0},
		"stop bus": {audio.StopBus{Bus: 2}, 0, 0},
		"stop all": {audio.StopBus{}, 0, 0},
		"other":    {audio.StopBus{Bus: 3}, 0.5, 0.5},
		"gain":     {audio.SetGain{Voice: 1, Gain: audio.Amplitude(0.25)}, 0.125, 0.125},
		"silence":  {audio.SetGain{Voice: 1, Gain: audio.Silent}, 0, 0},
		"pan":      {audio.SetPan{Voice: 1, Pan: 3}, 0, 0.5},
		"move":     {audio.Move{Voice: 1, Position: geom.V(0, 1e30)}, 0, 0},
		"bus":      {audio.SetBus{Bus: 2, Gain: audio.Amplitude(0.5)}, 0.25, 0.25},
		"master":   {audio.SetBus{Gain: audio.Silent}, 0, 0},
		"filter":   {audio.SetBus{Bus: 2, Cutoff: 2000}, 0.5, 0.5},
		"replace":  {audio.Play{Sound: 1, Voice: 1, Loop: true, FadeIn: 5 * ms}, 0.5, 0.5},
		"steal":    {audio.Play{Sound: 1, Loop: true, Gain: audio.Silent}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, audio.Config{Voices: 1})
			r.do(audio.Play{Sound: r.level(0.5), Voice: 1, Bus: 2, Loop: true})
			r.at(2*ms, c.command)
			left, right := r.mix(960)
			near(t, "the steepest step", max(steepest(left), steepest(right)), 0, 0.003)
			near(t, "the left", left[959], c.left, 1e-5)
			near(t, "the right", right[959], c.right, 1e-5)
		})
	}
}

func TestRampsTakeTheirTime(t *testing.T) {
	r := newRig(t, audio.Config{})
	r.do(audio.Play{Sound: r.level(1), Voice: 1, Loop: true}, audio.SetGain{Voice: 1, Gain: audio.Silent, Ramp: 100 * ms})
	r.at(50*ms, audio.SetGain{Voice: 1, Ramp: 10 * ms})
	r.at(100*ms, audio.Stop{Voice: 1, Fade: 100 * ms})
	left, _ := r.mix(9700)
	for frame, want := range map[int]float64{1200: 0.75, 2400: 0.5, 2640: 0.75, 4000: 1, 7200: math.Sqrt2 / 2, 9600: 0} {
		near(t, "the gain", left[frame], want, 1e-3)
	}
}

func TestPitchGlides(t *testing.T) {
	r := newRig(t, audio.Config{})
	r.do(audio.Play{Sound: r.add(rate, 2, tone(rate, 2, 480, 100)), Voice: 1, Loop: true})
	r.at(3*ms, audio.SetPitch{Voice: 1, Pitch: audio.Speed(4), Ramp: 50 * ms})
	left, _ := r.mix(spectrumSize + 3000)
	near(t, "the steepest step", steepest(left), 0.5*2*math.Pi*400/rate, 1e-4)
	near(t, "the final pitch", spectrumOf(left).peak(), 400, 0.01)
}

func TestDistanceAndDirection(t *testing.T) {
	const halfPower = math.Sqrt2 / 2
	for _, c := range []struct {
		position    geom.Vec
		listener    audio.Listen
		left, right float64
	}{
		{geom.V(0, 0), audio.Listen{}, halfPower, halfPower},
		{geom.V(0, 2), audio.Listen{}, halfPower, halfPower},
		{geom.V(1, 0), audio.Listen{}, 0.5, math.Sqrt(0.75)},
		{geom.V(-4, 0), audio.Listen{}, 0.375, 0},
		{geom.V(10, 0), audio.Listen{}, 0, 0},
		{geom.V(10, 0), audio.Listen{Position: geom.V(6, 0)}, 0, 0.375},
		{geom.V(0, 2), audio.Listen{Angle: -math.Pi / 2}, 1, 0},
	} {
		r := newRig(t, audio.Config{Falloff: audio.Falloff{Near: 2, Far: 10}})
		r.do(audio.Play{Sound: r.add(rate, 1, []float32{1}), Loop: true, Spatial: true, Position: c.position})
		r.at(ms, c.listener)
		left, right := r.settled()
		near(t, "the left", left, c.left, 1e-3)
		near(t, "the right", right, c.right, 1e-3)
	}
}

func TestStealing(t *testing.T) {
	type sound struct {
		priority int8
		loop     bool
	}
	for name, c := range map[string]struct {
		sounds [3]sound
		loser  int
	}{
		"oldest":           {[3]sound{}, 0},
		"lowest":           {[3]sound{{1, false}, {-128, true}, {0, false}}, 1},
		"newcomer too low": {[3]sound{{127, false}, {1, false}, {0, true}}, 2},
		"loop is spared":   {[3]sound{{0, true}, {0, false}, {0, false}}, 1},
	} {
		r := newRig(t, audio.Config{Voices: 2})
		for i, s := range c.sounds {
			clip := r.add(rate, 2, slices.Repeat([]float32{float32(int(1)<<i) / 8}, 2000))
			r.at(time.Duration(i)*ms, audio.Play{Sound: clip, Priority: s.priority, Loop: s.loop})
		}
		left, _ := r.settled()
		near(t, name, left*8, float64(7-int(1)<<c.loser), 1e-6)
		if s := r.Stats(); s.Playing != 2 || s.Stolen+s.Refused != 1 || s.Started != 2+s.Stolen {
			t.Errorf("%s: %+v", name, s)
		}
	}
}

func TestLimiterHoldsFullScaleAndRecovers(t *testing.T) {
	r := newRig(t, audio.Config{})
	r.do(audio.Play{Sound: r.level(0.25), Loop: true}, audio.Play{Sound: r.add(rate, 1, noise(3, 2000)), Gain: 30})
	left, _ := r.mix(rate * 3 / 2)
	near(t, "the peak", max(slices.Max(left), -slices.Min(left)), 1, 0)
	near(t, "the level afterwards", left[len(left)-1], 0.25, 0)
}

// script gives a quarter of a second of random commands of every kind, in a crowded mixer.
func script(r *rig, seed uint64, track audio.Track) {
	random := rand.New(rand.NewPCG(seed, 0))
	var sounds []audio.Sound
	for i, clipRate := range []int{8000, 44100, rate, 192000, 22050, 768000} {
		sounds = append(sounds, r.add(clipRate, 1+i%2, noise(seed, 2*random.IntN(3000))))
	}
	for at := time.Duration(0); at < 250*ms; at += time.Duration(random.IntN(2)*random.IntN(4000)) * time.Microsecond {
		voice, bus, x := audio.Voice(1+random.IntN(6)), audio.Bus(random.IntN(3)), 2*random.Float32()-1
		span, pitch, position := time.Duration(random.IntN(30))*ms, audio.Semitones(x*x*x*120), geom.V(20*x, 3)
		play := audio.Play{Sound: sounds[random.IntN(len(sounds))], Bus: bus, Pitch: pitch, Loop: x > 0, Priority: int8(bus)}
		named := play
		named.Voice, named.Delay, named.FadeIn, named.Spatial, named.Position = voice, span/4, span, true, position
		commands := []audio.Command{
			play, named, named, audio.Stop{Voice: voice, Fade: span}, audio.Move{Voice: voice, Position: position},
			audio.SetGain{Voice: voice, Gain: audio.Amplitude(4 * x), Ramp: span}, audio.SetPan{Voice: voice, Pan: x, Ramp: span},
			audio.SetPitch{Voice: voice, Pitch: pitch, Ramp: span}, audio.Listen{Position: position, Angle: x},
			audio.SetBus{Bus: bus, Gain: audio.Decibels(6 * x), Cutoff: max(0, 9000*x), Ramp: span},
			audio.StopBus{Bus: 2, Fade: span}, audio.PlayMusic{Track: track, Voice: voice, Loop: x > 0, Fade: span},
		}
		r.at(at, commands[random.IntN(len(commands))])
	}
}

func TestSameSamplesForEveryFormAndBlockSize(t *testing.T) {
	music := must(audio.OpenMusic(writeWAV(t, 44100, noise(4, 2*1500))))
	want, seeds, frames := map[uint64][]float32{}, uint64(6), rate*3/10
	if testing.Short() { // the race detector makes the portable filters a hundred times slower
		seeds, frames = 2, rate/25
	}
	simdtest.Each(t, func(t *testing.T) {
		for seed := range seeds {
			for _, most := range []int{1 << 20, 300} {
				r := newRig(t, audio.Config{Voices: 5, Quality: audio.Quality(seed % 2)})
				script(r, seed, r.bank.AddMusic(music))
				got := make([]float32, 2*frames)
				for rest, i := got, 0; len(rest) > 0; i++ {
					n := min(len(rest), 2*(most-i*37%300))
					r.Mix(rest[:n])
					rest = rest[n:]
				}
				if want[seed] == nil {
					want[seed] = got
				}
				for i, x := range got {
					if x != want[seed][i] || x > 1 || x < -1 {
						t.Fatalf("seed %d, blocks of up to %d: frame %d is %v, want %v", seed, most, i/2, x, want[seed][i])
					}
				}
				if onset(got) < 0 {
					t.Error("the script is silent")
				}
			}
		}
	})
	const everywhere = 0x5e39b117 // on amd64 with and without fused multiply-add, arm64 and wasm
	short := 2 * rate / 25
	if got := checksum(slices.Concat(want[0][:short], want[1][:short])); got != everywhere {
		t.Errorf("the mix sums to %#x, and elsewhere to %#x", got, uint32(everywhere))
	}
}

func TestCommandsAndMixingDoNotAllocate(t *testing.T) {
	for _, quality := range []audio.Quality{audio.Linear, audio.High} {
		r, out := newRig(t, audio.Config{Voices: 8, Quality: quality}), make([]float32, 960)
		sound, x := r.add(44100, 1, noise(5, 9000)), float32(0)
		allocs := alloctest.PerRun(40, func() {
			x++
			err := errors.Join(r.Do(audio.Play{Sound: sound, Voice: audio.Voice(x), Bus: 1}),
				r.Do(audio.Move{Voice: audio.Voice(x), Position: geom.V(x, 0)}), r.Do(audio.SetBus{Bus: 1, Cutoff: 100 * x}))
			if err != nil {
				t.Fatal(err)
			}
			r.MixLive(out)
		})
		if allocs != 0 || r.Stats().Stolen == 0 {
			t.Errorf("%v allocations; %+v", allocs, r.Stats())
		}
	}
}

func TestBadCommandsChangeNothing(t *testing.T) {
	r, nan := newRig(t, audio.Config{}), float32(math.NaN())
	sound, missing := r.level(0.5), r.bank.Add(nil)
	r.do(audio.Play{Sound: sound, Voice: 1, Loop: true})
	for want, command := range map[string]audio.Command{
		"Play: sound 0":      audio.Play{Voice: 1},
		"Play: sound 2":      audio.Play{Sound: missing},
		"Play: sound 9":      audio.Play{Sound: 9},
		"PlayMusic: track 1": audio.PlayMusic{Track: 1},
		"Stop: the voice":    audio.Stop{},
		"no bus 16":          audio.StopBus{Bus: audio.Buses},
		"gain is NaN":        audio.SetGain{Voice: 1, Gain: audio.Amplitude(nan)},
		"gain is 100":        audio.SetBus{Gain: 100},
		"pitch is 440":       audio.SetPitch{Voice: 1, Pitch: 440},
		"pan is NaN":         audio.SetPan{Voice: 1, Pan: nan},
		"Move: the position": audio.Move{Voice: 1, Position: geom.V(nan, 0)},
		"angle NaN":          audio.Listen{Angle: nan},
		"set Spatial":        audio.Play{Sound: sound, Position: geom.V(1, 0)},
		"cutoff is -1":       audio.SetBus{Cutoff: -1},
		"fade or ramp":       audio.Stop{Voice: 1, Fade: -ms},
		"to 24h":             audio.Stop{Voice: 1, Fade: 25 * time.Hour},
		"falloff":            audio.Play{Sound: sound, Falloff: audio.Falloff{Far: 3}},
		"pass a value":       &audio.Stop{Voice: 1},
	} {
		if err := r.Do(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	left, _ := r.settled()
	near(t, "the level", left, 0.5, 0)
}

func TestBadSettings(t *testing.T) {
	var bank audio.Bank
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"Bank is nil":    second(audio.NewMixer(audio.Config{})),
		"Rate is 48":     second(audio.NewMixer(audio.Config{Bank: &bank, Rate: 48})),
		"-1 Voices":      second(audio.NewMixer(audio.Config{Bank: &bank, Voices: -1})),
		"4097 Voices":    second(audio.NewMixer(audio.Config{Bank: &bank, Voices: 4097})),
		"rate is 768001": second(audio.NewClip(768001, 1, nil)),
		"Quality is 7":   second(audio.NewMixer(audio.Config{Bank: &bank, Quality: 7})),
		"falloff":        second(audio.NewMixer(audio.Config{Bank: &bank, Falloff: audio.Falloff{Near: 2, Far: 1}})),
		"rate is 0":      second(audio.NewClip(0, 1, nil)),
		"3 channels":     second(audio.NewClip(rate, 3, nil)),
		"do not pair":    second(audio.NewClip(rate, 2, []float32{0})),
		"sample is +Inf": second(audio.NewClip(rate, 1, []float32{float32(math.Inf(1))})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestFullQueueSaysSoAndRecovers(t *testing.T) {
	r := newRig(t, audio.Config{})
	var err error
	for err == nil {
		err = r.Do(audio.Listen{})
	}
	r.Mix(nil)
	if !errors.Is(err, audio.ErrFull) || r.Do(audio.Listen{}) != nil {
		t.Errorf("got %v", err)
	}
}

func TestALaterCommandHoldsUpNoOther(t *testing.T) {
	r := newRig(t, audio.Config{})
	r.at(2*time.Millisecond, audio.Play{Sound: r.level(0.125)})
	r.at(time.Millisecond, audio.Play{Sound: r.level(0.25)})
	r.do(audio.Play{Sound: r.level(0.5)})
	left, _ := r.mix(100)
	if got := []float32{left[0], left[47], left[48], left[95], left[96]}; !slices.Equal(got, []float32{0.5, 0.5, 0.75, 0.75, 0.875}) {
		t.Errorf("got %v", got)
	}
}
