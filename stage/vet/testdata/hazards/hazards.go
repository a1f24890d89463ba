package main

import (
	"cmp"
	crypto "crypto/rand"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"game/vectors"

	"github.com/framerail/framerail/pipeline"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

func use(...any) {}

func clocks(*stage.Frame) error {
	use(time.Now()) // want `time.Now reads the wall clock`
	began := time.Now()
	slog.Info("only logged", "took", time.Since(began))
	use(time.Since(began)) // want `time.Since reads the wall clock`
	use(pipeline.Clock())  // want `pipeline.Clock reads the wall clock`
	use(time.Unix(0, 0), time.Second)
	return nil
}

func chance(*stage.Frame) error {
	use(rand.IntN(6))  // want `rand.IntN differs in each run`
	use(crypto.Text()) // want `rand.Text differs in each run`
	seeded := rand.New(rand.NewPCG(1, 2))
	use(seeded.Float64())
	use(seeded.NormFloat64()) // want `NormFloat64 calls math.Log`
	return nil
}

func maths(f *stage.Frame) error {
	x := f.Time.Seconds()
	use(math.Sqrt(x), math.Floor(x), math.Mod(x, 2), geom.Sin(x*x))
	use(math.Erf(x)) // want `math.Erf differs between machines`
	use(float64(x*x)+1, 2*x+1, x/3+1, x*x*x < 1, f.Number*3+1, geom.V(float32(x)*3, 0).Add(geom.V(1, 1)))
	z := complex(x, x)
	use(z * z) // want `a complex product fuses`
	return nil
}

func loops(*stage.Frame) error {
	type unit struct{ health int }
	units, copied := map[float64]*unit{}, map[float64]int{}
	var keys, unsorted []float64
	count, most, sum, any, last := 0, 0, 0.0, false, 0.0
	for key, u := range units {
		if u.health--; u.health < 0 {
			delete(units, key)
			any = true
			continue
		}
		count += u.health
		most = max(most, u.health)
		copied[key] = u.health
		keys = append(keys, key)
	}
	slices.Sort(keys)
	use(slices.Sorted(maps.Keys(units)))

	for key := range units { // want `range units visits a map`
		sum += key
	}
	for key := range units { // want `range units visits a map`
		unsorted = append(unsorted, key)
	}
	for key := range units { // want `range units visits a map`
		last = key
	}
	for _, u := range units { // want `range units visits a map`
		count++
		u.health = count
	}
	for _, u := range units { // want `range units visits a map`
		u.health = 0
		break
	}
	for key := range units { // want `range units visits a map`
		use(key)
	}
	use(slices.Collect(maps.Values(units))) // want `maps.Values visits a map`
	use(count, most, sum, any, last, unsorted, keysOf(units))
	return nil
}

func keysOf[M ~map[K]V, K comparable, V any](m M) (keys []K) {
	for key := range m { // want `range m visits a map`
		keys = append(keys, key)
	}
	return keys
}

func ranking(*stage.Frame) error {
	type player struct{ id, score int }
	players := map[int]player{}
	ids, tied := slices.Collect(maps.Keys(players)), slices.Collect(maps.Keys(players))
	sort.Slice(ids, func(i, j int) bool { return ids[i] > ids[j] })
	sort.Slice(tied, func(i, j int) bool { return players[tied[i]].score > players[tied[j]].score })             // want `items with the same .*score stay in a map's order`
	use(slices.SortedFunc(maps.Values(players), func(a, b player) int { return cmp.Compare(b.score, a.score) })) // want `items with the same b.score`
	use(slices.SortedFunc(maps.Values(players), func(a, b player) int { return a.id - b.id }))
	use(slices.SortedFunc(maps.Values(players), func(a, b player) int { return cmp.Or(b.score-a.score, a.id-b.id) }))
	return nil
}

type brain interface{ think() }

type moody struct{}

func (moody) think() { use(rand.Int()) } // want `rand.Int differs`

var (
	table = map[string]func(){"nap": func() { use(time.Now()) }} // want `time.Now reads`
	salt  = rand.Uint64()                                        // want `rand.Uint64 differs`
)

type thinker struct {
	brain brain
	hook  func()
}

func (t *thinker) Init(s *stage.Setup) error {
	go func() { use(time.Now()) }()
	s.Cleanup(func() error { use(time.Now()); return nil })
	return nil
}

func (t *thinker) Tick(f *stage.Frame) error {
	t.brain.think()
	t.hook()
	table["nap"]()
	use(salt)
	use(vectors.Stamp())     // want `vectors.Stamp leads to vectors.go:\d+: time.Now reads the wall clock`
	use(vectors.Turn(1))     // want `vectors.Turn leads to vectors.go:\d+: math.Sin differs`
	use(vectors.Scale(2, 3)) // want `vectors.Scale leads to vectors.go:\d+: x \* by may fuse`
	use(vectors.Rounded(2, 3))
	return nil
}

func onOpen(*entity.Call) error {
	use(time.Now()) // want `time.Now reads`
	return nil
}

func silenced(*stage.Frame) error {
	use(time.Now()) //framerail:ignore on the line
	use(time.Now()) // want `time.Now reads`
	//framerail:ignore above the line
	use(time.Now())
	use(time.Now())    // want `time.Now reads`
	reachedByOneLine() //framerail:ignore and all that the line calls
	stopwatch()
	return nil
}

func reachedByOneLine() { use(time.Now()) }

// stopwatch is silenced as a whole.
//
//framerail:ignore it only measures
func stopwatch() {
	use(time.Now())
	use(time.Now())
}

// None of these is part of the simulation.

func unreached() { use(time.Now()) }

func sender(*stage.Frame) error { use(time.Now()); return nil }

func newSaver() stage.Stage {
	started := time.Now()
	return stage.New(func(s *stage.Setup) stage.Func {
		s.Apply(stage.Async(stage.Conserve))
		return func(*stage.Frame) error { use(started, rand.Int()); return nil }
	})
}

type socket struct{}

func (socket) Init(*stage.Setup) error { return nil }
func (socket) Tick(*stage.Frame) error { use(time.Now()); return nil }

func both(*stage.Frame) error {
	use(time.Now()) // want `time.Now reads`
	return nil
}

func main() {
	p := pipeline.New(pipeline.Config{Seed: rand.Uint64()})
	external := []stage.Option{stage.External()}
	p.Add("sender", stage.Func(sender), stage.External())
	p.Add("saver", newSaver())
	p.Add("socket", &socket{}, external...)
	p.Add("outside", stage.Func(both), external...)
	p.Add("inside", stage.Func(both))
	p.Add("thinker", &thinker{brain: moody{}, hook: func() { use(time.Now()) }}) // want `time.Now reads`
	p.Add("stop", stage.Func(func(*stage.Frame) error { p.Stop(); return nil }))
}
