package state

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata"
	"unsafe"

	"github.com/framerail/framerail/internal/alloctest"
)

type unit struct {
	Name   string
	health float32
	target *unit
	path   []int16
}

type order interface{ cost() int }
type walk struct{ To [2]int }
type walkway struct{ Tiles []int }
type guard struct{ who *unit }

func (walk) cost() int   { return 1 }
func (*guard) cost() int { return 2 }

// tally saves itself.
type tally struct{ counts []byte }

func (t *tally) CopyFrom(from *tally)           { t.counts = append(t.counts[:0], from.counts...) }
func (t *tally) MarshalBinary() ([]byte, error) { return bytes.Clone(t.counts), nil }
func (t *tally) UnmarshalBinary(data []byte) error {
	t.counts = append(t.counts[:0], data...)
	return nil
}

type game struct {
	mu      sync.Mutex
	units   []*unit
	leader  *unit
	byName  map[string]*unit
	grid    [][]bool
	orders  []order
	loose   any
	random  *rand.Rand
	started time.Time
	host    netip.Addr
	tally   tally
	nested  map[int]map[string][]int
}

func init() {
	Register("walk", walk{})
	Register("guard", &guard{})
}

func newGame() *game {
	g := &game{byName: map[string]*unit{}, random: rand.New(rand.NewPCG(1, 2)), nested: map[int]map[string][]int{}, tally: tally{[]byte{0}}}
	g.started, g.host, g.leader = time.Unix(5, 0).UTC(), netip.MustParseAddr("127.0.0.1"), &unit{Name: "leader"}
	g.units = append(make([]*unit, 0, 4), g.leader)
	return g
}

func (g *game) play(moves int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for r := g.random; moves > 0; moves-- {
		u := g.units[r.IntN(len(g.units))]
		switch r.IntN(9) {
		case 0:
			born := &unit{Name: fmt.Sprint("u", r.IntN(50)), target: u}
			g.units, g.byName[born.Name] = append(g.units, born), born
		case 1:
			if delete(g.byName, u.Name); len(g.units) > 1 {
				g.units = slices.DeleteFunc(g.units, func(other *unit) bool { return other == u })
			}
		case 2:
			u.target, u.health = g.units[r.IntN(len(g.units))], r.Float32()
		case 3:
			u.path = append(u.path, int16(r.IntN(99)))[r.IntN(2):]
		case 4:
			g.grid = append(g.grid, make([]bool, 3))
			g.grid[r.IntN(len(g.grid))][r.IntN(3)] = true
		case 5:
			g.orders = append(g.orders, walk{[2]int{r.IntN(9), 1}}, &guard{u}, nil)[r.IntN(3):]
		case 6:
			g.loose = []any{r.IntN(9), "text", map[string]any{"a": []int{r.IntN(9)}}}
		case 7:
			g.tally.counts = append(g.tally.counts, byte(r.IntN(9)))
		default:
			g.nested[r.IntN(3)] = map[string][]int{u.Name: {r.IntN(9)}, "b": nil}
		}
		if u.target != nil {
			u.target.health++
		}
	}
}

func rootsOf(pointer any) []Root { return []Root{RootOf("it", pointer)} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func show(pointer any) []byte { return must(must(Show(rootsOf(pointer)...)).AppendJSON(nil, 0)) }

func TestEveryWayBackGivesTheSameFuture(t *testing.T) {
	var image Image
	var twin game
	for seed := range 60 {
		g := newGame()
		anchors := Anchor(rootsOf(g))
		g.play(seed * 3)
		image.Save(rootsOf(g))
		Copy(&twin, g)
		alone := must(Marshal(g))
		g.play(50)
		want, wantHash := show(g), Hash(g)
		written := must(Source{Images: []*Image{&image}, Scope: Scope{anchors}}.Write()).Append(nil)

		other, third := newGame(), new(game)
		leader, scope := other.leader, Scope{Anchor(rootsOf(other))}
		other.play(seed % 7)
		must(must(Parse(written)).Load(rootsOf(other), scope)).Restore()
		if other.leader != leader {
			t.Fatal("a pointer from the set-up no longer leads into the state")
		}
		image.Restore()
		if err := Unmarshal(alone, third); err != nil {
			t.Fatal(err)
		}
		for way, back := range map[string]*game{"image": g, "copy": &twin, "document": other, "Unmarshal": third} {
			back.play(50)
			if d, differ := Diff(want, show(back)); differ || Hash(back) != wantHash {
				t.Fatalf("seed %d, by %s: %+v", seed, way, d)
			}
		}
	}
}

func TestRestoreKeepsAddressesAndLeavesScratchAlone(t *testing.T) {
	type world struct {
		units   []unit
		first   *unit
		hit     func()
		now     []int
		scratch []int `framerail:"-"`
	}
	w := &world{units: make([]unit, 2), now: []int{1}, scratch: []int{2}}
	captured := &unit{}
	w.first, w.units[1].target, w.hit = &w.units[0], captured, func() { captured.health-- }
	var image Image
	image.Save(rootsOf(w))
	w.hit()
	w.units, w.first, w.hit = make([]unit, 9), nil, nil
	w.now, w.scratch = w.scratch, w.now
	w.scratch[0] = 7
	image.Restore()
	if w.hit(); w.first != &w.units[0] || w.units[1].target.health != -1 {
		t.Errorf("the pointers have come apart: %+v", w)
	}
	if w.now[0] != 1 || w.scratch[0] != 7 {
		t.Errorf("the swapped buffers are %v and %v, want [1] and [7]", w.now, w.scratch)
	}
}

func TestLoadDoesNotOverwriteATableThatTheStatePointedInto(t *testing.T) {
	type progress struct{ level []int }
	setUp := func() ([][]int, *progress) {
		levels := [][]int{{1, 1}, {2, 2}}
		return levels, &progress{levels[0]}
	}
	levels, p := setUp()
	scope := Scope{Anchor(rootsOf(p))}
	p.level = levels[1]
	doc := must(Source{Roots: rootsOf(p), Scope: scope}.Write())
	levels, p = setUp()
	must(doc.Load(rootsOf(p), Scope{Anchor(rootsOf(p))})).Restore()
	if levels[0][0] != 1 || p.level[0] != 2 {
		t.Errorf("levels %v, progress %v", levels, p)
	}
}

func TestALoadNeverWritesToWhatIsShared(t *testing.T) {
	type level struct {
		Walk  walkway     `framerail:"shared"`
		Rows  [1][]int    `framerail:"shared"`
		Loose any         `framerail:"shared"`
		Table map[int]int `framerail:"shared"`
	}
	setUp := func(n int) *level {
		return &level{walkway{[]int{n}}, [1][]int{{n}}, walkway{[]int{n}}, map[int]int{0: n}}
	}
	theirs, ours := setUp(2), setUp(1)
	doc := must(Source{Roots: rootsOf(theirs), Scope: Scope{Anchor(rootsOf(theirs))}}.Write())
	var image Image
	image.Save(rootsOf(ours))
	must(doc.Load(rootsOf(ours), Scope{Anchor(rootsOf(ours))})).Restore()
	if image.Restore(); !reflect.DeepEqual(ours, setUp(1)) {
		t.Errorf("going back gave %v", ours)
	}
}

func TestWarmSavesAllocateNothing(t *testing.T) {
	g := newGame()
	g.play(300)
	var image Image
	roots := rootsOf(g)
	round := func() {
		image.Save(roots)
		image.Restore()
	}
	round()
	round()
	round()
	if allocs := alloctest.PerRun(20, round); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestWhatCannotBeWrittenIsNamed(t *testing.T) {
	type stranger struct{}
	type box struct {
		onHit func()
		thing any
		units []unit
		best  *unit
		pipe  chan int
	}
	units := make([]unit, 2)
	for want, b := range map[string]*box{
		"box.onHit holds a function":                     {onHit: func() {}},
		"box.thing holds a state.stranger":               {thing: stranger{}},
		"box.best points into the middle of state.box.u": {units: units, best: &units[1]},
		"box.pipe is a chan int":                         {pipe: make(chan int)},
	} {
		if _, err := Marshal(b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := TypeOf(reflect.TypeFor[struct{ seen map[*unit]bool }]()).Check(); err == nil || !strings.Contains(err.Error(), ".seen") {
		t.Errorf("a map keyed by pointers: %v", err)
	}
}

func double(x int) int { return 2 * x }

func TestRegisteredValuesAreKeptByName(t *testing.T) {
	type rule func(int) int
	type box struct {
		apply rule
		err   error
	}
	Register("double", double)
	Register("eof", io.EOF)
	var loaded box
	if err := Unmarshal(must(Marshal(&box{double, io.EOF})), &loaded); err != nil || loaded.apply(4) != 8 || !errors.Is(loaded.err, io.EOF) {
		t.Errorf("got %+v, %v", loaded, err)
	}
}

func TestALoadedTimeKeepsItsLocationsRules(t *testing.T) {
	for _, location := range []*time.Location{must(time.LoadLocation("Europe/Paris")), time.FixedZone("CET", 3600), time.UTC, time.Local} {
		saved, loaded := []time.Time{time.Date(2020, 1, 1, 0, 0, 0, 0, location)}, []time.Time(nil)
		if err := Unmarshal(must(Marshal(&saved)), &loaded); err != nil {
			t.Fatal(err)
		}
		if got, want := loaded[0].AddDate(0, 6, 0), saved[0].AddDate(0, 6, 0); got.String() != want.String() || Hash(&loaded) != Hash(&saved) {
			t.Errorf("in %v, half a year later is %v, want %v", location, got, want)
		}
		if (location == time.UTC || location == time.Local) && loaded[0].Location() != location {
			t.Errorf("a time in %v was loaded in %v, so it is another key of a map", location, loaded[0].Location())
		}
	}
	saved := must(Marshal(new(time.Date(2020, 1, 1, 0, 0, 0, 0, must(time.LoadLocation("Europe/Paris"))))))
	for _, there := range []string{"Europe/Sofia", "Europe/Nurse"} { // other rules, and none
		var loaded time.Time
		if err := Unmarshal(bytes.Replace(saved, []byte("Europe/Paris"), []byte(there), 1), &loaded); err != nil || loaded.String() != "2020-01-01 00:00:00 +0100 CET" {
			t.Errorf("with the rules of %s: %v, %v", there, loaded, err)
		}
	}
}

func TestAChangeOfKeyTypeNeverMergesEntries(t *testing.T) {
	var loaded map[struct{ X int }]string
	if err := Unmarshal(must(Marshal(&map[struct{ X, Y int }]string{{1, 1}: "a", {2, 1}: "b"})), &loaded); err != nil || len(loaded) != 2 {
		t.Errorf("got %v, %v", loaded, err)
	}
	err := Unmarshal(must(Marshal(&map[struct{ X, Y int }]string{{1, 1}: "a", {1, 2}: "b"})), &loaded)
	if err == nil || !strings.Contains(err.Error(), "2 keys, of which only 1 differ") {
		t.Errorf("got %v, %v", loaded, err)
	}
}

func TestFieldsMatchByName(t *testing.T) {
	type before struct {
		Gone  *unit
		Kept  *unit
		Score int16
		Slots [3]int
	}
	type after struct {
		Slots [2]int
		Score float64
		Speed int
		Kept  *unit
	}
	shared := &unit{Name: "both"}
	doc, now := must(Source{Roots: rootsOf(&before{shared, shared, -7, [3]int{1, 2, 3}})}.Write()), after{Speed: 5}
	loaded := must(doc.Load(rootsOf(&now), nil))
	loaded.Restore()
	if want := (after{[2]int{1, 2}, -7, 5, shared}); !reflect.DeepEqual(now, want) {
		t.Errorf("got %+v, want %+v", now, want)
	}
	if notes := strings.Join(loaded.Notes, "\n"); len(loaded.Notes) != 4 || !strings.Contains(notes, "after.Gone was saved") || !strings.Contains(notes, "after.Speed is in this program") {
		t.Errorf("notes:\n%s", notes)
	}
	narrow := struct{ Score uint8 }{1}
	if _, err := doc.Load(rootsOf(&narrow), nil); err == nil || !strings.Contains(err.Error(), "-7, which does not fit") || narrow.Score != 1 {
		t.Errorf("got %v and %v", narrow, err)
	}
}

func TestOwnCopiesSlicesAndMapsButNotWhatPointersPointTo(t *testing.T) {
	type event struct {
		Rows   [2][][]byte
		Names  map[string][]int
		Loose  any
		Unit   *unit
		Frames []byte `framerail:"shared"`
	}
	data, numbers := []byte{1}, []int{1}
	e := event{[2][][]byte{1: {data, {}, nil}}, map[string][]int{"a": numbers}, numbers, &unit{}, data}
	copied := e
	if err := new(Owner).Own(BorrowsOf(reflect.TypeFor[event]()), unsafe.Pointer(&copied), 1); err != nil || !reflect.DeepEqual(copied, e) {
		t.Fatalf("got %+v, %v", copied, err)
	}
	data[0], numbers[0], e.Names["b"] = 2, 2, nil
	if got := fmt.Sprintf("%v %v %v %v %v", copied.Rows[1][0], copied.Names, copied.Loose, copied.Frames, copied.Unit == e.Unit); got != "[1] map[a:[1]] [1] [2] true" {
		t.Error(got)
	}
	if BorrowsOf(reflect.TypeFor[struct{ *unit }]()) != nil {
		t.Error("a pointer alone needs no copy")
	}
	loop := []any{nil}
	loop[0] = loop
	if err := new(Owner).Own(BorrowsOf(reflect.TypeOf(loop)), unsafe.Pointer(&loop), 1); err == nil {
		t.Error("a slice that holds itself was copied")
	}
}

func TestHashesIgnoreWhetherAnEmptySliceHasMemory(t *testing.T) {
	type sample struct {
		Items []int
		Index []int `framerail:"unhashed"`
	}
	trimmed, empty, full := Hash(&sample{}), Hash(&sample{Items: make([]int, 0, 8)}), Hash(&sample{Items: []int{0}})
	if trimmed != empty || empty == full {
		t.Errorf("nil, empty and one item hash to %x, %x and %x", trimmed, empty, full)
	}
}

func TestHashesIgnoreANaNsPayload(t *testing.T) {
	type sample struct {
		ID     int32
		Level  float32
		Series []float64
		Named  map[string][2]float32
		Next   *sample
	}
	build := func(narrow float32, wide float64) []uint64 {
		s := sample{-1, narrow, []float64{1, wide}, map[string][2]float32{"a": {0, narrow}}, &sample{Level: narrow}}
		return []uint64{Hash(&s), Hash(&s.Series), Hash(&s.Named), Hash(&[3]float32{1, narrow}), Hash(&struct{ A, B float64 }{1, wide})}
	}
	usual, odd := build(float32(math.NaN()), math.NaN()), build(math.Float32frombits(0xffc00001), math.Float64frombits(0xfff8000000000002))
	infinite := build(float32(math.Inf(1)), math.Inf(1))
	for i := range usual {
		if usual[i] != odd[i] || usual[i] == infinite[i] {
			t.Errorf("value %d hashes to %x and %x, and to %x with infinities", i, usual[i], odd[i], infinite[i])
		}
	}
}

func TestDiffNamesThePath(t *testing.T) {
	for _, c := range [][5]string{
		{`{"players":[{"Score":1},{"Score":387}]}`, `{"players":[{"Score":1},{"Score":388}]}`, ".players[1].Score", "387", "388"},
		{`[1]`, `[1,2]`, "[1]", "", "2"},
		{`{"a b":1,"c":2}`, `{"c":2}`, `["a b"]`, "1", ""},
		{`{"3":1}`, `{"2":5,"3":1}`, `[2]`, "", "5"},
		{`null`, `[]`, "", "null", "[]"},
	} {
		if d, differ := Diff([]byte(c[0]), []byte(c[1])); !differ || d != (Difference{c[2], c[3], c[4]}) {
			t.Errorf("%s and %s: %+v", c[0], c[1], d)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	for moves := range 4 {
		g := newGame()
		g.play(moves * 15)
		f.Add(must(Marshal(g)))
		b := newBoard()
		b.play(1, moves*15)
		f.Add(must(Marshal(b)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		g := newGame()
		before := Hash(g)
		if Unmarshal(data, g) != nil && Hash(g) != before {
			t.Error("a failed load changed the value")
		}
		if b := newBoard(); Unmarshal(data, b) == nil {
			show(b) // it must only stay within its memory
		}
		if doc, err := Parse(data); err == nil && doc.roots > 0 {
			_, _ = doc.AppendJSON(nil, 0) // it must only not crash
		}
	})
}

func BenchmarkImage(b *testing.B) {
	for _, size := range []int{4 << 10, 256 << 10, 16 << 20} {
		data, plain := make([]byte, size), make([]byte, size)
		var image Image
		roots := rootsOf(&data)
		for name, run := range map[string]func(){"save": func() { image.Save(roots) }, "copy": func() { copy(plain, data) }} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					run()
				}
			})
		}
	}
}
