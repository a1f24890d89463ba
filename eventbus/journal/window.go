package journal

import (
	"bufio"
	"errors"
	"io"
	"os"
	"runtime"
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
	to, _, err := openLocked(partial, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	blocks, err := copyFrom(to, w.path, start, w.window.starts)
	if err = errors.Join(err, to.Sync()); err != nil {
		return errors.Join(err, closeLocked(to), os.Remove(partial))
	}
	if runtime.GOOS != "windows" {
		err = errors.Join(os.Rename(partial, w.path), closeLocked(w.file))
	} else if err = errors.Join(closeLocked(w.file), closeLocked(to), os.Rename(partial, w.path)); err == nil { // it cannot rename open files
		to, _, err = openLocked(w.path, os.O_APPEND)
	}
	w.file, w.blocks, w.blocks.out, w.window.first = to, blocks, to, start.elapsed
	return err
}

// copyFrom numbers the blocks anew, and moves the starts with them.
func copyFrom(to io.Writer, fromPath string, start windowStart, starts []windowStart) (blocks blockWriter, err error) {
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
