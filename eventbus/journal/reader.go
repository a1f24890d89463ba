package journal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"time"

	"github.com/framerail/framerail/internal/codec"
)

// A Frame is one frame of a journal. It and its batches are valid until the
// reader's next call of Next.
type Frame struct {
	Number   uint64
	Position uint64        // how many frames the run had recorded before it
	Elapsed  time.Duration // on the wall clock, since the run began
	Inputs   []Batch
	Results  []Batch
	// Late is how long the frame took if that was more than its period, and otherwise 0. Format 1 does not have it.
	Late time.Duration
	// Finished is false if the journal stops after this frame's inputs.
	Finished bool
	// NewHeader is set if the reader's Header has changed since the frame before, as it does with the plan.
	NewHeader bool
	// Keyframe is set if the journal holds the state from which the frame started.
	Keyframe *Keyframe
}

// A Batch is a run of encoded events on one channel.
type Batch struct {
	Channel int // index in the header
	Count   int
	Data    []byte
}

// Hash returns the value in a batch of RoleHash or RoleState, and false if the
// batch does not have that shape.
func (b Batch) Hash() (uint64, bool) {
	if b.Count != 1 || len(b.Data) != 8 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(b.Data), true
}

// A Reader reads a journal frame by frame. It is for one goroutine at a time.
type Reader struct {
	name   string // for errors
	file   *os.File
	body   io.ReadSeeker // of the file
	blocks readAhead
	header *Header
	ending *Ending
	err    error

	// A frame's inputs and results may lie in neighbouring blocks, so two are kept.
	current, previous *unpacker
	rest              sections // of current
	frame             Frame
	frames            uint64         // read so far, and dropped from the journal's start
	number            uint64         // of the next frame
	unused            bool           // current has yet to be looked at
	fresh             bool           // no frame has been read
	matched           []*codec.Codec // by channel, once its layout has been compared
}

// Open opens the journal in a file and reads its header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	body := withoutZeroTail(file)
	r, err := newReader(body, "journal "+path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file, r.body = file, body
	return r, nil
}

// NewReader reads a journal's header from in.
func NewReader(in io.Reader) (*Reader, error) { return newReader(in, "journal") }

func newReader(in io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name, blocks: readAhead{blockReader: blockReader{in: in}}}
	err := r.blocks.readPreamble()
	if err == nil {
		err = r.readHeader()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	var block incoming
	if err := r.blocks.read(&block); err != nil {
		return err
	}
	if err := block.decompress(); err != nil {
		return err
	}
	r.blocks.start()
	r.fresh = true
	return r.setHeader(&block)
}

func (r *Reader) setHeader(block *incoming) error {
	header := new(Header)
	if block.kind != headerBlock || json.Unmarshal(block.raw, header) != nil {
		return damagedAt(block.end, "it has no readable header")
	}
	for i, channel := range header.Channels {
		err := channel.Layout.Validate()
		if err == nil && channel.Hashed != nil {
			err = channel.Hashed.Validate()
		}
		if err != nil {
			return damagedAt(block.end, fmt.Sprintf("channel %d: %v", i, err))
		}
	}
	r.header, r.matched = header, make([]*codec.Codec, len(header.Channels))
	return nil
}

// Header returns the header of the frame that Next last returned, or before that the
// first. The caller must not change it.
func (r *Reader) Header() *Header { return r.header }

// Keyframe returns the keyframe that the last call of Next came across, even if no frame followed it, or nil.
func (r *Reader) Keyframe() *Keyframe { return r.frame.Keyframe }

// Format returns the version of the journal's format.
func (r *Reader) Format() int { return r.blocks.format }

// Ending returns the journal's ending once Next has returned io.EOF, and nil before.
func (r *Reader) Ending() *Ending { return r.ending }

// Close closes the file of a reader from Open.
func (r *Reader) Close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// Next returns the next frame. After the last it returns io.EOF, or an error
// that wraps ErrCut if the run never closed its journal. Every frame before an
// error has passed its checksum.
func (r *Reader) Next() (*Frame, error) {
	if r.err != nil {
		return nil, r.err
	}
	if err := r.readInputs(); err != nil {
		r.stop(err)
		return nil, r.err
	}
	r.frames, r.number, r.fresh = r.frames+1, r.number+1, false
	f := &r.frame
	f.Results, f.Late, f.Finished = f.Results[:0], 0, false
	err := r.refill()
	if err == nil && !r.unused { // otherwise the run was killed in this frame, and later resumed
		err = r.readResults()
		f.Finished = err == nil
	}
	if err != nil {
		r.stop(err)
	}
	return f, nil
}

func (r *Reader) stop(err error) {
	r.err = err
	if !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("%s: after %d frames: %w", r.name, r.frames, err)
	}
}

func (r *Reader) readInputs() (err error) {
	f := &r.frame
	f.NewHeader, f.Keyframe = false, nil
	for err = r.refill(); err == nil && r.unused; err = r.refill() {
		if err := r.readBetween(); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	step, rest, ok := r.rest.uvarint()
	r.rest = rest
	if !ok || step > uint64((math.MaxInt64-f.Elapsed)/time.Microsecond) {
		return damagedAt(r.current.end, "a frame has an impossible time")
	}
	f.Number, f.Position = r.number, r.frames
	f.Elapsed += time.Duration(step) * time.Microsecond
	f.Inputs, err = r.section(f.Inputs, len(r.header.Channels))
	return err
}

// readBetween takes in a block that lies between two frames.
func (r *Reader) readBetween() error {
	if r.unused = false; r.current.kind == headerBlock {
		r.frame.NewHeader = true
		return r.setHeader(&r.current.incoming)
	}
	k, size, err := parseKeyframe(&r.current.incoming)
	if err == nil && !r.fresh && (k.Position != r.frames || !k.Jump && k.Frame != r.number) {
		err = damagedAt(r.current.end, "a keyframe is out of place")
	}
	for err == nil && len(k.Checkpoint) < size {
		if err = r.refill(); err == nil && (r.current.kind != stateBlock || len(r.current.raw) == 0 || len(k.Checkpoint)+len(r.current.raw) > size) {
			err = damagedAt(r.current.end, "a keyframe lacks its checkpoint")
		} else if err == nil {
			k.Checkpoint, r.unused = append(k.Checkpoint, r.current.raw...), false
		}
	}
	if err != nil {
		return err
	}
	k.Jump = k.Jump || r.fresh && k.Frame > 0 || r.frame.Keyframe != nil && r.frame.Keyframe.Jump
	r.frame.Keyframe, r.frame.Elapsed, r.frames, r.number = &k, k.Elapsed, k.Position, k.Frame
	return nil
}

// refill moves to the next block if the current one is used up.
func (r *Reader) refill() error {
	if len(r.rest) > 0 || r.unused {
		return nil
	}
	block, err := r.blocks.next(r.previous)
	r.previous, r.current = r.current, block
	switch {
	case err != nil:
		return err
	case block.kind == endingBlock:
		return r.readEnding(block.raw)
	case block.kind == headerBlock || block.kind == keyBlock || block.kind == stateBlock:
		r.unused = true
		return nil
	case block.kind != framesBlock || len(block.raw) == 0:
		return damagedAt(block.end, "a block is empty or of an unknown kind")
	}
	r.rest = block.raw
	return nil
}

func (r *Reader) readEnding(text []byte) error {
	var ending Ending
	if json.Unmarshal(text, &ending) != nil || ending.Frames != r.frames {
		return damagedAt(r.current.end, "its ending does not match its frames")
	}
	if err := r.blocks.expectEnd(); err != nil {
		return err
	}
	r.ending = &ending
	return io.EOF
}

func (r *Reader) readResults() (err error) {
	f, lateChannel := &r.frame, len(r.header.Channels)
	f.Results, err = r.section(f.Results, lateChannel+1)
	if last := len(f.Results) - 1; last >= 0 && f.Results[last].Channel == lateChannel {
		if took, ok := f.Results[last].Hash(); ok && took <= math.MaxInt64 {
			f.Results, f.Late = f.Results[:last], time.Duration(took)
		}
	}
	for _, batch := range f.Results {
		if batch.Channel == lateChannel {
			f.Results = nil
			return damagedAt(r.current.end, "the block before holds a malformed batch")
		}
	}
	return err
}

func (r *Reader) section(batches []Batch, channels int) ([]Batch, error) {
	batches, rest, ok := r.rest.batches(batches[:0], channels)
	if r.rest = rest; !ok {
		return nil, damagedAt(r.current.end, "the block before holds a malformed batch")
	}
	return batches, nil
}

// Decode appends the events of one of r's batches to dst. It fails, naming the
// field, if T's layout is not the one that was recorded.
func Decode[T any](r *Reader, dst []T, batch Batch) ([]T, error) {
	c, err := r.codecOf(batch.Channel, reflect.TypeFor[T]())
	if err == nil {
		dst, err = codec.Typed[T]{Codec: c}.Decode(dst, batch.Count, batch.Data)
	}
	if err != nil {
		return dst, fmt.Errorf("%s: events from %q: %w", r.name, r.header.Channels[batch.Channel].Source, err)
	}
	return dst, nil
}

func (r *Reader) codecOf(channel int, event reflect.Type) (*codec.Codec, error) {
	if c := r.matched[channel]; c != nil && c.Type() == event {
		return c, nil
	}
	c, err := codec.For(event)
	if err != nil {
		return nil, err
	}
	if err := c.Layout().Diff(r.header.Channels[channel].Layout, "in the journal"); err != nil {
		return nil, err
	}
	r.matched[channel] = c
	return c, nil
}
