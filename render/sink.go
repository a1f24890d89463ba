package render

import (
	"errors"
	"image"
	"time"
)

// Picture is one drawing of a view.
type Picture struct {
	Image  *image.RGBA   // borrowed until the next Show, or until Close returns
	Number int           // counts the view's pictures from 0
	Time   time.Duration // the simulated time that it shows
}

// Sink takes a view's pictures. One that is an io.Closer is closed with the view.
type Sink interface {
	Show(Picture) error
}

// SinkFunc is a Sink made of a function.
type SinkFunc func(Picture) error

// Show calls f.
func (f SinkFunc) Show(p Picture) error { return f(p) }

// Inset returns a sink that puts a view's pictures into a list with the given
// name, for another view to show: a minimap, say. place gets the list empty,
// and draws the picture with [List.Image].
func Inset(list string, place func(*List, *image.RGBA)) Sink { return &inset{list: list, place: place} }

type inset struct {
	list     string
	place    func(*List, *image.RGBA)
	recorder *Recorder // made by the view's Init
}

func (s *inset) Show(p Picture) error {
	if s.recorder == nil {
		return errors.New("render: an Inset works only as a sink of a View; pass it to NewView")
	}
	s.place(s.recorder.Begin(), p.Image)
	return nil
}
