package render

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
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

// SavePNG writes img to a file.
func SavePNG(path string, img image.Image) error {
	file, err := os.Create(path)
	if err == nil {
		buffered := bufio.NewWriter(file)
		err = errors.Join(png.Encode(buffered, img), buffered.Flush(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("render: cannot save a PNG: %w", err)
	}
	return nil
}

// PNGSink saves pictures as PNG files.
type PNGSink struct {
	path    string
	counter []int // where the number goes in path; nil if nowhere
	unsaved *image.RGBA
	proven  bool
}

var counterVerb = regexp.MustCompile(`%(0\d)?d`)

// PNG returns a sink that saves to path. If path has %d, or a form such as %04d,
// each picture gets a file with its number there. If not, the file ends up with
// the last picture.
func PNG(path string) *PNGSink {
	return &PNGSink{path: path, counter: counterVerb.FindStringIndex(path)}
}

// Show implements [Sink].
func (s *PNGSink) Show(p Picture) error {
	switch {
	case s.counter != nil:
		start, end := s.counter[0], s.counter[1]
		return SavePNG(s.path[:start]+fmt.Sprintf(s.path[start:end], p.Number)+s.path[end:], p.Image)
	case !s.proven: // so that a bad path fails now, and not at the end of a long run
		s.proven = true
		return SavePNG(s.path, p.Image)
	}
	s.unsaved = p.Image
	return nil
}

// Close saves the last picture, if that is still to do.
func (s *PNGSink) Close() error {
	img := s.unsaved
	if s.unsaved = nil; img == nil {
		return nil
	}
	return SavePNG(s.path, img)
}
