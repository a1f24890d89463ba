package journal

// Invariants:
//   - One goroutine at a time, the producer, calls a Writer's methods.
//   - committed is the start of open, and holds whole sections only. The producer
//     writes only past it, and so needs mu only to lengthen it, or to drop what is flushed.
//   - A draft enters sealed under mu, and the spooler copies from committed only
//     under mu with sealed empty, so blocks keep their order.
//   - Nobody waits for the disk, or for a buffer, while holding mu.
//   - After a failure the spooler writes nothing but still returns buffers, so
//     the file has no gap and the producer is never left waiting.

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"go.uber.org/atomic"
	"golang.org/x/sync/errgroup"
)

// A Writer appends frames to a journal. For each frame call BeginFrame, Append
// for the inputs, EndInputs, Append for the results, and EndFrame. It is for
// one goroutine at a time. After any failure it writes nothing more.
type Writer struct {
	channels []Channel
	file     *os.File // set if Close must close it; the spooler's, like blocks
	path     string
	window   window
	frames   uint64
	phase    phase
	elapsed  int64 // microseconds
	waited   time.Duration

	open         []byte
	sectionStart int // in open

	mu            sync.Mutex
	committed     draft
	nextIsResults bool // the section after committed

	sealed  chan draft
	free    chan []byte
	wake    chan struct{} // closed by Close
	failure atomic.Error
	blocks  blockWriter // the spooler's, until it has ended
	spooler errgroup.Group
}

type phase uint8

const (
	betweenFrames phase = iota
	inInputs
	inResults
	closed
)

// NewWriter starts a journal on out. The channels must come from NewChannel.
func NewWriter(out io.Writer, header Header) (*Writer, error) {
	description, err := describe(header)
	if err != nil {
		return nil, err
	}
	return start(out, header.Channels, description)
}

func describe(header Header) ([]byte, error) {
	for _, channel := range header.Channels {
		if channel.codec == nil {
			return nil, fmt.Errorf("journal: the channel from %q has no type; make it with NewChannel", channel.Source)
		}
	}
	description, err := json.Marshal(header)
	if err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	if len(description) > maxJSONSize {
		return nil, fmt.Errorf("journal: the header, with its %d channels and %d flags, takes more than %d bytes; record fewer topics, or shorter flags", len(header.Channels), len(header.Flags), maxJSONSize)
	}
	return description, nil
}

func start(out io.Writer, channels []Channel, description []byte) (*Writer, error) {
	blocks := blockWriter{out: out}
	if err := blocks.writePreamble(); err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	return startAt(blocks, channels, description)
}

func startAt(blocks blockWriter, channels []Channel, description []byte) (*Writer, error) {
	w := &Writer{
		channels: channels,
		blocks:   blocks,
		open:     make([]byte, 0, firstBufferSize),
		sealed:   make(chan draft, backlogBlocks+1),
		wake:     make(chan struct{}, 1),
		free:     make(chan []byte, backlogBlocks+1),
	}
	if err := w.writeHeader(description); err != nil {
		return nil, fmt.Errorf("journal: %w", err)
	}
	for range backlogBlocks {
		w.free <- nil // until the spooler has seen blocks fill
	}
	w.spooler.Go(w.spool)
	return w, nil
}

func (w *Writer) writeHeader(description []byte) error {
	w.window.header = description
	return w.blocks.writeRaw(headerBlock, description)
}

// SetHeader replaces the header, between two frames. Later channel indexes refer to this one.
func (w *Writer) SetHeader(header Header) {
	if w.expect(w.phase == betweenFrames, "SetHeader") {
		w.channels = header.Channels
		w.then(func() error {
			description, err := describe(header)
			if err != nil {
				return err
			}
			return w.writeHeader(description)
		})
	}
}

// then has the spooler call write once it has written all that is committed.
func (w *Writer) then(write func() error) {
	w.seal(write)
	if len(w.wake) == 0 {
		w.wake <- struct{}{}
	}
}

// newBuffer touches its pages now, so that no frame pays for their faults.
func newBuffer() []byte {
	buffer := make([]byte, bufferSize)
	clear(buffer[:blockTarget+blockTarget/4])
	return buffer[:0]
}

func (w *Writer) fail(err error) {
	if err != nil {
		w.failure.CompareAndSwap(nil, fmt.Errorf("journal: %w", err))
	}
}

// expect reports whether the writer is healthy and the call is in order.
func (w *Writer) expect(inOrder bool, call string) bool {
	if !inOrder {
		w.fail(fmt.Errorf("%s is out of order; a frame is BeginFrame, EndInputs, EndFrame", call))
	}
	return w.failure.Load() == nil
}

// BeginFrame starts the next frame, which began elapsed after the run did.
func (w *Writer) BeginFrame(elapsed time.Duration) {
	if !w.expect(w.phase == betweenFrames, "BeginFrame") {
		return
	}
	step := max(elapsed.Microseconds()-w.elapsed, 0)
	w.elapsed += step
	w.phase = inInputs
	w.open = binary.AppendUvarint(w.open, uint64(step))
}

// Append adds events to a channel, given by its index in the header. An error
// is returned by the next EndInputs or EndFrame.
func Append[T any](w *Writer, channel int, events []T) {
	if want := w.channels[channel].codec.Type(); want != reflect.TypeFor[T]() {
		w.fail(fmt.Errorf("channel %d carries %v, not %v", channel, want, reflect.TypeFor[T]()))
	}
	w.AppendUnsafe(channel, unsafe.Pointer(unsafe.SliceData(events)), len(events))
}

// AppendUnsafe is Append for callers that know the type only at run time.
// events must point to count values of the channel's type.
func (w *Writer) AppendUnsafe(channel int, events unsafe.Pointer, count int) {
	if count == 0 || !w.expect(w.phase == inInputs || w.phase == inResults, "Append") {
		return
	}
	out := binary.AppendUvarint(binary.AppendUvarint(w.open, uint64(channel)+1), uint64(count))
	out = append(out, 0, 0, 0, 0)
	start := len(out)
	out, err := w.channels[channel].codec.Append(out, events, count)
	if err == nil && len(out)-w.sectionStart >= MaxFrameSize {
		err = fmt.Errorf("the frame takes more than %d MiB", MaxFrameSize>>20)
	}
	if err != nil {
		w.fail(fmt.Errorf("events from %q: %w", w.channels[channel].Source, err))
		return
	}
	binary.LittleEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	w.open = out
}

// EndInputs commits the frame's inputs: from now on they reach the file even
// if the frame never ends. It waits if the disk is far behind, and returns the
// writer's first failure.
func (w *Writer) EndInputs() error {
	if w.expect(w.phase == inInputs, "EndInputs") {
		w.phase = inResults
		w.frames++
		w.commit()
	}
	return w.failure.Load()
}

// EndFrame commits the frame's results, as EndInputs does its inputs.
func (w *Writer) EndFrame() error {
	if w.expect(w.phase == inResults, "EndFrame") {
		w.phase = betweenFrames
		w.commit()
	}
	return w.failure.Load()
}

// EndLateFrame is EndFrame for a frame that took longer than its period.
func (w *Writer) EndLateFrame(took time.Duration) error {
	if w.expect(w.phase == inResults, "EndLateFrame") {
		w.open = append(binary.AppendUvarint(w.open, uint64(len(w.channels))+1), 1, 8, 0, 0, 0) // a batch of one uint64
		w.open = binary.LittleEndian.AppendUint64(w.open, uint64(max(took, 0)))
	}
	return w.EndFrame()
}

// Waited returns how long EndInputs and EndFrame have waited for the disk in all.
func (w *Writer) Waited() time.Duration { return w.waited }

func (w *Writer) commit() {
	w.open = append(w.open, 0)
	if len(w.open) >= blockTarget {
		w.seal(nil)
		return
	}
	w.mu.Lock()
	if c := &w.committed; c.start > 0 && c.start == len(c.buffer) { // all has been flushed, so a slow journal stays small
		w.open, c.start = w.open[:copy(w.open, w.open[c.start:])], 0
	}
	w.committed.buffer, w.nextIsResults = w.open, w.phase == inResults
	w.mu.Unlock()
	w.sectionStart = len(w.open)
}

// seal commits the last section, and hands the whole buffer to the spooler.
func (w *Writer) seal(then func() error) {
	w.mu.Lock()
	w.committed.buffer, w.committed.then, w.nextIsResults = w.open, then, w.phase == inResults
	w.sealed <- w.committed // Never blocks: there is room for every buffer.
	w.committed = draft{atResults: w.nextIsResults}
	w.mu.Unlock()
	if len(w.wake) == 0 && (len(w.sealed) >= wakeBlocks || len(w.open) >= wakeBlocks*blockTarget) {
		w.wake <- struct{}{}
	}
	select {
	case w.open = <-w.free:
	default:
		began := time.Now()
		w.open = <-w.free
		w.waited += time.Since(began)
	}
	if cap(w.open) < bufferSize && then == nil { // the spooler has yet to see that this is a busy journal
		w.open = make([]byte, 0, bufferSize)
	}
	w.sectionStart = 0
}

// Close writes what is committed and the ending, whose Frames it fills in, and
// returns the writer's first failure. A file from Create is synced and closed.
// After a failure no ending is written, so the journal reads as cut short.
func (w *Writer) Close(ending Ending) error {
	if w.phase == closed {
		return w.failure.Load()
	}
	w.phase = closed
	close(w.wake)
	if w.spooler.Wait() == nil && w.failure.Load() == nil {
		const maxErrorLength = 16 << 10
		ending.Frames, ending.Error = w.frames, ending.Error[:min(len(ending.Error), maxErrorLength)]
		text, _ := json.Marshal(ending) // Numbers and a string always marshal.
		w.fail(w.blocks.writeRaw(endingBlock, text))
	}
	if w.file != nil {
		// Pipes and devices cannot be synced.
		if info, err := w.file.Stat(); err == nil && info.Mode().IsRegular() {
			w.fail(w.file.Sync())
		}
		w.fail(closeLocked(w.file))
	}
	return w.failure.Load()
}
