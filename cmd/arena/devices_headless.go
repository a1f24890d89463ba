//go:build headless

// Built with this tag, the arena links no window and no sound device, so it needs
// neither a C library nor a web page. That suits a server, an emulator or Node.js.

package main

import (
	"context"
	"errors"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
)

func addWindow(*pipeline.Pipeline, render.ViewConfig, stage.Option) (run func(context.Context) error) {
	return func(context.Context) error { return errors.New("this build has no window; add --headless") }
}

func soundDevice() audio.Output { return nil }
