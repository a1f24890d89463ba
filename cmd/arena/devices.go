//go:build !headless

package main

import (
	"context"
	"errors"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/audio/device"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/render/window"
	"github.com/framerail/framerail/stage"
)

func addWindow(p *pipeline.Pipeline, view render.ViewConfig, drawn stage.Option) (run func(context.Context) error) {
	// A page has one thread and no vector kernels, so there the graphics card paints.
	w := window.New(p, window.Config{Title: "Framerail Arena", View: view, MinSize: leastSize, GPU: inBrowser}, drawn)
	return func(ctx context.Context) error {
		err := w.Run(ctx)
		if errors.Is(err, window.ErrNoDisplay) {
			return errors.New("there is no display to open a window on; add --headless to run without one")
		}
		return err
	}
}

func soundDevice() audio.Output { return device.Optional(&device.Output{}) }
