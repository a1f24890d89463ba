package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"runtime"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/input"
)

// ErrNoDisplay is what Run returns, wrapped, when there is no screen to open a window on.
var ErrNoDisplay = errors.New("window: no display")

const headlessAdvice = "to run headless, add a render.View with a PNG or GIF sink in place of the window and call Pipeline.Run; or run under xvfb-run"

// closeGrace is how long a closed window leaves the pipeline to take the Close event.
const closeGrace = 50 * time.Millisecond

// Config describes a window.
type Config struct {
	Title string
	View  render.ViewConfig // its Width and Height are the window's at first; 0 is 1280 by 720

	// MinSize is how small the user may make the window. A side of 0 has no limit.
	MinSize image.Point

	// GPU draws the lists on the graphics card, and not on the pipeline's threads.
	GPU bool

	// Interpolate draws each refresh between the last two snapshots, so that things
	// with an ID move smoothly when the display is faster than the pipeline. It
	// costs up to a frame of lag. Without GPU, the window's goroutine does the drawing.
	Interpolate bool

	// LateStart starts each frame as late as it can and still be seen: just after
	// the window has read the devices, for the picture of that same refresh. The
	// pipeline keeps its Rate, but its frames follow the display's beat and not its Pace.
	LateStart bool

	// HiDPI gives the picture one pixel for each of the display's. Without it,
	// sizes are in the system's scaled pixels, and look alike on every display.
	HiDPI bool

	// Fullscreen and Cursor are how the window starts. The events SetFullscreen and SetCursor change them.
	Fullscreen bool
	Cursor     Cursor
}

// Window is a window on a pipeline.
type Window struct {
	config   Config
	pipeline *pipeline.Pipeline
	inbox    *pipeline.Inbox[input.Event]
	shots    *mailbox[shot]

	refreshes, shown atomic.Uint64
}

// shot is what one Tick leaves for the display: a picture, or the lists to make one from.
type shot struct {
	image    image.RGBA
	motion   render.Motion
	moved    time.Duration // when the lists were new, by input.Now
	controls controls
	made     bool // false before the first Tick
}

// New adds a stage named "window" to p, with the given options, and makes p's
// input inbox. Give stage.After the stages that record, for the least lag.
func New(p *pipeline.Pipeline, c Config, opts ...stage.Option) *Window {
	c.View.Width, c.View.Height = cmp.Or(c.View.Width, 1280), cmp.Or(c.View.Height, 720)
	w := &Window{config: c, pipeline: p, inbox: input.NewInbox(p), shots: newMailbox[shot]()}
	p.Add("window", &windowStage{window: w}, opts...)
	return w
}

type windowStage struct {
	stage.Func
	window   *Window
	renderer render.Renderer
}

func (s *windowStage) Init(setup *stage.Setup) error {
	s.Func = s.window.setup(setup)
	return nil
}

// Picture returns the last Tick's picture, or nil, for the debugger. That opens no window, and so takes the display's part.
func (s *windowStage) Picture() *image.RGBA {
	newest, _ := s.window.shots.receive()
	if !newest.made {
		return nil
	} else if !s.window.config.drawsLists() {
		return &newest.image
	}
	picture, _ := s.renderer.Draw(nil, &newest.motion.To) // nil if it cannot be drawn
	return picture
}

// Inbox returns the input inbox, for events of the program's own.
func (w *Window) Inbox() *pipeline.Inbox[input.Event] { return w.inbox }

// Counts returns how often the window has refreshed, and how many of the
// pipeline's frames it has shown. Any goroutine may call it.
func (w *Window) Counts() (refreshes, frames uint64) { return w.refreshes.Load(), w.shown.Load() }

// drawsLists reports whether the display draws, and not the stage.
func (c *Config) drawsLists() bool { return c.GPU || c.Interpolate }

func (w *Window) setup(s *stage.Setup) stage.Func {
	s.Apply(stage.Presentation())
	feed, err := render.NewFeed(s, w.config.View)
	if err != nil {
		s.Fail(err)
	}
	events := stage.ReadKept[input.Event](s) // an async window may skip a picture, but not a resize or a close
	updateControls, wanted := readControls(s), controls{cursor: w.config.Cursor}
	var renderer render.Renderer
	var newest render.Motion
	var moved time.Duration
	lastTime := time.Duration(-1)
	return func(f *stage.Frame) error {
		for _, e := range events.Events() {
			switch e.Kind {
			case input.Resize:
				if err := feed.Resize(int(e.Size.X), int(e.Size.Y)); err != nil {
					return err
				}
			case input.Close:
				f.Stop()
			}
		}
		if err := updateControls(&wanted); err != nil {
			return err
		}
		motion, err := feed.Update()
		if err != nil {
			return err
		}
		feed.Ease(f)
		next := w.shots.draft()
		switch {
		case w.config.Interpolate:
			next.motion.Set(motion)
		case w.config.GPU:
			newest.To = motion.To
			next.motion.Set(&newest)
		default:
			if err := renderer.DrawInto(f, &motion.To, &next.image); err != nil {
				return err
			}
		}
		if motion.Time != lastTime { // a Tick with no new lists must not start their movement again
			moved, lastTime = input.Now(), motion.Time
		}
		next.moved, next.made, next.controls = moved, true, wanted
		w.shots.send()
		return nil
	}
}

// Run opens the window and runs the pipeline, until the window is closed, the
// pipeline stops or ctx ends. Like Pipeline.Run, it closes the pipeline. It must
// be called on the main goroutine, and only once in a process.
func (w *Window) Run(ctx context.Context) error {
	if opened.Swap(true) {
		return errors.Join(errors.New("window: a process can open only one window; show other views inside it, or through sinks"), w.pipeline.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &display{Window: w, ctx: ctx, scale: 1}
	run := w.pipeline.Run
	if w.config.LateStart {
		d.driver = newDriver(w.pipeline)
		run = d.driver.run
	}
	// The pipeline starts once there is a window, so that no frame is missed, and none runs if there cannot be one.
	var group errgroup.Group
	d.start = func() {
		group.Go(func() error {
			defer cancel()
			return run(ctx)
		})
	}

	err := d.open()
	cancel()
	if d.start != nil { // it never started
		if err != nil {
			err = explain(err)
		}
		return errors.Join(err, w.pipeline.Close())
	}
	return errors.Join(err, group.Wait())
}

var opened atomic.Bool

func explain(err error) error {
	if usesX := runtime.GOOS != "windows" && runtime.GOOS != "darwin"; usesX && os.Getenv("DISPLAY") == "" {
		return fmt.Errorf("%w, as DISPLAY is not set; %s", ErrNoDisplay, headlessAdvice)
	}
	return fmt.Errorf("%w can be used (%w); %s", ErrNoDisplay, err, headlessAdvice)
}

func (d *display) open() error {
	c := &d.config
	ebiten.SetWindowTitle(c.Title)
	ebiten.SetWindowSize(fit(c.View.Width), fit(c.View.Height)) // the plan reports a wrong size
	ebiten.SetWindowSizeLimits(fit(c.MinSize.X), fit(c.MinSize.Y), -1, -1)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	ebiten.SetWindowClosingHandled(true)
	ebiten.SetFullscreen(c.Fullscreen)
	ebiten.SetTPS(ebiten.SyncWithFPS)
	return ebiten.RunGame(d)
}

func fit(pixels int) int { return min(max(pixels, 1), render.MaxSize) }
