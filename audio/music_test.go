package audio_test

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/framerail/framerail/audio"
)

func TestMusicSoundsAsItsClipDoes(t *testing.T) {
	for _, c := range []struct {
		rate, frames int
		loop         bool
	}{{44100, 70000, false}, {rate, 999, true}, {192000, 30000, true}, {8000, 1, false}, {8000, 0, true}} {
		samples := noise(6, 2*c.frames)
		streamed, whole := newRig(t, audio.Config{}), newRig(t, audio.Config{Quality: audio.High})
		streamed.do(audio.PlayMusic{Track: streamed.track(c.rate, samples), Loop: c.loop})
		whole.do(audio.Play{Sound: whole.add(c.rate, 2, samples), Loop: c.loop})
		got, _ := streamed.mix(80000)
		if want, _ := whole.mix(80000); !slices.Equal(got, want) || streamed.Stats().Playing != whole.Stats().Playing {
			t.Errorf("%+v: the two differ", c)
		}
	}
}

func TestCrossFadeKeepsItsPower(t *testing.T) {
	r := newRig(t, audio.Config{})
	r.do(audio.PlayMusic{Track: r.track(rate, slices.Repeat([]float32{1, 0}, 500)), Loop: true})
	r.at(10*ms, audio.PlayMusic{Track: r.track(rate, slices.Repeat([]float32{0, 1}, 500)), Loop: true, Fade: 200 * ms})
	left, right := r.mix(12000)
	for i := 0; i < len(left); i += 97 {
		near(t, "the power", math.Hypot(float64(left[i]), float64(right[i])), 1, 1e-3)
	}
	near(t, "the old track, half way", left[480+4800], math.Sqrt2/2, 1e-3)
	near(t, "the old track, at the end", left[11999], 0, 0)
	r.do(audio.PlayMusic{})
	if _, level := r.settled(); level != 0 || r.Stats().Playing != 0 {
		t.Errorf("after fading out, the level is %v; %+v", level, r.Stats())
	}
}

func TestMusicThatBreaksPlaysUpToThere(t *testing.T) {
	r, path := newRig(t, audio.Config{}), writeWAV(t, rate, noise(7, 2*9000))
	r.do(audio.PlayMusic{Track: r.bank.AddMusic(must(audio.OpenMusic(cut(t, path)))), Loop: true})
	if left, _ := r.mix(4000); r.Err() != nil || left[3999] == 0 {
		t.Fatalf("it ended early: %v", r.Err())
	}
	r.mix(4000)
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), path+": the file is cut short") {
		t.Errorf("got %v", err)
	}
}

func cut(t *testing.T, path string) string {
	rewrite(t, path, func(b []byte) []byte { return b[:len(b)*2/3] })
	return path
}

// slowFS takes a second to open a file, and counts those that are open.
type slowFS struct {
	fstest.MapFS
	open chan struct{}
}

type slowFile struct {
	fs.File
	open chan struct{}
}

func (s slowFS) Open(name string) (fs.File, error) {
	time.Sleep(time.Second)
	s.open <- struct{}{}
	file, err := s.MapFS.Open(name)
	return slowFile{file, s.open}, err
}

func (f slowFile) Close() error {
	<-f.open
	return f.File.Close()
}

func TestLiveMixNeverWaitsForMusic(t *testing.T) {
	samples := noise(8, 2*12000)
	disk := slowFS{fstest.MapFS{"a.wav": {Data: must(os.ReadFile(writeWAV(t, 8000, samples)))}}, make(chan struct{}, 1)}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, audio.Config{Rate: 8000})
		r.do(audio.PlayMusic{Track: r.bank.AddMusic(must(audio.OpenMusicFS(disk, "a.wav")))})
		start, block := time.Now(), make([]float32, 160)
		if r.MixLive(block); time.Since(start) != 0 || onset(block) >= 0 {
			t.Error("it waited for the file")
		}
		time.Sleep(2 * time.Second)
		// Mixing with no pause outruns the feeder. The music must pause there, and lose nothing.
		var heard []float32
		for r.Stats().Playing > 0 {
			if r.MixLive(block); onset(block) < 0 {
				time.Sleep(time.Second)
				continue
			}
			heard = append(heard, block...)
		}
		if !slices.Equal(heard, samples) {
			t.Errorf("heard %d of %d samples", len(heard), len(samples))
		}

		r.do(audio.PlayMusic{Track: 1, Loop: true})
		r.Mix(block)
		r.do(audio.StopBus{})
		r.Mix(block)
		if time.Sleep(time.Second); len(disk.open) != 0 {
			t.Error("stopped music keeps its file open")
		}
	})
}

func atFrame(frame int) time.Duration { return time.Duration(frame) * time.Second / rate }

func TestMusicFollowsItsStartAndLoopPointsInEveryFormat(t *testing.T) {
	const length = 9 * rate // long enough that each decoder skips without decoding
	samples := slices.Repeat(noise(3, 2*4999), length/4999+1)[:2*length]
	for i := range samples {
		samples[i] *= 0.2 + 0.3*float32(i%100003)/100003
	}
	in := writeWAV(t, rate, samples)
	run(t, in, "ffmpeg -i IN a.flac a.ogg -compression_level 9 a.mp3")
	for _, name := range []string{filepath.Base(in), "a.flac", "a.ogg", "a.mp3"} {
		path := filepath.Join(filepath.Dir(in), name)
		whole := side(must(audio.Load(path)).Samples(), 0)
		for _, c := range []struct{ start, from, to int }{
			{400001, 399000, 403333}, {length - 700, length - 1234, 0}, {length - 9, 1, length + 5}, {length + 1, 5000, 5001},
		} {
			r := newRig(t, audio.Config{})
			r.do(audio.PlayMusic{
				Track: r.bank.AddMusic(must(audio.OpenMusic(path))),
				Start: atFrame(c.start), Loop: true, LoopStart: atFrame(c.from), LoopEnd: atFrame(c.to),
			})
			end := min(cmp.Or(c.to, length), length)
			want := slices.Clone(whole[min(c.start, end):end])
			for len(want) < 20000 {
				want = append(want, whole[c.from:end]...)
			}
			if name == "a.flac" && c.from == 1 { // twice round a loop too long to be kept in memory
				want = append(want, whole[c.from:end]...)
			} else {
				want = want[:20000]
			}
			if got, _ := r.mix(len(want)); !slices.Equal(got, want) {
				t.Errorf("%s, %+v: it played other samples", name, c)
			}
		}
	}
}

func TestPausedMusicKeepsItsPlace(t *testing.T) {
	r, samples := newRig(t, audio.Config{}), noise(5, 2*9000)
	track, want := r.track(rate, samples), side(samples, 0)
	r.do(audio.PlayMusic{Track: track})
	r.at(atFrame(1000), audio.PauseMusic{Fade: 10 * ms})
	r.at(atFrame(5000), audio.ResumeMusic{})
	r.at(atFrame(7000), audio.PauseMusic{})
	got, _ := r.mix(8000)
	if onset(got[1480:5000]) >= 0 || !slices.Equal(got[5240:7000], want[1720:3480]) || r.Stats().Playing != 1 {
		t.Errorf("it did not go on from where it fell silent; %+v", r.Stats())
	}
	r.do(audio.PlayMusic{Track: track, Fade: time.Second}, audio.ResumeMusic{})
	if r.mix(1); r.Stats().Playing != 1 {
		t.Errorf("the paused music outlived its successor's start: %+v", r.Stats())
	}
	for want, command := range map[string]audio.PlayMusic{
		"set Loop too": {LoopEnd: ms}, "must end after": {Loop: true, LoopStart: ms, LoopEnd: ms}, "negative": {Start: -ms},
	} {
		if err := r.Do(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
