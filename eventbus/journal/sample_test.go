package journal

import (
	"errors"
	"io"
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"
)

// The sample was written by the first version of this package. Every later
// version must read it: never write it again, nor change what this file expects.
const samplePath = "testdata/format1.journal"

type sampleNode struct {
	Signed   [2]int8
	Wide     int64
	Real     float32
	Wave     complex128
	On       bool
	Text     string
	Blob     []byte
	Scores   map[string]int16
	Set      map[[2]uint8]struct{}
	At       time.Time
	From     netip.Addr
	Next     *sampleNode
	Children []sampleNode
}

func sampleNodes() []sampleNode {
	return []sampleNode{{}, {
		[2]int8{-1, 2}, -1 << 62, 0.5, 1 - 2i, true, "héllo", []byte{0, 255}, map[string]int16{"b": -2, "aa": 1},
		map[[2]uint8]struct{}{{1, 2}: {}}, time.Unix(1e9, 7).UTC(), netip.MustParseAddr("192.0.2.1"),
		&sampleNode{Text: "next"}, []sampleNode{{Blob: []byte{}}},
	}}
}

// sampleMoves has enough events, from frame 1 on, to be stored by columns.
func sampleMoves(frame int) []move {
	moves := make([]move, 3+frame*7)
	for i := range moves {
		moves[i] = move{uint16(i), uint64(frame), float32(i) / 4, -1, i%2 == 0}
	}
	return moves
}

func TestFormat1StaysReadable(t *testing.T) {
	r := must(Open(samplePath))
	defer r.Close()
	if h := r.Header(); h.Rate != 128 || h.Seed != 1<<63+1 || h.Stages[1].After[0] != "rules" || h.Channels[2].Hashed == nil {
		t.Errorf("got %+v", h)
	}
	for i := range 3 {
		f := must(r.Next())
		hash, _ := f.Results[1].Hash()
		if f.Elapsed != time.Duration(i)*7812*time.Microsecond || !slices.Equal(decodeAll[move](r, f.Inputs), sampleMoves(i)) ||
			!reflect.DeepEqual(decodeAll[sampleNode](r, f.Results[:1]), sampleNodes()) || hash != 0xC0FFEE+uint64(i) {
			t.Errorf("frame %d differs", i)
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) || *r.Ending() != (Ending{Frames: 3, Hash: 1<<64 - 2}) {
		t.Errorf("ended with %v, %v", err, r.Ending())
	}
}

func TestColumnsAreAsSpecified(t *testing.T) {
	var columns transposer
	for _, shape := range [][2]int{{8, 8}, {9, 19}, {100, 13}} {
		count, width := shape[0], shape[1]
		rows := make([]byte, count*width)
		for i := range rows {
			rows[i] = byte(i * 7)
		}
		stored := slices.Clone(rows)
		columns.toColumns(Batch{Count: count, Data: stored})
		for at := range rows {
			if stored[at%width*count+at/width] != rows[at] {
				t.Fatalf("%d events of %d bytes: byte %d is misplaced", count, width, at)
			}
		}
	}
}
