package audio

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

// An Output is where the stage's sound goes: a [WAVFile], a [Sink], or the sound device of package audio/device.
// It does the mixing, on the caller's goroutine or on one of its own.
type Output interface {
	// Start is called once, first.
	Start(*Mixer) error
	// Advance says that every command before time t has been given.
	Advance(t time.Duration) error
	// Close is called once, last, if Start succeeded.
	Close() error
}

// Sink is an output that mixes exactly as far as time has advanced, and lends the samples to write.
func Sink(write func(samples []float32) error) Output { return &sink{write: write} }

type sink struct {
	write  func([]float32) error
	mixer  *Mixer
	mixed  int64
	buffer [8 * blockFrames]float32
}

func (s *sink) Start(m *Mixer) error {
	s.mixer, s.mixed = m, 0
	return nil
}

func (s *sink) Advance(t time.Duration) error {
	for end := frameAt(t, s.mixer.Rate()); ; {
		// Even a mix of nothing applies the commands that are due.
		samples := s.buffer[:min(max(2*(end-s.mixed), 0), int64(len(s.buffer)))]
		s.mixer.Mix(samples)
		if len(samples) == 0 {
			return nil
		}
		s.mixed += int64(len(samples) / 2)
		if err := s.write(samples); err != nil {
			return err
		}
	}
}

func (s *sink) Close() error { return nil }

// WAVFile is an output that writes 32-bit float stereo to a file, which Start creates or replaces. The same commands
// give the same bytes. If the program dies, what was written can still be played.
func WAVFile(path string) Output {
	w := &wavFile{path: path}
	w.write = w.append
	return w
}

type wavFile struct {
	sink
	path string
	file *os.File
	out  *bufio.Writer
	size int64 // of the samples, in bytes
}

const (
	wavHeaderSize = 58
	wavFrameSize  = 8
	maxWAVSize    = math.MaxUint32 - wavHeaderSize
)

func (w *wavFile) Start(m *Mixer) (err error) {
	if w.file, err = os.Create(w.path); err != nil {
		return fmt.Errorf("audio: %w", err)
	}
	w.out, w.size = bufio.NewWriterSize(w.file, 1<<16), 0
	_, err = w.out.Write(wavHeader(m.Rate(), maxWAVSize))
	return errors.Join(err, w.sink.Start(m))
}

func wavHeader(rate int, size int64) []byte {
	const formatFloat = 3
	le := binary.LittleEndian
	h := le.AppendUint32([]byte("RIFF"), uint32(size+wavHeaderSize-8))
	h = le.AppendUint32(append(h, "WAVEfmt "...), 18)
	h = le.AppendUint16(le.AppendUint16(h, formatFloat), 2)
	h = le.AppendUint32(le.AppendUint32(h, uint32(rate)), uint32(rate*wavFrameSize))
	h = le.AppendUint16(le.AppendUint16(le.AppendUint16(h, wavFrameSize), 32), 0)
	h = le.AppendUint32(le.AppendUint32(append(h, "fact"...), 4), uint32(size/wavFrameSize))
	return le.AppendUint32(append(h, "data"...), uint32(size))
}

func (w *wavFile) append(samples []float32) error {
	size := 4 * len(samples)
	if w.size+int64(size) > maxWAVSize {
		return fileError(w.path, errors.New("it has reached the 4 GiB that a WAV file can hold; use a Sink for longer runs"))
	}
	if w.out.Available() < size {
		if err := w.out.Flush(); err != nil {
			return fmt.Errorf("audio: %w", err)
		}
	}
	raw := w.out.AvailableBuffer()
	for _, x := range samples {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(x))
	}
	w.size += int64(size)
	_, err := w.out.Write(raw)
	return err
}

func (w *wavFile) Close() error {
	err := w.out.Flush()
	// A pipe cannot be rewound, and keeps the header that says "to the end".
	if info, statErr := w.file.Stat(); err == nil && statErr == nil && info.Mode().IsRegular() {
		_, err = w.file.WriteAt(wavHeader(w.mixer.Rate(), w.size), 0)
	}
	if err = errors.Join(err, w.file.Close()); err != nil {
		return fmt.Errorf("audio: %w", err)
	}
	return nil
}
