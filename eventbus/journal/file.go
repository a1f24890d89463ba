package journal

// A writer holds a lock on its file, so that a second one cannot destroy it. Readers take none.

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrBusy is wrapped by the error for a journal that another writer has open, in any process.
var ErrBusy = errors.New("another process is writing this journal")

// openLocked opens a file to write. Pipes and devices are not locked.
func openLocked(path string, flags int) (file *os.File, regular bool, err error) {
	if file, err = os.OpenFile(path, os.O_WRONLY|flags, 0o666); err != nil {
		return nil, false, err
	}
	opened, err := file.Stat()
	if regular = err == nil && opened.Mode().IsRegular(); regular && (heldByOther(file) || !isAt(path, opened)) {
		err = busy(path)
	}
	if err != nil {
		return nil, false, errors.Join(err, file.Close())
	}
	return file, regular, nil
}

// isAt is false for a file that a writer with KeepLast has replaced since it was opened.
func isAt(path string, opened os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(opened, now)
}

func busy(path string) error {
	return fmt.Errorf("%s: %w; end that one first, or use another file", path, ErrBusy)
}

// closeLocked unlocks first, since a child that is being started holds a copy of the descriptor.
func closeLocked(file *os.File) error {
	unlock(file)
	return file.Close()
}

// withoutZeroTail hides the zeros that a power cut can leave where a file's last writes should be, so
// that the journal reads as cut and not as damaged.
func withoutZeroTail(file *os.File) io.ReadSeeker {
	const least, most = 64, 256 << 20 // no compressed block ends in so many; no system holds back more
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return file
	}
	end, page := info.Size(), make([]byte, 4096)
	for end > 0 && info.Size()-end < most {
		start := max(end-int64(len(page)), 0)
		if _, err := file.ReadAt(page[:end-start], start); err != nil {
			return file // the reader meets the error too
		}
		if end = start + int64(len(bytes.TrimRight(page[:end-start], "\x00"))); end > start {
			break
		}
	}
	if info.Size()-end < least || end == 0 {
		return file
	}
	return io.NewSectionReader(file, 0, end)
}

// Create starts a journal in a new file. Unless overwrite is set, an existing
// file is left alone and the error wraps fs.ErrExist. One that is being written
// is always left alone, and with overwrite the error wraps [ErrBusy].
func Create(path string, header Header, overwrite bool) (*Writer, error) {
	description, err := describe(header)
	if err != nil {
		return nil, err
	}
	flags := os.O_CREATE | os.O_EXCL
	if overwrite {
		flags = os.O_CREATE
	}
	file, regular, err := openLocked(path, flags)
	if errors.Is(err, os.ErrExist) {
		return nil, fmt.Errorf("journal: %w; choose another name, or ask to overwrite it", err)
	} else if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	if regular {
		if err := file.Truncate(0); err != nil {
			return nil, fmt.Errorf("journal: %w", errors.Join(err, closeLocked(file)))
		}
	}
	w, err := start(file, header.Channels, description)
	if err != nil {
		err = errors.Join(err, closeLocked(file))
		if !overwrite { // What is left holds nothing, and would stand in the way of the next try.
			err = errors.Join(err, os.Remove(path))
		}
		return nil, err
	}
	w.file, w.path = file, path
	return w, nil
}

// Extend reopens a journal to go on after its last whole frame, with a new header. It drops
// the ending, or what a kill has left of a block. Call Keyframe first, with a jump. The error
// wraps [ErrBusy] if the file is being written, or has been since the index was read.
func Extend(path string, index *Index, header Header) (*Writer, error) {
	description, err := describe(header)
	if err != nil {
		return nil, err
	}
	file, _, err := openLocked(path, 0)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	blocks := blockWriter{out: file}
	now, err := file.Stat()
	if then := index.file; err == nil && (!os.SameFile(then, now) || then.Size() != now.Size() || !then.ModTime().Equal(now.ModTime())) {
		err = busy(path)
	}
	if err == nil {
		err = errors.Join(file.Truncate(index.end.offset), blocks.writePreamble())
	}
	if err == nil {
		blocks.sequence = index.end.sequence
		blocks.offset, err = file.Seek(0, io.SeekEnd)
	}
	if err != nil {
		return nil, fmt.Errorf("journal: %w", errors.Join(err, closeLocked(file)))
	}
	w, err := startAt(blocks, header.Channels, description)
	if err != nil {
		return nil, errors.Join(err, closeLocked(file))
	}
	w.file, w.path, w.frames, w.elapsed = file, path, index.Frames, index.Elapsed.Microseconds()
	return w, nil
}
