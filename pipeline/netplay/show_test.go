package netplay_test

import (
	"math"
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
		for i := 30; i < len(places); i++ {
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

// The host turns a needle across the angle at which radians wrap round, and stops it.
func TestAViewEasesATurn(t *testing.T) {
	for name, draw := range map[string]func(*render.List, geom.Transform){
		"box": func(l *render.List, at geom.Transform) { l.Box(at, geom.V(20, 1), render.Fill(render.White)) },
		"line": func(l *render.List, at geom.Transform) {
			l.Capsule(at.Pos, at.Apply(geom.V(20, 0)), 1, render.Fill(render.White))
		},
		"polygon": func(l *render.List, at geom.Transform) {
			l.Polygon([]geom.Vec{at.Apply(geom.V(0, -1)), at.Apply(geom.V(20, -1)), at.Apply(geom.V(20, 1)), at.Apply(geom.V(0, 1))}, render.Fill(render.White))
		},
	} {
		m := newTable(t, 1, pipeline.Config{}, netplay.HostOptions{})
		g := m.join(netplay.DialOptions{Conditions: netplay.Conditions{Lag: 200 * time.Millisecond}})
		m.host.steer = func(f *stage.Frame) {
			if m.host.session.Set(pad{}); f.Number > 100 && f.Number <= 140 {
				m.host.session.Set(pad{Move: 1})
			}
		}
		angle := func() float32 { return 2.5 + float32(g.board.Crafts[0].At)/50 }
		g.p.Add("draw", stage.New(func(s *stage.Setup) stage.Func {
			list := render.Record(s, "needle")
			return func(*stage.Frame) error {
				l := list.Begin()
				l.SetID(1)
				l.Box(geom.At(geom.Vec{}, 0), geom.V(1, 1), render.Fill(render.White)) // a part that does not turn
				draw(l, geom.At(geom.Vec{}, angle()))
				return nil
			}
		}), stage.Presentation(), stage.After("rules"))
		var actual, drawn []float64
		view := render.ViewConfig{Lists: []string{"needle"}, Width: 96, Height: 96, Camera: render.Camera{Span: geom.V(96, 96)}}
		g.p.Add("view", render.NewView(view, sinkFunc(func(p render.Picture) error {
			var sum geom.Vec // of what is lit on the left
			for i := range 44 * 96 {
				x, y := i%44, i/44
				sum = sum.Add(geom.V(47.5-float32(x), 47.5-float32(y)).Scale(float32(p.Image.RGBAAt(x, y).R)))
			}
			actual, drawn = append(actual, float64(angle())-math.Pi), append(drawn, math.Atan2(float64(sum.Y), float64(sum.X)))
			return nil
		})), stage.After("draw"))
		m.run(4 * time.Second)
		leap := func(angles []float64) (most float64) {
			for i := 30; i < len(angles); i++ {
				most = max(most, math.Abs(angles[i]-angles[i-1]))
			}
			return most
		}
		if last := len(drawn) - 1; leap(actual) < 0.25 || leap(drawn) > 0.1 || math.Abs(drawn[last]-actual[last]) > 0.02 {
			t.Errorf("the %s turned\n%.2f\nand was drawn at\n%.2f", name, actual, drawn)
		}
	}
}
