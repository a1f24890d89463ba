package audio_test

import (
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/audio"
)

// A session runs a 60 Hz frame loop against a device on a simulated wall clock. Each frame ticks on the right, and
// a level loops on the left.
type session struct {
	frameDone func(frame int) time.Duration // wall time
	speed     float64                       // of the device's clock
	length    time.Duration
}

// run returns the sample on which each frame's tick was heard.
func (s session) run(t *testing.T) (ticks []int, stats audio.Stats) {
	const sessionRate, block = 12000, 64
	r := newRig(t, audio.Config{Rate: sessionRate})
	tick := r.add(sessionRate, 2, []float32{0, 1.0 / 4096})
	r.do(audio.Play{Sound: r.add(sessionRate, 2, slices.Repeat([]float32{0.5, 0}, 999)), Loop: true})
	out, frame := make([]float32, 2*block), 0
	for played := 0; ; played += block {
		wall := time.Duration(float64(played) / sessionRate / s.speed * float64(time.Second))
		if wall > s.length {
			return ticks, r.Stats()
		}
		for ; s.frameDone(frame) <= wall; frame++ {
			r.at(frameTime(frame), audio.Play{Sound: tick})
			r.Follow(frameTime(frame + 1))
		}
		r.MixLive(out)
		for i := range block {
			if out[2*i] != 0.5 {
				t.Fatalf("the loop has a gap at sample %d", played+i)
			}
			for range int(out[2*i+1] * 4096) {
				ticks = append(ticks, played+i)
			}
		}
	}
}

func frameTime(frame int) time.Duration { return time.Duration(frame) * time.Second / 60 }

// delay is how long after its frame was done that the last tick was heard.
func (s session) delay(ticks []int) float64 {
	return float64(ticks[len(ticks)-1])/12000/s.speed - s.frameDone(len(ticks)-1).Seconds()
}

func TestDriftIsAbsorbed(t *testing.T) {
	if testing.Short() {
		t.Skip("it mixes three minutes of sound, on one goroutine")
	}
	jittery := func(frame int) time.Duration { return frameTime(frame) + time.Duration(frame*7%4)*ms }
	for _, speed := range []float64{0.998, 1, 1.002} { // twenty times as bad as a cheap crystal
		s := session{jittery, speed, time.Minute}
		ticks, stats := s.run(t)
		near(t, "the delay after a minute", s.delay(ticks), 0.012, 0.008)
		exact := 0
		for i := 120; i < len(ticks); i++ {
			near(t, "the samples between frames", float64(ticks[i]-ticks[i-1]), 200, 24)
			if ticks[i]-ticks[i-1] == 200 {
				exact++
			}
		}
		if exact < len(ticks)*9/10 || stats.Resyncs > 3 {
			t.Errorf("speed %v: %d of %d ticks on their sample; %+v", speed, exact, len(ticks), stats)
		}
	}
}

func TestStallLeavesNoGapAndNoLastingDelay(t *testing.T) {
	for name, frameDone := range map[string]func(int) time.Duration{
		"catching up": func(frame int) time.Duration {
			if frame < 60 {
				return frameTime(frame)
			}
			return max(frameTime(frame), 1100*ms)
		},
		"slipping":    func(frame int) time.Duration { return frameTime(frame) + time.Duration(min(frame/60, 1))*100*ms },
		"late start":  func(frame int) time.Duration { return frameTime(frame) + time.Second },
		"free, first": func(frame int) time.Duration { return frameTime(max(frame-200, 0)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := session{frameDone, 1, 3 * time.Second}
			ticks, stats := s.run(t)
			near(t, "the delay at the end", s.delay(ticks), 0.012, 0.008)
			if stats.Resyncs == 0 || stats.Resyncs > 4 {
				t.Errorf("%+v", stats)
			}
		})
	}
}
