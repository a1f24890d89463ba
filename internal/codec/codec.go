package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/cpu"
)

const (
	// MaxDepth is how many pointers, slices and maps may lie inside one another.
	MaxDepth = 4096
	// maxBatchSize stops values whose shared pointers multiply when written as a tree.
	maxBatchSize = 1 << 30
)

// ErrMalformed is wrapped by every error that comes from bad encoded bytes.
var ErrMalformed = errors.New("malformed data")

// A Codec encodes and decodes one type. It is safe for use by any goroutine.
type Codec struct {
	root   *node
	layout *Layout
	floats []floatMap // by the layout's types; nil if it has no floats
}

var codecs sync.Map // reflect.Type to *Codec

// For returns the codec of t, or an error that names the field that cannot be
// written whole.
func For(t reflect.Type) (*Codec, error) {
	if cached, ok := codecs.Load(t); ok {
		return cached.(*Codec), nil
	}
	if cpu.IsBigEndian {
		return nil, errors.New("values can be recorded on little-endian machines only")
	}
	if err := checkType(t, t.String(), map[reflect.Type]bool{}); err != nil {
		return nil, err
	}
	c := compile(t)
	if err := c.layout.Validate(); err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	c.floats = mapFloats(c.layout)
	codecs.Store(t, c)
	return c, nil
}

// Type returns the type that c encodes.
func (c *Codec) Type() reflect.Type { return c.root.typ }

// Layout describes c's encoding. The caller must not change it.
func (c *Codec) Layout() *Layout { return c.layout }

// MinSize is the fewest bytes that one value takes, at least 1. Check an
// untrusted count against it before making room for that many values.
func (c *Codec) MinSize() int { return c.root.minSize }

// Append appends the encoding of the n values at p. It fails only on a cycle,
// a batch past the limits, or an error from a type's own marshal method. It may
// write to dst's spare capacity beyond the result.
func (c *Codec) Append(dst []byte, p unsafe.Pointer, n int) ([]byte, error) {
	return c.append(encoder{}, dst, p, n)
}

// AppendLocated is Append, but a time also names its location, for DecodeLocated to look up.
func (c *Codec) AppendLocated(dst []byte, p unsafe.Pointer, n int) ([]byte, error) {
	return c.append(encoder{located: true}, dst, p, n)
}

func (c *Codec) append(e encoder, dst []byte, p unsafe.Pointer, n int) ([]byte, error) {
	e.limit = len(dst) + maxBatchSize
	out := e.values(dst, c.root, p, n)
	if e.err != nil {
		return dst, fmt.Errorf("%v: %w", c.Type(), e.err)
	}
	return out, nil
}

// Decode overwrites the n values at p from the start of src, and returns the
// rest of src. The values share no memory with src or with what p held before.
func (c *Codec) Decode(p unsafe.Pointer, n int, src []byte) (rest []byte, err error) {
	return c.decode(p, n, src, false)
}

// DecodeLocated is Decode for what AppendLocated wrote. It may read the time zone database.
func (c *Codec) DecodeLocated(p unsafe.Pointer, n int, src []byte) (rest []byte, err error) {
	return c.decode(p, n, src, true)
}

func (c *Codec) decode(p unsafe.Pointer, n int, src []byte, located bool) (rest []byte, err error) {
	d := decoder{cursor: cursor{Cursor: Cursor{Src: src}, located: located}, unclaimed: len(src)}
	if d.claim(uint64(n), c.root.minSize) {
		if c.root.omits {
			reflect.SliceAt(c.Type(), p, n).Clear()
		}
		d.values(c.root, p, n)
	}
	if d.Err != nil {
		return nil, fmt.Errorf("%v: %w", c.Type(), d.Err)
	}
	return d.Src, nil
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Hash returns the XXH64 of the encoding of the n values at p, with every NaN alike.
func (c *Codec) Hash(p unsafe.Pointer, n int) (uint64, error) {
	if data := bytesAt(p, n*c.root.size); c.root.dense && (c.floats == nil || c.floats[0].size > 0 && !c.floats[0].scan(data, n, false)) {
		return xxhash.Sum64(data), nil
	}
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	var err error
	*scratch, err = c.AppendCanonical((*scratch)[:0], p, n)
	return xxhash.Sum64(*scratch), err
}

// Typed is the type-safe face of a Codec.
type Typed[T any] struct{ Codec *Codec }

// Of returns the codec of T.
func Of[T any]() (Typed[T], error) {
	c, err := For(reflect.TypeFor[T]())
	return Typed[T]{c}, err
}

// Append appends the encoding of values to dst.
func (t Typed[T]) Append(dst []byte, values []T) ([]byte, error) {
	return t.Codec.Append(dst, unsafe.Pointer(unsafe.SliceData(values)), len(values))
}

// Decode appends to dst the n values that make up the whole of src. Both n and
// src may be untrusted.
func (t Typed[T]) Decode(dst []T, n int, src []byte) ([]T, error) {
	if n < 0 || n > len(src)/t.Codec.MinSize() {
		return dst, fmt.Errorf("%v: %w: %d values cannot fit in %d bytes", t.Codec.Type(), ErrMalformed, n, len(src))
	}
	out := slices.Grow(dst, n)[:len(dst)+n]
	rest, err := t.Codec.Decode(unsafe.Pointer(unsafe.SliceData(out[len(dst):])), n, src)
	if err != nil {
		return dst, err
	}
	if len(rest) > 0 {
		return dst, fmt.Errorf("%v: %w: %d bytes follow the last value", t.Codec.Type(), ErrMalformed, len(rest))
	}
	return out, nil
}

// Hash returns the XXH64 of the encoding of values.
func (t Typed[T]) Hash(values []T) (uint64, error) {
	return t.Codec.Hash(unsafe.Pointer(unsafe.SliceData(values)), len(values))
}

func bytesAt(p unsafe.Pointer, n int) []byte { return unsafe.Slice((*byte)(p), n) }

// sliceHeader is any slice, whatever its element type.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}
