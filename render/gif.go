package render

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"math"
	"os"
	"time"

	"github.com/framerail/framerail/render/internal/palette"
)

const (
	gifTick       = 10 * time.Millisecond
	gifLeastDelay = 2 // ticks; viewers play anything shorter at a tenth of a second

	gifHeaderSize = 13
	gifLoop       = "\x21\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
	gifTrailer    = ";"
)

// GIFSink saves pictures as one animated GIF. It writes as it goes, so its memory does not grow.
type GIFSink struct {
	path    string
	file    *os.File
	closed  bool
	reducer palette.Reducer
	encoded bytes.Buffer

	// A frame waits until the next one tells how long it lasts.
	waiting, written *image.RGBA
	tick, delay      int
}

// GIF returns a sink that saves a looping animation to path, at simulated speed.
// It has the size of the first picture, is laid over black, and leaves out
// pictures beyond the 50 a second that GIF allows.
func GIF(path string) *GIFSink { return &GIFSink{path: path, delay: gifLeastDelay} }

// Show implements [Sink].
func (s *GIFSink) Show(p Picture) error {
	tick := int((p.Time + gifTick/2) / gifTick)
	switch {
	case s.closed:
		return s.explain(os.ErrClosed)
	case s.file == nil:
		file, err := os.Create(s.path)
		if err != nil {
			return s.explain(err)
		}
		s.file, s.waiting = file, image.NewRGBA(image.Rectangle{Max: p.Image.Rect.Size()})
	case tick >= s.tick && tick-s.tick < gifLeastDelay:
		return nil
	default:
		if tick > s.tick { // when time goes back, the pace stays as it was
			s.delay = min(tick-s.tick, math.MaxUint16)
		}
		if err := s.write(); err != nil {
			return s.explain(err)
		}
	}
	s.tick = tick
	clear(s.waiting.Pix)
	draw.Draw(s.waiting, s.waiting.Rect, p.Image, p.Image.Rect.Min, draw.Src)
	return nil
}

// write adds the waiting frame. Package gif only writes whole files, so this
// makes a file of one frame and takes the frame out of it.
func (s *GIFSink) write() error {
	size := s.waiting.Rect.Size()
	s.encoded.Reset()
	err := gif.EncodeAll(&s.encoded, &gif.GIF{
		Image: []*image.Paletted{s.reducer.Reduce(s.waiting, s.written)}, Delay: []int{s.delay},
		Disposal: []byte{gif.DisposalNone}, Config: image.Config{Width: size.X, Height: size.Y},
	})
	if err != nil {
		return err
	}
	whole := s.encoded.Bytes()
	frame := whole[gifHeaderSize : len(whole)-len(gifTrailer)]
	if s.written == nil {
		s.written = image.NewRGBA(s.waiting.Rect)
		frame = append(append(bytes.Clone(whole[:gifHeaderSize]), gifLoop...), frame...)
	}
	s.waiting, s.written = s.written, s.waiting
	_, err = s.file.Write(frame)
	return err
}

// Close finishes the file. There is none if there was no picture.
func (s *GIFSink) Close() error {
	wasClosed := s.closed
	if s.closed = true; wasClosed || s.file == nil {
		return nil
	}
	lastErr := s.write()
	_, trailerErr := s.file.WriteString(gifTrailer)
	return s.explain(errors.Join(lastErr, trailerErr, s.file.Close()))
}

func (s *GIFSink) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("render: cannot save the GIF %q: %w", s.path, err)
}
