package render_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/gif"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

// bar records a bar one pixel high that grows by 12 pixels a frame, so a picture's ink tells the time that it shows.
func bar(list string) stage.Stage {
	return stage.New(func(s *stage.Setup) stage.Func {
		recorder := render.Record(s, list)
		return func(f *stage.Frame) error {
			l := recorder.Begin()
			l.SetID(1)
			l.Rect(rect(0, 0, 12*float32(f.Number), 1), white)
			return nil
		}
	})
}

func barView(rate float64, inks *[]int, lists ...string) *render.View {
	return render.NewView(render.ViewConfig{Lists: lists, Width: 200, Height: 1, Background: black, Rate: rate},
		render.SinkFunc(func(p render.Picture) error {
			*inks = append(*inks, int(math.Round(ink(p.Image))))
			return nil
		}))
}

func runFrames(t *testing.T, frames uint64, threads int, plan func(*pipeline.Pipeline)) {
	t.Helper()
	p := pipeline.New(pipeline.Config{Rate: 60, Pace: pipeline.Free, Frames: frames, Threads: threads})
	plan(p)
	if err := p.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
}

func TestViewsOfOneWorldEachKeepTheirOwnRate(t *testing.T) {
	views := []struct {
		name      string
		rate      float64
		option    stage.Option
		want, got []int
	}{
		{name: "same frame", option: stage.After("bar"), want: []int{0, 12, 24, 36, 48}},
		{name: "last frame", option: stage.Before("bar"), want: []int{0, 0, 12, 24, 36}},
		{name: "every other", option: stage.Every(2), want: []int{0, 12, 36}},
		{name: "slower", rate: 40, option: stage.After("bar"), want: []int{0, 18, 36}},
		{name: "faster", rate: 120, option: stage.After("bar"), want: []int{0, 6, 12, 18, 24, 30, 36, 42, 48}},
		{name: "behind", rate: 120, option: stage.Before("bar"), want: []int{0, 6, 12, 18, 24, 30, 36}},
	}
	runFrames(t, 5, 2, func(p *pipeline.Pipeline) {
		p.Add("bar", bar("bar"))
		for i := range views {
			p.Add(views[i].name, barView(views[i].rate, &views[i].got, "bar"), views[i].option)
		}
	})
	for _, view := range views {
		if !slices.Equal(view.got, view.want) {
			t.Errorf("%s: the bar is %v long, want %v", view.name, view.got, view.want)
		}
	}
}

func TestAListThatIsRecordedRarelyMovesSmoothly(t *testing.T) {
	var got []int
	runFrames(t, 9, 2, func(p *pipeline.Pipeline) {
		p.Add("slow", bar("slow"), stage.Every(3))
		p.Add("fast", stage.New(func(s *stage.Setup) stage.Func {
			recorder := render.Record(s, "fast")
			return func(*stage.Frame) error { recorder.Begin(); return nil }
		}))
		p.Add("view", barView(60, &got, "slow", "fast"), stage.After("slow", "fast"))
	})
	if want := []int{0, 0, 0, 12, 24, 36, 48, 60, 72}; !slices.Equal(got, want) {
		t.Errorf("the bar is %v long, want %v", got, want)
	}
}

func TestAStuckAsyncViewHoldsUpNoFrameAndThenInterpolates(t *testing.T) {
	p := pipeline.New(pipeline.Config{Rate: 60})
	defer p.Close()
	inks := make(chan float64)
	p.Add("bar", bar("bar"))
	p.Add("view", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 200, Height: 1, Background: black, Rate: 120},
		render.SinkFunc(func(p render.Picture) error {
			inks <- ink(p.Image)
			return nil
		})), stage.Async(stage.Combine))
	for range 10 {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	var got []int
	for len(got) == 0 || got[len(got)-1] < 108 {
		got = append(got, int(math.Round(<-inks)))
	}
	if !slices.IsSorted(got) || !slices.Contains(got, 102) || len(got) > 10 {
		t.Errorf("the bar is %v long, want it to skip ahead, and then to pass 102", got)
	}
}

func TestEventsAndListsSetAViewsSizeBackgroundAndCamera(t *testing.T) {
	var got []*image.RGBA
	runFrames(t, 2, 2, func(p *pipeline.Pipeline) {
		p.Add("world", stage.New(func(s *stage.Setup) stage.Func {
			recorder := render.Record(s, "world")
			resizes, backdrops := stage.Write[render.Resize](s, stage.Topic("map")), stage.Write[render.Backdrop](s, stage.Topic("map"))
			return func(f *stage.Frame) error {
				l := recorder.Begin()
				l.Rect(rect(0, 0, 2, 2), render.Fill(red))
				l.Aim("other", render.Camera{Center: v(99, 99), Zoom: 1})
				if f.Number == 1 {
					l.Aim("map", render.Camera{Zoom: 2})
					resizes.Emit(render.Resize{Width: 20, Height: 10})
					backdrops.Emit(render.Backdrop{Color: blue})
				}
				return nil
			}
		}))
		p.Add("view", render.NewView(render.ViewConfig{Name: "map", Lists: []string{"world"}, Width: 4, Height: 4},
			render.SinkFunc(func(p render.Picture) error {
				got = append(got, flatten(p.Image))
				return nil
			})), stage.After("world"))
	})
	wantPixel(t, got[0], 1, 1, red)
	wantPixel(t, got[0], 3, 3, render.Color{})
	wantPixel(t, got[1], 13, 8, red)
	wantPixel(t, got[1], 19, 9, blue)
}

func TestAViewThatDropsTicksKeepsItsResizeAndBackdrop(t *testing.T) {
	p := pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	p.Add("bar", bar("bar"))
	p.Add("settings", stage.New(func(s *stage.Setup) stage.Func {
		resizes, backdrops := stage.Write[render.Resize](s), stage.Write[render.Backdrop](s)
		return func(f *stage.Frame) error {
			if f.Number == 3 {
				resizes.Emit(render.Resize{Width: 7, Height: 5})
				backdrops.Emit(render.Backdrop{Color: red})
			}
			return nil
		}
	}))
	shown, resume := make(chan *image.RGBA, 16), make(chan struct{})
	p.Add("view", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 2, Height: 2}, render.SinkFunc(func(p render.Picture) error {
		shown <- p.Image
		<-resume
		return nil
	})), stage.Async(stage.Drop))
	for frame := range 8 {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
		if frame == 0 {
			<-shown
		}
	}
	close(resume)
	if img := <-shown; img.Rect.Size() != image.Pt(7, 5) || img.RGBAAt(6, 4).R != red.R {
		t.Errorf("the picture is %v, with a background of %v", img.Rect.Size(), img.RGBAAt(1, 1))
	}
}

func TestAViewDrawsTheSameOnAnyNumberOfThreads(t *testing.T) {
	var pixels [3][]byte
	for i, threads := range []int{1, 2, 8} {
		runFrames(t, 2, threads, func(p *pipeline.Pipeline) {
			for seed, name := range []string{"a", "b"} {
				p.Add(name, stage.New(func(s *stage.Setup) stage.Func {
					recorder := render.Record(s, name)
					return func(f *stage.Frame) error {
						recorder.Begin().For(f, 4, 1, func(l *render.List, c stage.Chunk) {
							seeded(f.Number*100+uint64(10*seed+c.Index)).everything(l, 40, 300, 200, unchanged)
						})
						return nil
					}
				}))
			}
			p.Add("view", render.NewView(render.ViewConfig{Lists: []string{"b", "a"}, Width: 300, Height: 200},
				render.SinkFunc(func(p render.Picture) error {
					pixels[i] = append(pixels[i], p.Image.Pix...)
					return nil
				})), stage.After("a", "b"))
		})
		if len(pixels[i]) == 0 || !bytes.Equal(pixels[i], pixels[0]) {
			t.Errorf("the pictures differ on %d threads", threads)
		}
	}
}

func TestASteadyViewAllocatesNothing(t *testing.T) {
	p := pipeline.New(pipeline.Config{Threads: 2})
	defer p.Close()
	p.Add("bar", bar("bar"))
	p.Add("view", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 400, Height: 200, Rate: 90}), stage.After("bar"))
	step := func() {
		if err := p.Step(); err != nil {
			t.Fatal(err)
		}
	}
	for range 40 {
		step()
	}
	if allocations := alloctest.PerRun(20, step); allocations != 0 {
		t.Errorf("a frame makes %v allocations", allocations)
	}
}

func TestViewMistakesAreNamed(t *testing.T) {
	failing := render.SinkFunc(func(render.Picture) error { return errors.New("disk full") })
	for want, config := range map[string]render.ViewConfig{
		"no Lists":       {Width: 1, Height: 1},
		`"bar" twice`:    {Width: 1, Height: 1, Lists: []string{"bar", "bar"}},
		`"baz"`:          {Width: 1, Height: 1, Lists: []string{"baz"}},
		"0 by 0":         {Lists: []string{"bar"}},
		"Rate cannot be": {Width: 1, Height: 1, Lists: []string{"bar"}, Rate: math.NaN()},
		"disk full":      {Width: 1, Height: 1, Lists: []string{"bar"}},
	} {
		p := pipeline.New(pipeline.Config{Frames: 1})
		p.Add("bar", bar("bar"))
		p.Add("view", render.NewView(config, failing))
		if err := p.Run(context.Background()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}

func TestAnAsyncViewShowsInsideAnother(t *testing.T) {
	var got []int
	runFrames(t, 6, 2, func(p *pipeline.Pipeline) {
		p.Add("bar", bar("bar"))
		p.Add("map", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 100, Height: 1},
			render.Inset("inset", func(l *render.List, img *image.RGBA) {
				l.Image(img, geom.At(v(60, 0.5), 0), v(100, 1), render.White)
			})), stage.Async(stage.Conserve), stage.LandAfter(2))
		p.Add("main", barView(0, &got, "inset"))
	})
	if want := []int{0, 0, 0, 12, 24, 36}; !slices.Equal(got, want) {
		t.Errorf("the bar is %v long, want %v", got, want)
	}
}

func TestAViewIsNoPartOfACheckpointAndFollowsTimeBack(t *testing.T) {
	// A stage may keep drawings and what they are made of in its state.
	var kept struct {
		sprite  *render.Sprite
		font    *render.Font
		scenery render.List
	}
	kept.sprite, kept.font = quarters(), new(render.Font).WithFallback(nil)
	kept.scenery.Sprite(kept.sprite, geom.At(v(-9, -9), 0), v(4, 4), red)
	kept.scenery.Text(v(0, -99), "far", render.TextStyle{Font: kept.font}, red)

	var inks []int
	path := filepath.Join(t.TempDir(), "back.gif")
	p := pipeline.New(pipeline.Config{Rate: 10, Pace: pipeline.Free})
	p.Add("keeper", stage.New(func(s *stage.Setup) stage.Func {
		s.State("kept", &kept)
		return func(*stage.Frame) error { return nil }
	}))
	p.Add("bar", bar("bar"), stage.Stateless())
	p.Add("view", barView(20, &inks, "bar"), stage.After("bar"))
	p.Add("film", render.NewView(render.ViewConfig{Lists: []string{"bar"}, Width: 200, Height: 1}, render.GIF(path)), stage.After("bar"))
	steps := func(n int) []int {
		inks = nil
		for range n {
			if err := p.Step(); err != nil {
				t.Fatal(err)
			}
		}
		return inks
	}
	var saved pipeline.Checkpoint
	steps(3)
	if err := errors.Join(p.Save(&saved), saved.WriteFile(path+".save")); err != nil {
		t.Fatal(err)
	}
	first := steps(4)
	if err := p.Restore(&saved); err != nil {
		t.Fatal(err)
	}
	if again := steps(4); len(again) < len(first) || !slices.Equal(again[len(again)-len(first):], first) {
		t.Errorf("the pictures were %v, and after going back %v", first, again)
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	if film := must(gif.DecodeAll(bytes.NewReader(must(os.ReadFile(path))))); len(film.Image) != 3+4+4 {
		t.Errorf("the film has %d pictures", len(film.Image))
	}
}
