package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"net/netip"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	"unique"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/proptest"
)

type padded struct {
	A uint8
	B float64
	C bool
	D [3]int16
	E uint64
	F int8
}

type rich struct {
	ID     int
	Name   string
	On     bool
	Cells  [2]padded
	Path   []padded
	Blob   []byte
	Scores map[string][]int32
	Grid   map[[2]int8]struct{}
	ByID   map[int16]*padded
	Next   *float32
	None   [0]int
}

type tree struct {
	Value    uint8
	Children []tree
	Link     *tree
}

type special struct {
	hidden int16
	At     time.Time
	From   netip.AddrPort
	Wave   complex64
	Cache  func() `framerail:"-"`
	_      int32
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// roundTrip checks values through the bytes, a stored layout and JSON.
func roundTrip[T any](t rapid.TB, values []T) {
	c := must(Of[T]())
	encoded := must(c.Append(nil, values))
	same := func(how string, got []T) {
		if len(got)+len(values) > 0 && !reflect.DeepEqual(got, values) {
			t.Fatalf("%s gave %+v, want %+v", how, got, values)
		}
	}
	same("Decode", must(c.Decode(nil, len(values), encoded)))

	var layout Layout
	if err := errors.Join(json.Unmarshal(must(json.Marshal(c.Codec.Layout())), &layout), layout.Validate(), c.Codec.Layout().Diff(&layout, "there")); err != nil {
		t.Fatal(err)
	}
	var again []byte
	for rest := encoded; len(rest) > 0; {
		text, after, err := layout.AppendJSON(nil, rest)
		if err != nil {
			t.Fatal(err)
		}
		again, rest = must(layout.AppendFromJSON(again, text)), after
	}
	if !bytes.Equal(again, encoded) {
		t.Fatalf("through JSON: %x, want %x", again, encoded)
	}
}

func TestRoundTrip(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		roundTrip(t, rapid.SliceOf(rapid.Make[padded]()).Draw(t, "padded"))
		roundTrip(t, rapid.SliceOfN(rapid.Make[rich](), 0, 2).Draw(t, "rich"))
		roundTrip(t, rapid.SliceOf(rapid.Make[struct {
			A uint8
			B uint16
		}]()).Draw(t, "small"))
	})
	roundTrip(t, []tree{{1, []tree{{Value: 2, Children: []tree{}}, {}}, &tree{Value: 3}}})
	roundTrip(t, make([]struct{}, 3))
	type wide struct {
		A [19]byte
		B [5]uint64
		C [3]byte
		D [3]uint16
		E uint64
	}
	roundTrip(t, rapid.SliceOfN(rapid.Make[wide](), 300, 300).Example(1)) // several tiles
	roundTrip(t, []float32{float32(math.Inf(-1)), 0.1})
	roundTrip(t, []special{{}, {hidden: -7, At: time.Unix(1e9, 5).UTC(), From: netip.MustParseAddrPort("10.0.0.1:80"), Wave: 1 + 2i}})
}

func TestDecodedAddressesCompareEqual(t *testing.T) {
	c, want := must(Of[netip.Addr]()), netip.MustParseAddr("10.0.0.1")
	if got := must(c.Decode(nil, 1, must(c.Append(nil, []netip.Addr{want})))); got[0] != want {
		t.Errorf("got %v", got)
	}
}

func TestPaddingAndMapOrderNeverShow(t *testing.T) {
	clean, dirty := make([]padded, 9), make([]padded, 9)
	memory := bytesAt(unsafe.Pointer(&dirty[0]), 9*int(unsafe.Sizeof(padded{})))
	for i := range memory {
		memory[i] = 0xEE
	}
	for i := range dirty {
		d := &dirty[i]
		d.A, d.B, d.C, d.D, d.E, d.F = 0, 0, false, [3]int16{}, 0, 0
	}
	c := must(Of[padded]())
	if got := must(c.Append(nil, dirty)); !bytes.Equal(got, make([]byte, 9*25)) || must(c.Hash(dirty)) != must(c.Hash(clean)) {
		t.Errorf("padding shows: %x", got)
	}

	m := []map[float64]int{{}}
	for i := range 50 {
		m[0][float64(i)], m[0][math.NaN()] = i, i
	}
	maps := must(Of[map[float64]int]())
	for range 10 {
		if first, second := must(maps.Hash(m)), must(maps.Hash(m)); first != second {
			t.Fatal("one map has two hashes")
		}
	}
}

func TestOmittedFieldsDecodeAsZero(t *testing.T) {
	type event struct {
		A    int32
		Skip int32 `framerail:"-"`
		B    int32
	}
	c, values := must(Of[event]()), make([]event, 8)
	for i := range values {
		values[i] = event{1, 2, 3}
	}
	for _, got := range must(c.Decode(values[:0], 8, must(c.Append(nil, values)))) {
		if got != (event{1, 0, 3}) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestRefusalsNameTheField(t *testing.T) {
	type inner struct{ Done chan int }
	for want, value := range map[string]any{
		".Items[].Done is a channel": struct{ Items []inner }{},
		".Any is an interface":       struct{ Any any }{},
		".M is a map keyed by":       struct{ M map[*int]int }{},
		".U is an address":           struct{ U uintptr }{},
		".H is a handle":             struct{ H unique.Handle[int] }{},
		".Call is a function": struct { // Addr's promoted methods must not hide Call.
			netip.Addr
			Call func()
		}{},
	} {
		if _, err := For(reflect.TypeOf(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNestingHasALimit(t *testing.T) {
	nested := reflect.TypeFor[string]()
	for range maxNesting + 1 {
		nested = reflect.ArrayOf(1, nested)
	}
	if _, err := For(nested); err == nil || !strings.Contains(err.Error(), "more than 32 deep") {
		t.Errorf("got %v", err)
	}
}

func TestCycleIsAnError(t *testing.T) {
	loop := []tree{{}}
	loop[0].Link, loop[0].Children = &loop[0], loop
	if _, err := must(Of[tree]()).Append(nil, loop); err == nil || !strings.Contains(err.Error(), "cycle") {
		t.Errorf("got %v", err)
	}
}

func TestNestedLengthsCannotMultiplyMemory(t *testing.T) {
	hostile := bytes.Repeat([]byte{0, 0xFF, 0x7F}, 30_000) // Each level claims 16,382 children.
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := must(Of[tree]()).Decode(nil, 1, hostile)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrMalformed) || used > 2<<20 {
		t.Errorf("got %v after %d bytes", err, used)
	}
	if _, err := must(Of[tree]()).Decode(nil, 1, bytes.Repeat([]byte{0, 0, 1}, 2*MaxDepth)); err == nil || !strings.Contains(err.Error(), "deep") {
		t.Errorf("deep chain: %v", err)
	}
	if _, err := must(Of[bool]()).Decode(nil, 2, []byte{1, 2}); !errors.Is(err, ErrMalformed) {
		t.Errorf("bad bool: %v", err)
	}
}

func TestDiffNamesTheField(t *testing.T) {
	type (
		vec32 struct{ X float32 }
		vec64 struct{ X float64 }
	)
	ours := must(Of[struct{ A, B []vec32 }]()).Codec.Layout()
	for want, other := range map[string]any{
		"value.A[].X is float32 in this program but float64 there": struct{ A, B []vec64 }{},
		"field value.B is in this program but not there":           struct{ A []vec32 }{},
		"field value.C is there but not in this program":           struct{ A, C, B []vec32 }{},
		"field value.A comes earlier in this program than there":   struct{ B, A []vec32 }{},
	} {
		if err := ours.Diff(must(For(reflect.TypeOf(other))).Layout(), "there"); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFromJSONNamesTheMistake(t *testing.T) {
	layout := must(Of[rich]()).Codec.Layout()
	for text, want := range map[string]string{
		`{"Path":[{"A":256}]}`: "rich.Path[].A: want a number that fits uint8",
		`{"Title":"x"}`:        `no field "Title"`,
		`{"Cells":[]}`:         "rich.Cells: want a list of 2",
		`{} {}`:                "text follows",
	} {
		if _, err := layout.AppendFromJSON(nil, []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	type everything struct {
		Rich    rich
		Tree    tree
		Special special
	}
	c := must(Of[everything]())
	f.Add(must(c.Append(nil, []everything{{Rich: rich{Scores: map[string][]int32{"a": {1}}, Path: make([]padded, 3)}}})))
	f.Add([]byte(`{"Rich":{"ByID":{"1":{}},"Grid":[[[1,2],{}]]},"Special":{"Wave":[1,"NaN"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if encoded, err := c.Codec.Layout().AppendFromJSON(nil, data); err == nil {
			data = encoded
		}
		values, err := c.Decode(nil, 1, data)
		if err != nil {
			return
		}
		if text, _, err := c.Codec.Layout().AppendJSON(nil, must(c.Append(nil, values))); err != nil || !json.Valid(text) {
			t.Fatalf("%s, %v", text, err)
		}
	})
}

func FuzzLayout(f *testing.F) {
	f.Add(must(json.Marshal(must(Of[rich]()).Codec.Layout())), make([]byte, 80))
	f.Add([]byte(`{"types":[{"kind":"struct","fields":[{"name":"a","type":0}]}]}`), []byte{})
	ours := must(Of[tree]()).Codec.Layout()
	f.Fuzz(func(t *testing.T, description, data []byte) {
		var layout Layout
		if json.Unmarshal(description, &layout) != nil || layout.Validate() != nil {
			return
		}
		_ = ours.Diff(&layout, "there")
		if text, _, err := layout.AppendJSON(nil, data); err == nil && len(text) < 5000 && !json.Valid(text) {
			t.Fatalf("%s", text)
		}
	})
}

func TestAppendAllocatesNothing(t *testing.T) {
	type event struct {
		Name string
		Path [][]padded
		Best *padded
		At   time.Time
	}
	values, c := []event{{"a", [][]padded{{{A: 1}}, {}}, &padded{}, time.Now()}, {}}, must(Of[event]())
	var encoded []byte
	if allocs := alloctest.PerRun(10, func() { encoded = must(c.Append(encoded[:0], values)) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestNormalizeGivesTimesAsDecodingDoes(t *testing.T) {
	type event struct {
		At     [1]time.Time
		Next   *event
		List   []time.Time
		ByTime map[time.Time]time.Time
		Local  *int `framerail:"-"`
	}
	now, local := time.Now(), new(int)
	shared := []time.Time{now, now.In(time.FixedZone("X", 3600)), {}}
	values := []event{{[1]time.Time{now}, &event{List: shared}, shared, map[time.Time]time.Time{now: now}, local}}
	c := must(Of[event]())
	want := must(c.Decode(nil, 1, must(c.Append(nil, values))))
	want[0].Local = local
	c.Codec.Normalize(unsafe.Pointer(&values[0]), 1)
	if !reflect.DeepEqual(values, want) || values[0].Local != local {
		t.Errorf("got %v, want %v", values, want)
	}
	if !strings.Contains(shared[0].String(), "m=") {
		t.Error("memory that the event only points to was changed")
	}

	values[0].Next = &values[0]
	c.Codec.Normalize(unsafe.Pointer(&values[0]), 1)
	if _, err := c.Append(nil, values); err == nil {
		t.Error("a cycle went unreported")
	}
}
