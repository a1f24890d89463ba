package render

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"regexp"
)

// SavePNG writes img to a file.
func SavePNG(path string, img image.Image) error { return savePNG(path, img, png.DefaultCompression) }

func savePNG(path string, img image.Image, level png.CompressionLevel) error {
	file, err := os.Create(path)
	if err == nil {
		buffered := bufio.NewWriter(file)
		err = errors.Join((&png.Encoder{CompressionLevel: level}).Encode(buffered, img), buffered.Flush(), file.Close())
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
// each picture gets a file with its number there, compressed for speed. If not, the file ends up with
// the last picture.
func PNG(path string) *PNGSink {
	return &PNGSink{path: path, counter: counterVerb.FindStringIndex(path)}
}

// Show implements [Sink].
func (s *PNGSink) Show(p Picture) error {
	switch {
	case s.counter != nil:
		start, end := s.counter[0], s.counter[1]
		return savePNG(s.path[:start]+fmt.Sprintf(s.path[start:end], p.Number)+s.path[end:], p.Image, png.BestSpeed)
	case !s.proven: // so that a bad path fails now, and not at the end of a long run
		s.proven, s.unsaved = true, p.Image
		return savePNG(s.path, p.Image, png.BestSpeed)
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
