package ids

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type tracked struct {
	history History
	log     Log
	items   []int
	odd     Set
}

func (t *tracked) copyFrom(src *tracked) (copied int) {
	changes := t.log.CopyFrom(&src.log, t.history.CopyFrom(&src.history))
	Copy(&t.items, src.items, changes)
	t.odd.CopyFrom(src.odd, changes)
	for range changes.Each(len(src.items)) {
		copied++
	}
	return copied
}

func TestCopiesOfCopiesMissNoChange(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var all [5]tracked
	all[0].history.Begin()
	all[0].log.Begin(&all[0].history)
	all[0].items = make([]int, 5000)
	var whole, partial int
	for round := range 20_000 {
		a, b := &all[rng.IntN(len(all))], &all[rng.IntN(len(all))]
		switch op := rng.IntN(8); {
		case len(a.items) == 0:
		case op == 0 && a != b:
			if b.copyFrom(a) == len(a.items) {
				whole++
			} else {
				partial++
			}
			if !slices.Equal(a.items, b.items) || !slices.Equal(a.odd, b.odd) {
				t.Fatalf("round %d: the copy differs", round)
			}
		case op < 4:
			a.history.Begin()
			a.log.Begin(&a.history)
		default:
			id := rng.IntN(len(a.items) + 1)
			if op == 4 {
				id, a.items = len(a.items), append(a.items, 0)
			}
			id = min(id, len(a.items)-1)
			a.log.Mark(int32(id))
			if a.items[id] = round; round%2 == 1 {
				a.odd.Add(int32(id))
			} else {
				a.odd.Remove(int32(id))
			}
		}
	}
	if whole < 10 || partial < 1000 {
		t.Errorf("%d copies were whole and %d partial; the test needs both", whole, partial)
	}
}
