package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"
)

// maxCheckpointSize is pipeline.MaxCheckpointSize.
const maxCheckpointSize = 1 << 30

// A Keyframe is a checkpoint in a journal, from which a replay can start.
type Keyframe struct {
	Frame    uint64        // the number of the frame that follows it
	Position uint64        // how many frames the run had recorded before it
	Elapsed  time.Duration // of the frame before it
	// Jump is set if the frames before it do not lead to it, as after a restore.
	Jump bool
	// Checkpoint is in the form of pipeline.Checkpoint.MarshalBinary. It is nil in an Index.
	Checkpoint []byte

	at, header place // in the file
}

// place is where a block starts.
type place struct {
	offset   int64
	sequence uint32
}

func parseKeyframe(block *incoming) (k Keyframe, size int, err error) {
	var fields [5]uint64
	rest, ok := sections(block.raw), block.kind == keyBlock
	for i := 0; ok && i < len(fields); i++ {
		fields[i], rest, ok = rest.uvarint()
	}
	if !ok || fields[2] > math.MaxInt64/1000 || fields[4] == 0 || fields[4] > maxCheckpointSize {
		return k, 0, damagedAt(block.end, "a keyframe cannot be read")
	}
	return Keyframe{Frame: fields[0], Position: fields[1], Elapsed: time.Duration(fields[2]) * time.Microsecond, Jump: fields[3]&1 != 0}, int(fields[4]), nil
}

// Keyframe adds a checkpoint between two frames, and gives the next frame its number. The
// writer's own goroutine calls marshal later, unless the writer has failed. If that
// returns no bytes and no error, the keyframe is left out, which a jump must not be.
func (w *Writer) Keyframe(frame uint64, jump bool, marshal func() ([]byte, error)) {
	if !w.expect(w.phase == betweenFrames, "Keyframe") {
		return
	}
	position, elapsed, flags := w.frames, w.elapsed, uint64(0)
	if jump {
		flags = 1
	}
	w.then(func() error {
		data, err := marshal()
		if err != nil || len(data) == 0 {
			return err
		}
		var head []byte
		for _, field := range [...]uint64{frame, position, uint64(elapsed), flags, uint64(len(data))} {
			head = binary.AppendUvarint(head, field)
		}
		offset := w.blocks.offset
		err = w.blocks.writeRaw(keyBlock, head)
		for part := range slices.Chunk(data, maxJSONSize) {
			if err == nil {
				err = w.blocks.writeRaw(stateBlock, part)
			}
		}
		if err != nil {
			return err
		}
		return w.slide(windowStart{time.Duration(elapsed) * time.Microsecond, offset, w.window.header})
	})
}

// An Index says what a journal's file holds, without its frames.
type Index struct {
	Keyframes []Keyframe
	// Frames is how many the run recorded, as a Keyframe's Position counts them.
	Frames uint64
	// Elapsed is that of the last frame.
	Elapsed time.Duration
	// Headers is how many there are. Each change of the plan adds one.
	Headers int

	end  place       // after the last whole block that is not the ending
	file os.FileInfo // as it was before it was read
}

// Find returns the last keyframe from which frames lead to the given one with no jump. The
// frame after the last of such a run counts too.
func (x *Index) Find(frame uint64) (Keyframe, bool) {
	end := x.Frames
	for _, k := range slices.Backward(x.Keyframes) {
		if k.Frame <= frame && frame-k.Frame <= end-k.Position {
			return k, true
		}
		if k.Jump {
			end = k.Position
		}
	}
	return Keyframe{}, false
}

// ReadIndex reads the heads of a journal's blocks, and its frames from the last keyframe on.
// A journal that was cut short is indexed as far as it goes.
func ReadIndex(path string) (*Index, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	x, err := r.scan()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	var last Keyframe
	if n := len(x.Keyframes); n > 0 {
		last = x.Keyframes[n-1]
	}
	for err = r.Seek(last); err == nil; {
		_, err = r.Next()
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, ErrCut) {
		return nil, err
	}
	x.Frames, x.Elapsed = r.frames, r.frame.Elapsed
	return x, nil
}

func (r *Reader) scan() (*Index, error) {
	info, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	length := info.Size()
	if part, ok := r.body.(*io.SectionReader); ok {
		length = part.Size()
	}
	blocks, header := &r.blocks.blockReader, place{int64(preambleSize), 0}
	x := &Index{end: place{blocks.offset, blocks.sequence}, Headers: 1, file: info}
	var block incoming
	var k Keyframe
	for owed := 0; ; { // bytes of the last keyframe
		size, err := blocks.readHead(&block)
		if errors.Is(err, ErrCut) || err == nil && (block.end > length || block.kind == endingBlock) {
			return x, nil
		}
		switch at := (place{block.offset, block.sequence}); {
		case err != nil:
		case block.kind == keyBlock:
			if err = blocks.readBody(&block, size); err == nil {
				err = block.decompress()
			}
			if err == nil {
				k, owed, err = parseKeyframe(&block)
				k.at, k.header, k.Jump = at, header, k.Jump || len(x.Keyframes) == 0 && k.Frame > 0 && at.sequence == 1
			}
		case block.kind == stateBlock:
			if owed -= int(block.rawSize); owed == 0 {
				x.Keyframes = append(x.Keyframes, k)
			}
		case block.kind == headerBlock:
			header, x.Headers = at, x.Headers+1
		}
		next := place{block.end, block.sequence + 1}
		if err == nil {
			err = r.moveTo(next)
		}
		if err != nil {
			return nil, err
		}
		if owed == 0 {
			x.end = next
		}
	}
}

func (r *Reader) moveTo(at place) error {
	r.blocks.offset, r.blocks.sequence = at.offset, at.sequence
	_, err := r.body.Seek(at.offset, io.SeekStart)
	return err
}

// Seek makes the keyframe's frame the one that Next returns, with the keyframe. That must come from
// the Index of the same file, which must have been opened with Open. The zero Keyframe is the journal's start.
func (r *Reader) Seek(k Keyframe) error {
	if r.file == nil {
		return errors.New("journal: only a journal that was opened from a file can be sought")
	}
	k.header.offset = max(k.header.offset, int64(preambleSize))
	*r = Reader{name: r.name, file: r.file, body: r.body, blocks: readAhead{blockReader: blockReader{in: r.body, format: r.blocks.format}}, header: r.header, frames: k.Position}
	err := r.moveTo(k.header)
	if err == nil {
		err = r.readHeader()
	}
	if err == nil && k.at.offset > 0 {
		err = r.moveTo(k.at)
	}
	if err != nil {
		r.err = fmt.Errorf("%s: %w", r.name, err)
	}
	return r.err
}
