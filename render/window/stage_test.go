package window

import (
	"errors"
	"image"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

func TestAWindowThatDropsTicksKeepsItsResizeAndClose(t *testing.T) {
	p := pipeline.New(pipeline.Config{Threads: 1})
	defer p.Close()
	p.Add("game", stage.New(func(s *stage.Setup) stage.Func {
		render.Record(s, "game")
		return nil
	}))
	w := &Window{config: Config{View: render.ViewConfig{Lists: []string{"game"}, Width: 2, Height: 2}}, inbox: input.NewInbox(p), shots: newMailbox[shot]()}
	began, resume := make(chan struct{}), make(chan struct{})
	p.Add("window", stage.New(func(s *stage.Setup) stage.Func {
		tick := w.setup(s)
		return func(f *stage.Frame) error {
			if f.Number == 0 {
				close(began)
				<-resume
			}
			return tick(f)
		}
	}), stage.Async(stage.Drop))

	err := p.Step()
	if err != nil {
		t.Fatal(err)
	}
	<-began
	err = errors.Join(w.inbox.Post(input.Event{Kind: input.Resize, Size: geom.V(7, 5)}), w.inbox.Post(input.Event{Kind: input.Close}))
	for range 4 { // the first of these has the events, and is dropped
		err = errors.Join(err, p.Step())
	}
	close(resume)
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		err = p.Step()
	}
	if !errors.Is(err, pipeline.ErrStopped) {
		t.Fatalf("the pipeline did not stop: %v", err)
	}
	if newest, _ := w.shots.receive(); newest.image.Rect.Size() != image.Pt(7, 5) {
		t.Errorf("the picture is %v", newest.image.Rect.Size())
	}
}

// Unplugging a display's monitor does not show this, since Ebitengine then gives the one that it began with.
func TestWithNoMonitorAPictureKeepsItsScale(t *testing.T) {
	if runtime.GOOS != "linux" || os.Getenv("DISPLAY") != "" || ebiten.Monitor() != nil {
		t.Skip("this machine has a monitor")
	}
	d := display{Window: &Window{config: Config{HiDPI: true}}, scale: 1.5}
	if width, height := d.Layout(200, 100); width != 300 || height != 150 {
		t.Errorf("the picture is %d by %d", width, height)
	}
}
