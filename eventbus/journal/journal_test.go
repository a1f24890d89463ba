package journal

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

type move struct {
	Player uint16
	Tick   uint64
	X, Y   float32
	Fire   bool
}

type chat struct {
	Text string
	Tags map[string][]int16
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t rapid.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

func testHeader() Header {
	return Header{Rate: 128, Seed: 1<<63 + 1, Channels: []Channel{
		must(NewChannel(RoleInbox, "moves", "move", reflect.TypeFor[move]())),
		must(NewChannel(RoleEvent, "lobby", "chat", reflect.TypeFor[chat]())),
	}}
}

func writeFrame(w *Writer, elapsed time.Duration, moves []move, chats []chat) error {
	w.BeginFrame(elapsed)
	Append(w, 0, moves)
	_ = w.EndInputs() // EndFrame returns the same failure.
	Append(w, 1, chats)
	return w.EndFrame()
}

func randomMoves(n int) []move {
	random := rand.New(rand.NewPCG(1, uint64(n)))
	moves := make([]move, n)
	for i := range moves {
		moves[i] = move{uint16(i), random.Uint64(), random.Float32(), random.Float32(), i%3 == 0}
	}
	return moves
}

// readAll returns how many frames data holds, and the error that ends them.
func readAll(data []byte) (int, error) {
	r, err := NewReader(bytes.NewReader(data))
	for frames := 0; ; frames++ {
		if err == nil {
			_, err = r.Next()
		}
		if err != nil {
			return frames, err
		}
	}
}

func decodeAll[T any](r *Reader, batches []Batch) []T {
	events := []T{}
	for _, batch := range batches {
		events = must(Decode(r, events, batch))
	}
	return events
}

func TestFramesComeBackAsWritten(t *testing.T) {
	moves := randomMoves(20_000) // More than a block, so that frames straddle blocks.
	random := rand.New(rand.NewPCG(2, 2))
	var file bytes.Buffer
	w := must(NewWriter(&file, testHeader()))
	sizes, chats := make([]int, scaled(200, 40)), make([][]chat, 200)
	for i := range sizes {
		sizes[i], chats[i] = random.IntN(len(moves))>>random.IntN(16), rapid.SliceOfN(rapid.Make[chat](), 0, 2).Example(i)
		check(t, writeFrame(w, time.Duration(i)*time.Millisecond, moves[:sizes[i]], chats[i]))
	}
	check(t, w.Close(Ending{Hash: 7}), w.Close(Ending{}))

	r := must(NewReader(&file))
	for i, size := range sizes {
		f := must(r.Next())
		if f.Number != uint64(i) || f.Elapsed != time.Duration(i)*time.Millisecond || !f.Finished ||
			!slices.Equal(decodeAll[move](r, f.Inputs), moves[:size]) || !reflect.DeepEqual(decodeAll[chat](r, f.Results), chats[i]) {
			t.Fatalf("frame %d differs", i)
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) || *r.Ending() != (Ending{Frames: uint64(len(sizes)), Hash: 7}) || r.Header().Seed != 1<<63+1 {
		t.Errorf("ended with %v, %v", err, r.Ending())
	}
}

// smallJournal has three frames, each in a block of its own.
func smallJournal(t *testing.T) []byte {
	var file bytes.Buffer
	synctest.Test(t, func(t *testing.T) {
		w := must(NewWriter(&file, testHeader()))
		for range 3 {
			check(t, writeFrame(w, 0, randomMoves(2), []chat{{Text: "hi"}}))
			time.Sleep(flushInterval + time.Millisecond)
		}
		check(t, w.Close(Ending{}))
	})
	return file.Bytes()
}

func TestEveryCutAndEveryFlipIsNoticed(t *testing.T) {
	whole := smallJournal(t)
	kept := map[int]bool{}
	for size := 1; size < len(whole); size++ {
		frames, err := readAll(whole[:size])
		if kept[frames] = true; !errors.Is(err, ErrCut) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
	if len(kept) != 4 {
		t.Errorf("cuts kept %v frames, want each of 0 to 3", kept)
	}
	for at := range whole {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x10
		want := ErrDamaged
		if at < len(magic) {
			want = ErrForeign
		} else if at < preambleSize {
			want = ErrNewer
		}
		if _, err := readAll(flipped); !errors.Is(err, want) {
			t.Fatalf("byte %d flipped: got %v, want %v", at, err, want)
		}
	}
	if _, err := readAll(append(whole, whole...)); !errors.Is(err, ErrDamaged) {
		t.Errorf("two journals joined: %v", err)
	}
	if _, err := readAll(nil); !errors.Is(err, ErrForeign) {
		t.Errorf("empty file: %v", err)
	}
}

func TestDamageAfterASeekIsPlacedInTheWholeRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	w := must(Create(path, testHeader(), false))
	for frame := range uint64(6) {
		if frame == 3 || frame == 5 {
			w.Keyframe(frame, false, func() ([]byte, error) { return []byte("a checkpoint"), nil })
		}
		w.BeginFrame(0)
		check(t, w.EndInputs(), w.EndFrame())
	}
	check(t, w.Close(Ending{}))
	check(t, os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte("checkpoint"), []byte("checkmoint"), 1), 0o600))
	r := must(Open(path))
	defer r.Close()
	check(t, r.Seek(must(ReadIndex(path)).Keyframes[0]))
	if _, err := r.Next(); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "after 3 frames") {
		t.Errorf("got %v", err)
	}
}

func TestAStuckFrameKeepsItsInputs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "run")
		w := must(Create(path, testHeader(), false))
		w.BeginFrame(0)
		Append(w, 0, randomMoves(5))
		check(t, w.EndInputs())
		Append(w, 1, []chat{{Text: "not yet committed"}})
		time.Sleep(time.Second)
		r := must(NewReader(bytes.NewReader(must(os.ReadFile(path)))))
		if f := must(r.Next()); f.Finished || f.Inputs[0].Count != 5 || len(f.Results) > 0 {
			t.Errorf("got %+v", f)
		}
		check(t, w.EndFrame(), w.Close(Ending{}))
		r = must(Open(path))
		defer r.Close()
		if got := decodeAll[chat](r, must(r.Next()).Results); len(got) != 1 {
			t.Errorf("got %v", got)
		}
	})
}

// A disk is slow, and holds only so much.
type disk struct {
	bytes.Buffer
	delay time.Duration
	room  int
}

func (d *disk) Write(p []byte) (int, error) {
	time.Sleep(d.delay)
	n, _ := d.Buffer.Write(p[:min(len(p), d.room-d.Len())])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func TestASlowDiskIsAReportedWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, moves := &disk{delay: time.Second, room: 1 << 30}, make([]move, 15_000)
		w := must(NewWriter(out, testHeader()))
		for range 2 * backlogBlocks {
			check(t, writeFrame(w, 0, moves, nil))
		}
		check(t, w.Close(Ending{}))
		if frames, err := readAll(out.Bytes()); frames != 2*backlogBlocks || !errors.Is(err, io.EOF) || w.Waited() < time.Second {
			t.Errorf("%d frames, %v, waited %v", frames, err, w.Waited())
		}
	})
}

func TestAFullDiskIsAnError(t *testing.T) {
	out, moves := &disk{room: 1 << 20}, randomMoves(5000)
	w := must(NewWriter(out, testHeader()))
	var err error
	for err == nil {
		err = writeFrame(w, 0, moves, nil)
	}
	if !errors.Is(err, syscall.ENOSPC) || !errors.Is(w.Close(Ending{}), syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	if frames, err := readAll(out.Bytes()); frames == 0 || !errors.Is(err, ErrCut) {
		t.Errorf("%d frames, %v", frames, err)
	}
}

func TestAnExistingFileIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run")
	check(t, os.WriteFile(path, []byte("precious"), 0o600))
	if _, err := Create(path, testHeader(), false); !errors.Is(err, fs.ErrExist) || string(must(os.ReadFile(path))) != "precious" {
		t.Fatalf("got %v", err)
	}
	check(t, must(Create(path, testHeader(), true)).Close(Ending{}))
	if _, err := readAll(must(os.ReadFile(path))); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

// Blocks are cut by size and by the clock, before inputs and before results, and are
// packed and unpacked several at a time.
func TestColumnsSurviveEveryCutBetweenBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, moves, random := &disk{delay: flushInterval / 8, room: 1 << 30}, randomMoves(10_000), rand.New(rand.NewPCG(3, 3))
		w, sizes := must(NewWriter(out, testHeader())), make([]int, scaled(200, 24))
		for i := range sizes {
			end := w.EndFrame
			if i%2 == 0 {
				w.BeginFrame(time.Duration(i) * time.Second)
				end = w.EndInputs
			}
			sizes[i] = random.IntN(len(moves))
			Append(w, 0, moves[:sizes[i]])
			if check(t, end()); random.IntN(30) == 0 {
				time.Sleep(4 * flushInterval)
			}
		}
		check(t, w.Close(Ending{}))
		r := must(NewReader(bytes.NewReader(out.Bytes())))
		for pair := range slices.Chunk(sizes, 2) {
			f := must(r.Next())
			if !slices.Equal(decodeAll[move](r, f.Inputs), moves[:pair[0]]) || !slices.Equal(decodeAll[move](r, f.Results), moves[:pair[1]]) {
				t.Fatalf("frame %d differs", f.Number)
			}
		}
	})
}

func TestAWriterGivesBackABurst(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	synctest.Test(t, func(t *testing.T) {
		w := must(NewWriter(io.Discard, testHeader()))
		before := heap()
		check(t, writeFrame(w, 0, make([]move, 500_000), nil)) // 9 MB
		time.Sleep(2 * calmFlushes * flushInterval)
		if held := heap() - before; held > 3*bufferSize {
			t.Errorf("it still holds %d bytes", held)
		}
		check(t, w.Close(Ending{}))
	})
}

func TestMisuseIsAnError(t *testing.T) {
	for want, misuse := range map[string]func(*Writer){
		"out of order":     func(w *Writer) { Append(w, 0, []move{{}}) },
		"not journal.chat": func(w *Writer) { w.BeginFrame(0); Append(w, 0, []chat{{}}) },
		"more than 64 MiB": func(w *Writer) { w.BeginFrame(0); Append(w, 1, []chat{{Text: string(make([]byte, MaxFrameSize))}}) },
	} {
		w := must(NewWriter(io.Discard, testHeader()))
		misuse(w)
		if err := w.Close(Ending{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	r := must(NewReader(bytes.NewReader(smallJournal(t))))
	if _, err := Decode[struct{ Player uint16 }](r, nil, must(r.Next()).Inputs[0]); err == nil || !strings.Contains(err.Error(), ".Tick is in the journal") {
		t.Errorf("got %v", err)
	}
}

func TestAFrameHasALimitOfBatches(t *testing.T) {
	if testing.Short() {
		t.Skip("a million calls")
	}
	w, one := must(NewWriter(io.Discard, testHeader())), []chat{{}}
	w.BeginFrame(0)
	for range maxBatches + 1 {
		Append(w, 1, one)
	}
	if err := errors.Join(w.EndInputs(), w.Close(Ending{})); err == nil || !strings.Contains(err.Error(), "more than 1048576 batches") {
		t.Errorf("got %v", err)
	}
}

func TestAHeaderHasALimitOfSize(t *testing.T) {
	_, err := NewWriter(io.Discard, Header{Flags: map[string]string{"level": strings.Repeat("x", maxJSONSize)}})
	if err == nil || !strings.Contains(err.Error(), "more than 4194304 bytes") {
		t.Errorf("got %v", err)
	}
}

func TestMemoryStaysFlatOverAMillionFrames(t *testing.T) {
	frames := scaled(1_000_000, 50_000)
	in, out := io.Pipe()
	go func() {
		w, moves := must(NewWriter(out, testHeader())), randomMoves(2)
		for range frames {
			_ = writeFrame(w, 0, moves, nil) // Close returns any failure.
		}
		out.CloseWithError(w.Close(Ending{}))
	}()
	r := must(NewReader(in))
	var before, after runtime.MemStats
	for i := range frames {
		if must(r.Next()); i == 0 {
			runtime.ReadMemStats(&before)
		}
	}
	_, err := r.Next()
	runtime.ReadMemStats(&after)
	if bytes, objects := after.TotalAlloc-before.TotalAlloc, after.Mallocs-before.Mallocs; !errors.Is(err, io.EOF) || bytes > 8<<20+backlogBlocks*bufferSize || objects > 1000 {
		t.Errorf("allocated %d bytes in %d objects, then %v", bytes, objects, err)
	}
}

// FuzzReader gives the blocks good checksums, so that it reaches what lies behind them.
func FuzzReader(f *testing.F) {
	f.Add(must(describe(testHeader())), []byte("\x05\x02\x01\x04\x00\x00\x00\x02hi\x00\x00\x00"), []byte(`{"frames":1}`))
	f.Add([]byte(`{"channels":[{}]}`), []byte{0, 0}, must(os.ReadFile(samplePath)))
	f.Fuzz(func(t *testing.T, header, frames, tail []byte) {
		_, _ = readAll(tail)
		var file bytes.Buffer
		blocks := blockWriter{out: &file}
		check(t, blocks.writePreamble(), blocks.writeRaw(headerBlock, header), blocks.writeRaw(framesBlock, frames), blocks.writeRaw(endingBlock, tail))
		r, err := NewReader(&file)
		for err == nil {
			var frame *Frame
			if frame, err = r.Next(); err != nil {
				break
			}
			for _, batch := range slices.Concat(frame.Inputs, frame.Results) {
				_, _ = Decode[chat](r, nil, batch)
				_, _, _ = r.Header().Channels[batch.Channel].Layout.AppendJSON(nil, batch.Data)
			}
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, ErrDamaged) {
			t.Fatal(err)
		}
	})
}
