package audio_test

import (
	"bytes"
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

type collision struct{ Speed float32 }

// emitter is a stage that calls emit in each frame.
func emitter[T any](emit func(frame uint64, out *stage.Writer[T]), topic ...stage.Topic) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		out := stage.Write[T](s, topic...)
		return func(f *stage.Frame) error {
			emit(f.Number, out)
			return nil
		}
	})
}

func once[T any](frame uint64, event T, topic ...stage.Topic) stage.Stage {
	return emitter(func(now uint64, out *stage.Writer[T]) {
		if now == frame {
			out.Emit(event)
		}
	}, topic...)
}

// runWith runs a free pipeline in which the sources come before the sound.
func runWith(t *testing.T, config pipeline.Config, sound *audio.Stage, sources ...stage.Stage) error {
	config.Pace = pipeline.Free
	p := pipeline.New(config)
	p.Add("sound", sound)
	for i, source := range sources {
		p.Add(string(rune('a'+i)), source, stage.Before("sound"))
	}
	return p.Run(t.Context())
}

func capture(into *[]float32) audio.Output {
	return audio.Sink(func(samples []float32) error {
		*into = append(*into, samples...)
		return nil
	})
}

func clickBank() (*audio.Bank, audio.Sound) {
	bank := new(audio.Bank)
	return bank, bank.Add(must(audio.NewClip(44100, 2, []float32{1, 1})))
}

func TestMappedEventsSoundOnTheirFramesSample(t *testing.T) {
	for _, frameRate := range []float64{60, 120, 128, 1000, 29.97} {
		var out []float32
		bank, click := clickBank()
		sound := audio.NewStage(audio.Config{Bank: bank, Rate: 44100}, capture(&out))
		audio.Map(sound, func(c collision) (audio.Play, bool) {
			return audio.Play{Sound: click, Gain: audio.Amplitude(c.Speed / 10)}, c.Speed > 0
		})
		world := emitter(func(frame uint64, out *stage.Writer[collision]) { out.Emit(collision{float32(frame % 7)}) })
		if err := runWith(t, pipeline.Config{Rate: frameRate, Frames: 100}, sound, world); err != nil {
			t.Fatal(err)
		}
		left := side(out, 0)
		near(t, "the length", float64(len(left)), 100*44100/frameRate, 1)
		for frame := range 100 {
			if frame%7 != 0 {
				at := onset(left)
				near(t, "the click's sample", float64(at), float64(frame)*44100/frameRate, 0.5001)
				near(t, "the click's level", left[at], float64(frame%7)/10, 1e-6)
				left[at] = 0
			}
		}
		if onset(left) >= 0 {
			t.Errorf("at %v Hz there is a stray sound", frameRate)
		}
	}
}

func TestWAVIsTheSameOnEveryRunAndMatchesTheLibrary(t *testing.T) {
	r := newRig(t, audio.Config{})
	engine, track := r.add(22050, 1, noise(1, 999)), r.track(44100, noise(2, 4000))
	play, music := audio.Play{Sound: engine, Voice: 1, Bus: 1, Loop: true}, audio.PlayMusic{Track: track, Loop: true}
	gain, pitch, pan := audio.SetGain{Voice: 1, Gain: 3}, audio.SetPitch{Voice: 1, Pitch: 4}, audio.SetPan{Voice: 1, Pan: 1}
	move, listen, bus := audio.Move{Voice: 1}, audio.Listen{Angle: 1}, audio.SetBus{Bus: 1, Cutoff: 900}
	listen.Position.X = 9
	stop, stopAll := audio.Stop{Voice: 1}, audio.StopBus{}
	for frame, command := range []audio.Command{play, music, gain, pitch, pan, move, listen, bus, stop, stopAll} {
		r.at(frameTime(frame), command)
	}
	want := make([]float32, 2*12*800)
	r.Mix(want)

	var first []byte
	for _, threads := range []int{1, 2, 4} {
		path := filepath.Join(t.TempDir(), "out.wav")
		err := runWith(t, pipeline.Config{Frames: 12, Threads: threads}, audio.NewStage(audio.Config{Bank: &r.bank}, audio.WAVFile(path)),
			once(0, play), once(1, music), once(2, gain), once(3, pitch), once(4, pan),
			once(5, move), once(6, listen), once(7, bus), once(8, stop), once(9, stopAll))
		if err != nil {
			t.Fatal(err)
		}
		file := must(os.ReadFile(path))
		if first == nil {
			first = file
		}
		if !bytes.Equal(file, first) || !slices.Equal(must(audio.Load(path)).Samples(), want) {
			t.Errorf("the file differs on %d threads", threads)
		}
	}
}

func TestAFloodLosesNoCommand(t *testing.T) {
	const flood = 20000
	var out []float32
	bank, click := clickBank()
	sound := audio.NewStage(audio.Config{Bank: bank, Rate: 44100, Voices: 1}, capture(&out))
	plays := emitter(func(frame uint64, out *stage.Writer[audio.Play]) {
		for range flood * frame {
			out.Emit(audio.Play{Sound: click, Voice: 1, Loop: true})
		}
	})
	err := runWith(t, pipeline.Config{Rate: 120, Frames: 2}, sound, plays, once(1, audio.Stop{Voice: 1}))
	if stats := sound.Stats(); err != nil || stats.Started != flood || stats.Playing != 0 || onset(out) >= 0 {
		t.Errorf("%v; %+v", err, stats)
	}
}

func TestTopicsKeepStagesApart(t *testing.T) {
	bank, click := clickBank()
	sound := audio.NewStage(audio.Config{Bank: bank}, nil)
	sound.Topic = "headset"
	audio.Map(sound, func(collision) (audio.Play, bool) { return audio.Play{Sound: click}, true }, "mine")
	err := runWith(t, pipeline.Config{Frames: 1}, sound,
		once(0, audio.Play{Sound: click}), once(0, audio.Play{Sound: click}, "headset"), once(0, collision{}), once(0, collision{}, "mine"))
	if err != nil || sound.Stats().Started != 2 {
		t.Errorf("%v; %+v", err, sound.Stats())
	}
}

func TestStageFailures(t *testing.T) {
	bank, click := clickBank()
	config, frames := audio.Config{Bank: bank}, pipeline.Config{Frames: 30}
	broken := bank.AddMusic(must(audio.OpenMusic(cut(t, writeWAV(t, rate, noise(1, 4000))))))
	mapped := audio.NewStage(config, nil)
	audio.Map(mapped, func(c collision) (audio.Play, bool) { return audio.Play{Sound: click, Pan: c.Speed}, true })
	for want, err := range map[string]error{
		"Bank is nil":                           runWith(t, frames, audio.NewStage(audio.Config{}, nil)),
		"collision event: audio: Play: the pan": runWith(t, frames, mapped, once(3, collision{float32(math.NaN())})),
		"used before":                           runWith(t, frames, mapped),
		"sound.wav: the file is cut short":      runWith(t, frames, audio.NewStage(config, nil), once(0, audio.PlayMusic{Track: broken})),
		"full":                                  runWith(t, frames, audio.NewStage(config, audio.Sink(func([]float32) error { return errors.New("full") }))),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	nowhere := audio.WAVFile(filepath.Join(t.TempDir(), "missing", "out.wav"))
	if err := runWith(t, frames, audio.NewStage(config, nowhere)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestASoundWithNoPositionIsDroppedAlone(t *testing.T) {
	bank, click := clickBank()
	nan := float32(math.NaN())
	sound := audio.NewStage(audio.Config{Bank: bank}, nil)
	err := runWith(t, pipeline.Config{Frames: 9, Logger: slog.New(slog.DiscardHandler)}, sound,
		once(1, audio.Play{Sound: click, Gain: audio.Amplitude(nan), Spatial: true, Position: geom.V(nan, 0)}),
		once(2, audio.Listen{Position: geom.V(0, float32(math.Inf(1)))}), once(3, audio.Play{Sound: click}))
	if stats := sound.Stats(); err != nil || stats.Rejected != 2 || stats.Started != 1 {
		t.Errorf("got %v, %+v", err, stats)
	}
}

func TestSoundRunsOnThroughARestore(t *testing.T) {
	bank, click := clickBank()
	var heard []float32
	build := func() *pipeline.Pipeline {
		p := pipeline.New(pipeline.Config{Rate: 100, Threads: 1})
		t.Cleanup(func() { p.Close() })
		p.Add("game", once(50, audio.Play{Sound: click}), stage.Stateless())
		p.Add("sound", audio.NewStage(audio.Config{Bank: bank}, audio.Sink(func(samples []float32) error {
			heard = append(heard, samples...)
			return nil
		})), stage.After("game"))
		return p
	}
	listen := func(p *pipeline.Pipeline, frames int, before error) []float32 {
		heard = nil
		for range frames {
			before = errors.Join(before, p.Step())
		}
		if before != nil {
			t.Fatal(before)
		}
		return heard
	}
	var saved pipeline.Checkpoint
	p := build()
	listen(p, 48, nil)
	want := listen(p, 9, p.Save(&saved))
	for name, p := range map[string]*pipeline.Pipeline{"going back": p, "a new pipeline": build()} {
		if got := listen(p, 9, p.Restore(&saved)); onset(want) < 0 || !slices.Equal(got, want) {
			t.Errorf("%s gave %d samples with a sound at %d, want %d and %d", name, len(got), onset(got), len(want), onset(want))
		}
	}
}

func TestARestoreEndsTheLoopsThatItUndoes(t *testing.T) {
	var bank audio.Bank
	hum, last := bank.Add(must(audio.NewClip(rate, 2, slices.Repeat([]float32{0.25}, 200)))), float32(0)
	p := pipeline.New(pipeline.Config{Rate: 100, Threads: 1})
	defer p.Close()
	p.Add("before", once(2, audio.Play{Sound: hum, Loop: true}), stage.Stateless())
	p.Add("after", once(30, audio.Play{Sound: hum, Loop: true}), stage.Stateless())
	p.Add("sound", audio.NewStage(audio.Config{Bank: &bank}, audio.Sink(func(samples []float32) error {
		last = samples[len(samples)-1]
		return nil
	})), stage.After("before", "after"))
	level := func(frames int, err error) float32 {
		for range frames {
			err = errors.Join(err, p.Step())
		}
		if err != nil {
			t.Fatal(err)
		}
		return last
	}
	var saved pipeline.Checkpoint
	near(t, "one loop", level(10, nil), 0.25, 1e-3)
	near(t, "two loops", level(30, p.Save(&saved)), 0.5, 1e-3)
	near(t, "after going back", level(10, p.Restore(&saved)), 0.25, 1e-3)
	near(t, "going forward again", level(20, nil), 0.5, 1e-3)
}

// busyPipeline starts four sounds in each frame.
func busyPipeline(t testing.TB, output audio.Output, frames int) (step func()) {
	var bank audio.Bank
	clip := bank.Add(must(audio.NewClip(44100, 2, noise(1, 2*frames))))
	sound := audio.NewStage(audio.Config{Bank: &bank}, output)
	audio.Map(sound, func(c collision) (audio.Play, bool) {
		return audio.Play{Sound: clip, Gain: -40, Pitch: audio.Speed(c.Speed)}, true
	})
	p := pipeline.New(pipeline.Config{Rate: 100, Threads: 1})
	t.Cleanup(func() { p.Close() })
	p.Add("sound", sound)
	p.Add("world", emitter(func(_ uint64, out *stage.Writer[collision]) {
		for i := range 4 {
			out.Emit(collision{0.7 + float32(i)/5})
		}
	}), stage.Before("sound"))
	step = func() {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	for range frames / 300 {
		step()
	}
	return step
}

func TestStageDoesNotAllocate(t *testing.T) {
	step := busyPipeline(t, audio.WAVFile(filepath.Join(t.TempDir(), "out.wav")), 3000)
	if allocs := alloctest.PerRun(50, step); allocs != 0 {
		t.Errorf("%v allocations in a frame", allocs)
	}
}

// BenchmarkStage is a 10 ms frame with every voice busy and four stolen.
func BenchmarkStage(b *testing.B) {
	step := busyPipeline(b, nil, 44100)
	for b.Loop() {
		step()
	}
}
