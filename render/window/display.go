package window

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
	"github.com/framerail/framerail/stage/input"
)

// display is the window's side of things, an ebiten.Game. Only Ebitengine's goroutine uses it.
type display struct {
	*Window
	ctx    context.Context
	start  func()  // starts the pipeline; nil once called
	driver *driver // nil without LateStart
	err    error   // from Draw, which cannot return one

	devices          devices
	controls, wanted controls
	size, reported   image.Point
	scale            float64 // pixels of the picture to one of the system's

	gpu      *gpu
	renderer render.Renderer
	canvas   *ebiten.Image // the newest picture from the CPU
}

// Layout makes the picture as large as the window.
func (d *display) Layout(width, height int) (int, int) {
	if d.config.HiDPI {
		if monitor := ebiten.Monitor(); monitor != nil { // Ebitengine may know of none
			d.scale = monitor.DeviceScaleFactor()
		}
	}
	// A browser or a tiling window manager may ignore MinSize. The picture then shrinks to fit.
	least := d.config.MinSize
	scale := d.scale * max(1, float64(least.X)/float64(max(width, 1)), float64(least.Y)/float64(max(height, 1)))
	width, height = int(float64(float64(width)*scale)+0.5), int(float64(float64(height)*scale)+0.5)
	d.size = image.Pt(fit(width), fit(height))
	return d.size.X, d.size.Y
}

// Update passes input to the pipeline.
func (d *display) Update() error {
	if d.err != nil {
		return d.err
	}
	if d.ctx.Err() != nil {
		return ebiten.Termination
	}
	if d.wanted != d.controls {
		d.controls.apply(d.wanted)
		d.devices.settled = false
	}
	d.devices.now = input.Now()
	if d.size != d.reported {
		d.reported = d.size
		d.devices.add(input.Event{Kind: input.Resize, Size: geom.V(float32(d.size.X), float32(d.size.Y))})
	}
	d.devices.poll()
	closing := ebiten.IsWindowBeingClosed()
	if closing {
		d.devices.add(input.Event{Kind: input.Close})
	}
	d.post()

	if start := d.start; start != nil {
		d.start = nil
		start()
	}
	if d.driver != nil {
		d.driver.refresh(d.ctx)
	}
	if closing {
		select {
		case <-d.ctx.Done():
		case <-time.After(closeGrace):
		}
		return ebiten.Termination
	}
	return nil
}

// post keeps what a full inbox refuses for the next refresh, since a lost release would leave a key stuck.
func (d *display) post() {
	events := d.devices.events
	for len(events) > 0 && !errors.Is(d.inbox.Post(events[0]), eventbus.ErrFull) {
		events = events[1:]
	}
	d.devices.events = append(d.devices.events[:0], events...)
}

// Draw shows the newest shot.
func (d *display) Draw(screen *ebiten.Image) {
	newest, fresh := d.shots.receive()
	if d.refreshes.Inc(); fresh {
		d.shown.Inc()
		d.wanted = newest.controls
	}
	switch {
	case !newest.made:
		screen.Fill(d.config.View.Background)
	case d.config.drawsLists():
		d.err = d.drawLists(screen, newest)
	case fresh:
		d.upload(&newest.image)
		fallthrough
	default:
		d.showCanvas(screen)
	}
}

func (d *display) drawLists(screen *ebiten.Image, s *shot) (err error) {
	s.motion.To.Width, s.motion.To.Height = d.size.X, d.size.Y // even if the pipeline has yet to hear of it
	scene := s.motion.At(float32(input.Now()-s.moved) / float32(s.motion.Step))
	if d.config.GPU {
		if d.gpu == nil {
			if d.gpu, err = newGPU(); err != nil {
				return err
			}
		}
		return d.gpu.draw(screen, scene)
	}
	img, err := d.renderer.Draw(nil, scene)
	if err == nil {
		d.upload(img)
		d.showCanvas(screen)
	}
	return err
}

func (d *display) upload(img *image.RGBA) {
	if d.canvas != nil && d.canvas.Bounds() != img.Rect {
		d.canvas.Deallocate()
		d.canvas = nil
	}
	if d.canvas == nil {
		d.canvas = ebiten.NewImageWithOptions(img.Rect, &ebiten.NewImageOptions{Unmanaged: true})
	}
	d.canvas.WritePixels(img.Pix)
}

// showCanvas stretches a picture of another size, as there is while a resize is on its way.
func (d *display) showCanvas(screen *ebiten.Image) {
	options := ebiten.DrawImageOptions{Blend: ebiten.BlendCopy}
	if size := d.canvas.Bounds().Size(); size != d.size {
		options.Filter = ebiten.FilterLinear
		options.GeoM.Scale(float64(d.size.X)/float64(size.X), float64(d.size.Y)/float64(size.Y))
	}
	screen.DrawImage(d.canvas, &options)
}
