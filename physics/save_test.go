package physics_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"github.com/framerail/framerail/physics"
)

func (r *rig) written() []byte {
	r.t.Helper()
	data, err := r.MarshalBinary()
	r.ok(err)
	return data
}

func busyWorld(t testing.TB, bodies int) *chaos {
	c := newChaos(t, 5, bodies)
	for range 40 {
		c.step(nil, 1)
	}
	return c
}

func TestALoadedWorldIsWrittenTheSame(t *testing.T) {
	c := busyWorld(t, 600)
	loaded := rig{World: new(physics.World), t: t}
	loaded.ok(loaded.UnmarshalBinary(c.written()))
	c.expect(bytes.Equal(loaded.written(), c.written()), "the two differ")
	c.expect(loaded.Stats() == c.Stats() && reflect.DeepEqual(loaded.Events().Begins, c.Events().Begins), "the counts or the events differ")
	c.ok(loaded.Audit())
}

func TestBadSavesAreRefusedAndChangeNothing(t *testing.T) {
	c := busyWorld(t, 20)
	good := c.written()
	with := func(at int, value byte) []byte {
		data := bytes.Clone(good)
		data[at] ^= value
		return data
	}
	for _, bad := range []struct {
		data []byte
		want string
	}{
		{nil, "not a saved world"}, {[]byte("a letter to a friend"), "not a saved world"},
		{with(6, 3), "format 2"}, {with(len(good)/2, 1), "damaged"}, {good[:len(good)-1], "cut short"},
	} {
		err := c.UnmarshalBinary(bad.data)
		c.expect(err != nil && strings.Contains(err.Error(), bad.want), "got %v, want %q", err, bad.want)
		c.expect(bytes.Equal(c.written(), good), "the world changed")
	}
}

// exercise does to a world that has loaded all that might trip over a wrong id.
func exercise(t testing.TB, w *physics.World) {
	c := newChaos(t, 1, 0)
	c.World, c.open, c.lenient = w, nil, true
	for b := range w.Bodies() {
		c.bodies = append(c.bodies, b.Body)
	}
	for step := 0; step < 10 && len(c.bodies) > 0; step++ {
		if c.change(); w.Step(nil, dt) != nil {
			return
		}
	}
	for _, b := range c.bodies {
		c.do(physics.Despawn(b))
	}
	c.step(nil, 0)
}

// spoil changes one number or length somewhere in v.
func spoil(v reflect.Value, rng *rand.Rand) {
	v = reflect.NewAt(v.Type(), unsafe.Pointer(v.UnsafeAddr())).Elem()
	whole := [...]int64{0, 1, -1, -2, rng.Int64N(8), rng.Int64N(64), rng.Int64N(300), math.MaxInt32, math.MinInt32}[rng.IntN(9)]
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		spoil(v.Field(rng.IntN(v.NumField())), rng)
	case kind == reflect.Slice && rng.IntN(10) == 0:
		v.SetLen(rng.IntN(v.Len() + 1))
	case kind == reflect.Slice || kind == reflect.Array:
		if v.Len() > 0 {
			spoil(v.Index(rng.IntN(v.Len())), rng)
		}
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(whole)
	case v.CanUint():
		v.SetUint(uint64(whole))
	default:
		v.SetFloat([...]float64{float64(whole), math.NaN(), math.Inf(1), 1e30, 1e-40}[rng.IntN(5)])
	}
}

func trySpoiled(t testing.TB, good []byte, seed uint64) (loaded bool) {
	rng := rand.New(rand.NewPCG(seed, 7))
	data, err := physics.Tamper(good, func(fields reflect.Value) {
		for range 1 + rng.IntN(3) {
			spoil(fields.FieldByName([...]string{"Bodies", "Shapes", "Joints", "Pairs", "ShapeList", "JointList", "PairList", "Order", "Order", "Order"}[rng.IntN(10)]), rng)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	var w physics.World
	if w.UnmarshalBinary(data) != nil {
		return false
	}
	exercise(t, &w)
	return true
}

func TestASpoiledSaveIsRefusedOrRunsSafely(t *testing.T) {
	good, refused := busyWorld(t, 25).written(), 0
	const tries = 400
	for seed := range uint64(tries) {
		if !trySpoiled(t, good, seed) {
			refused++
		}
	}
	if refused < tries/5 || refused > tries*4/5 {
		t.Errorf("%d of %d were refused; the test needs both outcomes", refused, tries)
	}
}

func FuzzUnmarshalBinary(f *testing.F) {
	good := busyWorld(f, 8).written()
	f.Add(good[12:], uint64(0))
	f.Fuzz(func(t *testing.T, content []byte, seed uint64) {
		data := append(binary.LittleEndian.AppendUint32(bytes.Clone(good[:8]), crc32.ChecksumIEEE(content)), content...)
		if w := new(physics.World); w.UnmarshalBinary(data) == nil {
			exercise(t, w)
			trySpoiled(t, data, seed)
		}
	})
}
