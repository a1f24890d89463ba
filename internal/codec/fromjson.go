package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
)

// AppendFromJSON appends the encoding of one JSON value in the form that
// AppendJSON writes. A missing field or a null is zero. An unknown field, a
// number out of range or a value of the wrong shape is an error that names it.
// The text may be untrusted; the layout must be the program's own.
func (l *Layout) AppendFromJSON(dst, text []byte) ([]byte, error) {
	parser := json.NewDecoder(bytes.NewReader(text))
	parser.UseNumber()
	var value any
	if err := parser.Decode(&value); err != nil {
		return dst, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if _, err := parser.Token(); !errors.Is(err, io.EOF) {
		return dst, fmt.Errorf("%w: text follows the JSON value", ErrMalformed)
	}
	r := jsonReader{layout: l, out: dst, limit: len(dst) + int(min(16<<20+64*int64(len(text)), maxJSONSize))}
	if err := r.value(0, value); err != nil {
		return dst, fmt.Errorf("%w: %s%s: %w", ErrMalformed, l.Types[0].Name, r.path, err)
	}
	return r.out, nil
}

type jsonReader struct {
	layout *Layout
	out    []byte
	limit  int    // a short null can stand for a large zero
	path   string // to the error, built as it returns
}

// as returns value as a T, null being the zero T.
func as[T any](value any, want string) (T, error) {
	typed, ok := value.(T)
	if !ok && value != nil {
		return typed, fmt.Errorf("want %s", want)
	}
	return typed, nil
}

func (r *jsonReader) child(index int, value any, step string) error {
	err := r.value(index, value)
	if err != nil && len(r.path) < maxPathLength {
		r.path = step + r.path
	}
	return err
}

func (r *jsonReader) value(index int, value any) error {
	if len(r.out) > r.limit {
		return errors.New("the value is too large")
	}
	switch t := &r.layout.Types[index]; t.Kind {
	case Bool:
		set, err := as[bool](value, "true or false")
		r.out = append(r.out, 0)
		if set {
			r.out[len(r.out)-1] = 1
		}
		return err
	case String, Text:
		text, err := as[string](value, "a string")
		r.out = appendString(r.out, text)
		return err
	case Binary:
		return r.base64(value, 0)
	case Time:
		return r.time(value)
	case Struct:
		return r.fields(t, value)
	case Array:
		return r.array(t, value)
	case Pointer, Slice, Map:
		return r.reference(t, value)
	default:
		return r.number(t.Kind, value)
	}
}

func (r *jsonReader) base64(value any, lengthBias uint64) error {
	text, err := as[string](value, "a base64 string")
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	r.out = append(binary.AppendUvarint(r.out, uint64(len(data))+lengthBias), data...)
	return err
}

func (r *jsonReader) time(value any) error {
	var t time.Time
	text, err := as[string](value, "an RFC 3339 time")
	if err == nil && value != nil {
		t, err = time.ParseInLocation(time.RFC3339Nano, text, time.UTC)
	}
	r.out = appendTime(r.out, t, false)
	return err
}

func (r *jsonReader) fields(t *Type, value any) error {
	object, err := as[map[string]any](value, "an object")
	if err != nil {
		return err
	}
	if len(t.Fields) == 0 {
		r.out = append(r.out, 0)
	}
	for _, field := range t.Fields {
		if err := r.child(field.Type, object[field.Name], "."+field.Name); err != nil {
			return err
		}
		delete(object, field.Name)
	}
	if len(object) > 0 {
		return fmt.Errorf("there is no field %.40q", slices.Min(slices.Collect(maps.Keys(object))))
	}
	return nil
}

func (r *jsonReader) array(t *Type, value any) error {
	items, ok := value.([]any)
	if value == nil {
		items = make([]any, t.Len)
	} else if !ok || len(items) != t.Len {
		return fmt.Errorf("want a list of %d", t.Len)
	}
	if t.Len == 0 {
		r.out = append(r.out, 0)
	}
	return r.items(t.Elem, items)
}

func (r *jsonReader) items(elem int, items []any) error {
	for _, item := range items {
		if err := r.child(elem, item, "[]"); err != nil {
			return err
		}
	}
	return nil
}

func (r *jsonReader) reference(t *Type, value any) error {
	switch {
	case value == nil:
		r.out = append(r.out, 0)
		return nil
	case t.Kind == Pointer:
		r.out = append(r.out, 1)
		return r.value(t.Elem, value)
	case r.layout.isBytes(t):
		return r.base64(value, 1)
	case t.Kind == Map:
		return r.entries(t, value)
	}
	items, err := as[[]any](value, "a list")
	if err != nil {
		return err
	}
	r.out = binary.AppendUvarint(r.out, uint64(len(items))+1)
	return r.items(t.Elem, items)
}

// pairs returns a map's entries, each as a list of key and value.
func (r *jsonReader) pairs(t *Type, value any) ([]any, error) {
	if !r.layout.keysAreNames(t) {
		return as[[]any](value, "a list of [key, value]")
	}
	object, err := as[map[string]any](value, "an object")
	pairs := make([]any, 0, len(object))
	for name, elem := range object {
		var key any = name
		if r.layout.Types[t.Key].Kind.isInteger() {
			key = json.Number(name)
		}
		pairs = append(pairs, []any{key, elem})
	}
	return pairs, err
}

func (r *jsonReader) entries(t *Type, value any) error {
	pairs, err := r.pairs(t, value)
	if err != nil {
		return err
	}
	r.out = binary.AppendUvarint(r.out, uint64(len(pairs))+1)
	start := len(r.out)
	spans := make([]span, len(pairs))
	for i, item := range pairs {
		pair, _ := item.([]any)
		if len(pair) != 2 {
			return errors.New("want a list of [key, value]")
		}
		spans[i].from = len(r.out) - start
		if err := r.child(t.Key, pair[0], "[key]"); err != nil {
			return err
		}
		if err := r.child(t.Elem, pair[1], "[]"); err != nil {
			return err
		}
		spans[i].to = len(r.out) - start
	}
	if len(spans) > 1 {
		r.out = appendSorted(r.out[:start], bytes.Clone(r.out[start:]), spans)
	}
	return nil
}

func (r *jsonReader) number(kind Kind, value any) error {
	width := kind.width()
	if kind.isInteger() || kind.isFloat() {
		bits, err := parseNumber(kind, value)
		r.out = binary.LittleEndian.AppendUint64(r.out, bits)[:len(r.out)+width]
		return err
	}
	parts, _ := value.([]any)
	if value == nil {
		parts = []any{nil, nil}
	} else if len(parts) != 2 {
		return errors.New("want [real, imaginary]")
	}
	half := Kind(fmt.Sprint("float", 4*width))
	return errors.Join(r.number(half, parts[0]), r.number(half, parts[1]))
}

// parseNumber returns the bits of an integer or a float.
func parseNumber(kind Kind, value any) (bits uint64, err error) {
	if value == nil {
		return 0, nil
	}
	text, _ := value.(json.Number)
	if name, _ := value.(string); name == "NaN" || name == "+Inf" || name == "-Inf" {
		text = json.Number(name)
	}
	switch size := 8 * kind.width(); {
	case kind.isSigned():
		var signed int64
		signed, err = strconv.ParseInt(string(text), 10, size)
		bits = uint64(signed)
	case kind.isInteger():
		bits, err = strconv.ParseUint(string(text), 10, size)
	default:
		var float float64
		float, err = strconv.ParseFloat(string(text), size)
		if bits = math.Float64bits(float); size == 32 {
			bits = uint64(math.Float32bits(float32(float)))
		}
	}
	if err != nil {
		return 0, fmt.Errorf("want a number that fits %s", kind)
	}
	return bits, nil
}
