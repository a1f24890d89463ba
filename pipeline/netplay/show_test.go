package netplay_test

import (
	"slices"
	"testing"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/pipeline/netplay"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

type sinkFunc func(render.Picture) error

func (f sinkFunc) Show(p render.Picture) error { return f(p) }

func TestAViewEasesACorrection(t *testing.T) {
	m := newTable(t, 1, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 200 * time.Millisecond}})
	m.host.steer = func(f *stage.Frame) {
		if m.host.session.Set(pad{}); f.Number > 60 && f.Number <= 100 || f.Number > 160 && f.Number <= 200 {
			m.host.session.Set(pad{Move: 1})
		}
	}
	var actual, drawn []int
	g.p.Add("draw", stage.New(func(s *stage.Setup) stage.Func {
		list := render.Record(s, "dot")
		return func(*stage.Frame) error {
			l := list.Begin()
			l.SetID(1)
			l.Box(geom.At(geom.V(float32(g.board.Crafts[0].At)-50, 0), 0), geom.V(2, 4), render.Fill(render.White))
			return nil
		}
	}), stage.Presentation(), stage.After("rules"))
	view := render.ViewConfig{Lists: []string{"dot"}, Width: 128, Height: 2, Camera: render.Camera{Span: geom.V(128, 2)}}
	g.p.Add("view", render.NewView(view, sinkFunc(func(p render.Picture) error {
		x := 0
		for x < 128 && p.Image.RGBAAt(x, 0).R < 128 {
			x++
		}
		actual, drawn = append(actual, g.board.Crafts[0].At), append(drawn, x-12)
		return nil
	})), stage.After("draw"))
	m.run(5 * time.Second)
	leap := func(places []int) (most int) {
		for i := len(places) - 160; i < len(places); i++ { // the second move
			most = max(most, places[i]-places[i-1], places[i-1]-places[i])
		}
		return most
	}
	if last := len(drawn) - 1; leap(actual) < 12 || leap(drawn) > 4 || drawn[last] != actual[last] {
		t.Errorf("the craft went\n%v\nand was drawn at\n%v", actual, drawn)
	}
}

type crash struct{}

// The host moves for two frames, and a guest guesses that it goes on into a wall.
func TestASoundThatNeverHappenedIsCut(t *testing.T) {
	m := newTable(t, 2, pipeline.Config{}, netplay.HostOptions{})
	g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 200 * time.Millisecond}})
	m.host.steer = func(f *stage.Frame) {
		if m.host.session.Set(pad{}); f.Number >= 60 && f.Number < 64 {
			m.host.session.Set(pad{Move: 1})
		}
	}
	for _, each := range []*game{m.host, g} {
		each.p.Add("wall", stage.New(func(s *stage.Setup) stage.Func {
			crashes := stage.Write[crash](s)
			return func(*stage.Frame) error {
				if each.board.Crafts[0].At == 8 {
					crashes.Emit(crash{})
				}
				return nil
			}
		}), stage.Stateless(), stage.After("rules"))
	}
	bank, loud := new(audio.Bank), 0
	clip, err := audio.NewClip(48000, 1, slices.Repeat([]float32{0.5}, 2*48000))
	if err != nil {
		t.Fatal(err)
	}
	sound := bank.Add(clip)
	speakers := audio.NewStage(audio.Config{Bank: bank}, audio.Sink(func(samples []float32) error {
		for _, sample := range samples {
			if sample > 0.1 {
				loud++
			}
		}
		return nil
	}))
	audio.Map(speakers, func(crash) (audio.Play, bool) { return audio.Play{Sound: sound}, true })
	g.p.Add("speakers", speakers, stage.After("wall"))
	m.run(4 * time.Second)
	if loud == 0 || loud > 2*48000/5 {
		t.Errorf("the sound of two seconds lasted %d samples", loud/2)
	}
}
