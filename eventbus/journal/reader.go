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
	Number  uint64
	Elapsed time.Duration // on the wall clock, since the run began
	Inputs  []Batch
	Results []Batch
	// Finished is false if the journal stops after this frame's inputs.
	Finished bool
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
	blocks readAhead
	header Header
	ending *Ending
	err    error

	// A frame's inputs and results may lie in neighbouring blocks, so two are kept.
	current, previous *unpacker
	rest              sections // of current
	frame             Frame
	frames            uint64
	matched           []*codec.Codec // by channel, once its layout has been compared
}

// Open opens the journal in a file and reads its header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	r, err := newReader(file, "journal "+path)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

// NewReader reads a journal's header from in.
func NewReader(in io.Reader) (*Reader, error) { return newReader(in, "journal") }

func newReader(in io.Reader, name string) (*Reader, error) {
	r := &Reader{name: name, blocks: readAhead{blockReader: blockReader{in: in}}}
	if err := r.readHeader(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	if err := r.blocks.readPreamble(); err != nil {
		return err
	}
	var block incoming
	if err := r.blocks.read(&block); err != nil {
		return err
	}
	if err := block.decompress(); err != nil {
		return err
	}
	if block.kind != headerBlock || json.Unmarshal(block.raw, &r.header) != nil {
		return r.blocks.damaged("it has no readable header")
	}
	for i, channel := range r.header.Channels {
		err := channel.Layout.Validate()
		if err == nil && channel.Hashed != nil {
			err = channel.Hashed.Validate()
		}
		if err != nil {
			return r.blocks.damaged(fmt.Sprintf("channel %d: %v", i, err))
		}
	}
	r.matched = make([]*codec.Codec, len(r.header.Channels))
	r.blocks.start(len(r.header.Channels))
	return nil
}

// Header returns the journal's header. The caller must not change it.
func (r *Reader) Header() *Header { return &r.header }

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
	r.frames++
	f := &r.frame
	err := r.refill()
	if err == nil {
		f.Results, err = r.section(f.Results)
	}
	if f.Finished = err == nil; err != nil {
		f.Results = f.Results[:0]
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
	if err := r.refill(); err != nil {
		return err
	}
	f := &r.frame
	step, rest, ok := r.rest.uvarint()
	r.rest = rest
	if !ok || step > uint64((math.MaxInt64-f.Elapsed)/time.Microsecond) {
		return damagedAt(r.current.end, "a frame has an impossible time")
	}
	f.Number = r.frames
	f.Elapsed += time.Duration(step) * time.Microsecond
	f.Inputs, err = r.section(f.Inputs)
	return err
}

// refill moves to the next block if the current one is used up.
func (r *Reader) refill() error {
	if len(r.rest) > 0 {
		return nil
	}
	block, err := r.blocks.next(r.previous)
	r.previous, r.current = r.current, block
	switch {
	case err != nil:
		return err
	case block.kind == endingBlock:
		return r.readEnding(block.raw)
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

func (r *Reader) section(batches []Batch) ([]Batch, error) {
	batches, rest, ok := r.rest.batches(batches[:0], len(r.header.Channels))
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
