package state

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

// board's slices are mostly cut from each other.
type board struct {
	Cells []int32
	Views [4][]int32
	Rows  [][]int32
	Named map[int][]int32
}

func newBoard() *board { return &board{Cells: make([]int32, 12), Named: map[int][]int32{}} }

// play cuts slices at random, and writes through them.
func (b *board) play(seed uint64, moves int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range moves {
		all := append([][]int32{b.Cells, b.Named[0], b.Named[1]}, append(b.Views[:], b.Rows...)...)
		from := all[random.IntN(len(all))]
		lo := random.IntN(len(from) + 1)
		part := from[lo : lo+random.IntN(len(from)-lo+1)]
		switch random.IntN(12) {
		case 0:
			b.Cells = make([]int32, 8+random.IntN(8))
		case 1:
			b.Rows = [][]int32{part, b.Cells[:4], b.Cells[2:]}
		case 2:
			b.Named[random.IntN(2)] = part
		case 3, 4, 5:
			b.Views[random.IntN(4)] = part
		default:
			for i := range from {
				from[i] = random.Int32N(1000)
			}
		}
	}
}

func TestSlicesThatOverlapStillDoAfterEveryWayBack(t *testing.T) {
	for seed := range uint64(300) {
		b, other := newBoard(), newBoard()
		scope, otherScope := Scope{Anchor(rootsOf(b))}, Scope{Anchor(rootsOf(other))}
		b.play(seed, int(seed%40))
		var image Image
		image.Save(rootsOf(b))
		marshalled := must(Marshal(b))
		b.play(^seed, 30)
		want := show(b)
		written := must(Source{Images: []*Image{&image}, Scope: scope}.Write()).Append(nil)

		image.Restore()
		must(must(Parse(written)).Load(rootsOf(other), otherScope)).Restore()
		plain := new(board)
		if err := Unmarshal(marshalled, plain); err != nil {
			t.Fatal(err)
		}
		for way, back := range map[string]*board{"Restore": b, "Load": other, "Unmarshal": plain} {
			if back.play(^seed, 30); !bytes.Equal(show(back), want) {
				t.Fatalf("seed %d: after %s the board came to\n%s, want\n%s", seed, way, show(back), want)
			}
		}
	}
}

func TestASliceOfAnArrayFieldIsRefused(t *testing.T) {
	type bag struct {
		Room  [4]int
		Items []int
	}
	for length := range 2 {
		b := new(bag)
		b.Items = b.Room[1 : 1+length]
		if _, err := Marshal(b); err == nil || !strings.Contains(err.Error(), "bag.Items points into the middle of value") {
			t.Errorf("with %d items the error is %v", length, err)
		}
	}
}
