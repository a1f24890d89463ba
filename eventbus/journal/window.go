package journal

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"
	"time"
)

// window is the spooler's view of a file that keeps only its last part.
type window struct {
	keep   time.Duration // 0 keeps all
	header []byte        // the one in force
	starts []windowStart
	first  time.Duration // where the file starts
}

// windowStart is a keyframe, at which the file could start.
type windowStart struct {
	elapsed time.Duration
	offset  int64
	header  []byte
}

// KeepLast has a file from Create or Extend drop its start now and then, at a keyframe, so
// that it holds the last d of the run, and half as much again at most besides the time
// between keyframes. The file is a whole journal at every moment. Call it before the first frame.
func (w *Writer) KeepLast(d time.Duration) {
	if w.expect(w.phase == betweenFrames && w.path != "", "KeepLast") {
		w.then(func() error {
			w.window.keep = d
			return nil
		})
	}
}

// slide follows the writing of a keyframe.
func (w *Writer) slide(newest windowStart) error {
	win := &w.window
	if win.keep <= 0 {
		return nil
	}
	win.starts = append(win.starts, newest)
	for len(win.starts) > 1 && newest.elapsed-win.starts[1].elapsed >= win.keep {
		win.starts = slices.Delete(win.starts, 0, 1)
	}
	if start := win.starts[0]; newest.elapsed-start.elapsed < win.keep || start.elapsed-win.first < win.keep/2 {
		return nil
	}
	return w.dropBefore(win.starts[0])
}

// dropBefore copies the rest of the file to a new one, which then takes its place.
func (w *Writer) dropBefore(start windowStart) error {
	partial := w.path + ".partial"
	blocks, err := copyFrom(partial, w.path, start, w.window.starts)
	if err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	// Windows cannot replace a file that is open.
	if err = w.file.Close(); err == nil {
		err = os.Rename(partial, w.path)
	}
	if w.file = nil; err == nil {
		w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	w.blocks, w.blocks.out, w.window.first = blocks, w.file, start.elapsed
	return err
}

// copyFrom numbers the blocks anew, and moves the starts with them.
func copyFrom(toPath, fromPath string, start windowStart, starts []windowStart) (blocks blockWriter, err error) {
	to, err := os.Create(toPath)
	if err != nil {
		return blocks, err
	}
	defer func() { err = errors.Join(err, to.Sync(), to.Close()) }()
	from, err := os.Open(fromPath)
	if err != nil {
		return blocks, err
	}
	defer from.Close()
	blocks.out = to
	if err := errors.Join(blocks.writePreamble(), blocks.writeRaw(headerBlock, start.header)); err != nil {
		return blocks, err
	}
	for i, shift := 0, start.offset-blocks.offset; i < len(starts); i++ {
		starts[i].offset -= shift
	}
	in := bufio.NewReader(io.NewSectionReader(from, start.offset, 1<<62))
	for {
		kind, block, err := readStored(in)
		if errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err == nil {
			err = blocks.write(kind, &block)
		}
		if err != nil {
			return blocks, err
		}
	}
}
