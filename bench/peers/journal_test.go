package peers

import (
	"bufio"
	"encoding/gob"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/framerail/framerail/eventbus/journal"
	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"
)

const (
	journalFrameEvents = 1000
	// journalDistinctFrames is more than a compressor's window holds, so repeats do not help.
	journalDistinctFrames = 256
)

// journalInput is 32 bytes, with padding.
type journalInput struct {
	Tick    uint64
	Player  uint16
	X, Y    float32
	Buttons uint8
	Fire    bool
	Aim     float64
}

type journalChat struct {
	Player uint32
	Text   string
	To     []uint16
}

func journalInputs(random *rand.Rand, frame, i int) journalInput {
	return journalInput{uint64(frame), uint16(i), random.Float32(), random.Float32(), uint8(random.IntN(4)), random.IntN(10) == 0, float64(random.IntN(360))}
}

func journalChats(random *rand.Rand, _, i int) journalChat {
	const text = "well played, meet me at the north gate and bring the flag"
	return journalChat{uint32(i), text[random.IntN(20):][:random.IntN(30)], []uint16{1, 2, uint16(i)}[:random.IntN(4)]}
}

// A journalContestant writes and reads frames of events in a compressed, checksummed file.
type journalContestant[T any] struct {
	name  string
	write func(out io.Writer, frames [][]T, count int) error
	read  func(in io.Reader, count int) error
}

func journalContestants[T any]() []journalContestant[T] {
	cborOptions, _ := cbor.EncOptions{ShortestFloat: cbor.ShortestFloatNone}.EncMode()
	return []journalContestant[T]{
		{"framerail", journalWrite[T], journalRead[T]},
		journalOverS2[T]("gob",
			func(w io.Writer) func(any) error { return gob.NewEncoder(w).Encode },
			func(r io.Reader) func(any) error { return gob.NewDecoder(r).Decode }),
		journalOverS2[T]("cbor",
			func(w io.Writer) func(any) error { return cborOptions.NewEncoder(w).Encode },
			func(r io.Reader) func(any) error { return cbor.NewDecoder(r).Decode }),
	}
}

func journalWrite[T any](out io.Writer, frames [][]T, count int) error {
	channel, err := journal.NewChannel(journal.RoleInbox, "in", "event", reflect.TypeFor[T]())
	if err != nil {
		return err
	}
	w, err := journal.NewWriter(out, journal.Header{Channels: []journal.Channel{channel}})
	if err != nil {
		return err
	}
	for i := range count {
		w.BeginFrame(0)
		journal.Append(w, 0, frames[i%len(frames)])
		_, _ = w.EndInputs(), w.EndFrame() // Close returns any failure.
	}
	return w.Close(journal.Ending{})
}

func journalRead[T any](in io.Reader, count int) error {
	r, err := journal.NewReader(in)
	var events []T
	for i := 0; i < count && err == nil; i++ {
		var frame *journal.Frame
		if frame, err = r.Next(); err == nil {
			events, err = journal.Decode(r, events[:0], frame.Inputs[0])
		}
	}
	return err
}

// journalOverS2 puts a codec behind the same compressor, which also checksums and runs on all cores.
func journalOverS2[T any](name string, encoder func(io.Writer) func(any) error, decoder func(io.Reader) func(any) error) journalContestant[T] {
	write := func(out io.Writer, frames [][]T, count int) error {
		compressed := s2.NewWriter(out)
		encode := encoder(compressed)
		for i := range count {
			if err := encode(frames[i%len(frames)]); err != nil {
				return err
			}
		}
		return compressed.Close()
	}
	read := func(in io.Reader, count int) (err error) {
		decode := decoder(bufio.NewReaderSize(s2.NewReader(in), 1<<16))
		var events []T
		for i := 0; i < count && err == nil; i++ {
			clear(events) // gob leaves zero fields alone.
			err = decode(&events)
		}
		return err
	}
	return journalContestant[T]{name, write, read}
}

func journalBenchmark[T any](b *testing.B, event func(*rand.Rand, int, int) T, reading bool) {
	random := rand.New(rand.NewPCG(1, 1))
	frames := make([][]T, journalDistinctFrames)
	for frame := range frames {
		for i := range journalFrameEvents {
			frames[frame] = append(frames[frame], event(random, frame, i))
		}
	}
	for _, contestant := range journalContestants[T]() {
		b.Run(contestant.name, func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "run"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			b.ResetTimer()
			err = contestant.write(file, frames, b.N)
			size, _ := file.Seek(0, io.SeekCurrent)
			if reading && err == nil {
				b.ResetTimer()
				err = contestant.read(io.NewSectionReader(file, 0, size), b.N)
			}
			b.StopTimer()
			if err != nil {
				b.Fatal(err)
			}
			events := float64(b.N * journalFrameEvents)
			b.ReportMetric(events/b.Elapsed().Seconds()/1e6, "Mevents/s")
			b.ReportMetric(float64(size)/events, "B/event")
		})
	}
}

func BenchmarkJournalWrite(b *testing.B)     { journalBenchmark(b, journalInputs, false) }
func BenchmarkJournalRead(b *testing.B)      { journalBenchmark(b, journalInputs, true) }
func BenchmarkJournalWriteText(b *testing.B) { journalBenchmark(b, journalChats, false) }
func BenchmarkJournalReadText(b *testing.B)  { journalBenchmark(b, journalChats, true) }
