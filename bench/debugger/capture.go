package debugger

// Every reflect.Value here is addressable and has no mark of being unexported, so its methods can be called.

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"github.com/framerail/framerail/internal/state"
)

const (
	maxDepth   = 256
	maxRepeats = 4 // how often one copy shows what several pointers lead to
)

type (
	inspectable interface{ Inspect() any }
	// A search reads one path after each step, which should not cost a whole Inspect.
	partlyInspectable interface{ InspectPart(name string) any }
)

// A shape is what is worth working out once about a type.
type shape struct {
	inspects, savesItself, isText bool
	fields                        []field
	flat                          *flatLayout
}

type field struct {
	reflect.StructField
	shared bool
}

var shapes sync.Map // reflect.Type to *shape

func shapeOf(t reflect.Type) *shape {
	if known, ok := shapes.Load(t); ok {
		return known.(*shape)
	}
	pointer := reflect.PointerTo(t)
	s := &shape{inspects: pointer.Implements(reflect.TypeFor[inspectable]()), savesItself: state.TypeOf(t).SavesItself()}
	if t.Kind() == reflect.Struct {
		s.isText = pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
		for f := range t.Fields() {
			if saved, shared := state.Treatment(f); saved {
				s.fields = append(s.fields, field{f, shared})
			}
		}
	}
	s.flat = flatLayoutOf(t, s)
	shapes.Store(t, s)
	return s
}

func addressable(v reflect.Value) reflect.Value {
	if !v.IsValid() || v.CanAddr() {
		return v
	}
	held := reflect.New(v.Type()).Elem()
	held.Set(v)
	return held
}

func (f *field) of(v reflect.Value) reflect.Value {
	if f.IsExported() {
		return v.Field(f.Index[0])
	}
	return reflect.NewAt(f.Type, unsafe.Add(v.Addr().UnsafePointer(), f.Offset)).Elem()
}

// behind returns what stands behind a pointer, an interface, or a type that has a readable form.
// That is invalid for nil. It reports false for any other value.
func behind(v reflect.Value) (reflect.Value, bool) {
	switch {
	case v.Kind() == reflect.Interface && !v.IsNil() && v.Type() == reflect.TypeFor[error]():
		return addressable(reflect.ValueOf(fmt.Sprint(v.Interface()))), true
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return addressable(v.Elem()), true
	case !v.IsValid() || v.Type().PkgPath() == "":
		return v, false
	}
	switch s := shapeOf(v.Type()); {
	case s.inspects:
		return addressable(reflect.ValueOf(v.Addr().Interface().(inspectable).Inspect())), true
	case s.isText:
		text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		if err != nil {
			text = []byte(err.Error())
		}
		return addressable(reflect.ValueOf(string(text))), true
	case s.savesItself:
		return addressable(reflect.ValueOf(written(v))), true
	}
	return v, false
}

// written returns what a type that saves itself puts in a checkpoint, since its fields may be anything.
func written(v reflect.Value) (plain any) {
	doc, err := state.Show(state.RootOf("", v.Addr().Interface()))
	var data []byte
	if err == nil {
		data, err = doc.AppendJSON(nil, 0)
	}
	if err == nil {
		in := json.NewDecoder(bytes.NewReader(data))
		in.UseNumber()
		err = in.Decode(&plain)
	}
	if err != nil {
		return "(" + err.Error() + ")"
	}
	return plain
}

// A copier makes Values.
type copier struct {
	followed map[target]int // how often; more than maxRepeats while it is being copied
	depth    int
	frozen   bool // what it reads is a copy already
}

type target struct {
	at  unsafe.Pointer
	typ reflect.Type
}

var seed = maphash.MakeSeed()

// capture returns nil for an invalid value.
func capture(v reflect.Value) *Value {
	if !v.IsValid() {
		return nil
	}
	into := new(Value)
	new(copier).copy(into, v)
	return into
}

func (v *Value) setText(k kind, text string) {
	v.kind, v.text, v.bits = k, text, maphash.String(seed, text)
}

func (c *copier) copy(into *Value, v reflect.Value) {
	if c.depth == maxDepth {
		into.setText(omitted, "(too deep to show)")
		return
	}
	c.depth++
	defer func() { c.depth-- }()
	if k := v.Kind(); (k == reflect.Pointer || k == reflect.Map) && !v.IsNil() && v.Type().Elem().Size() > 0 {
		to := target{v.UnsafePointer(), v.Type()}
		times := c.followed[to]
		if times >= maxRepeats {
			into.setText(omitted, "(shown above)")
			return
		} else if c.followed == nil {
			c.followed = map[target]int{}
		}
		c.followed[to] = maxRepeats
		defer func() { c.followed[to] = times + 1 }()
	}
	if inner, ok := behind(v); ok {
		c.copy(into, inner)
	} else if !c.copyScalar(into, v) && !c.copyFlat(into, v) {
		c.copyParts(into, v)
	}
}

func (c *copier) copyScalar(into *Value, v reflect.Value) bool {
	switch k := v.Kind(); {
	case k == reflect.Invalid || k == reflect.Func && v.IsNil():
		into.kind = null
	case k == reflect.Bool:
		if into.kind = boolean; v.Bool() {
			into.bits = 1
		}
	case v.CanInt():
		into.kind, into.typ, into.bits = signed, v.Type(), uint64(v.Int())
	case v.CanUint():
		into.kind, into.typ, into.bits = unsigned, v.Type(), v.Uint()
	case v.CanFloat():
		into.kind, into.typ, into.bits = float, v.Type(), math.Float64bits(v.Float())
	case v.CanComplex():
		into.setText(text, fmt.Sprint(v.Complex()))
	case v.Type() == reflect.TypeFor[json.Number]():
		if whole, err := strconv.ParseInt(v.String(), 10, 64); err == nil {
			return c.copyScalar(into, reflect.ValueOf(whole))
		} else if whole, err := strconv.ParseUint(v.String(), 10, 64); err == nil {
			return c.copyScalar(into, reflect.ValueOf(whole))
		} else if x, err := strconv.ParseFloat(v.String(), 64); err == nil {
			return c.copyScalar(into, reflect.ValueOf(x))
		}
		fallthrough
	case k == reflect.String:
		into.setText(text, v.String())
	case k == reflect.Func || k == reflect.Chan || k == reflect.UnsafePointer:
		into.setText(omitted, "("+k.String()+")")
	default:
		return false
	}
	return true
}

func (c *copier) copyParts(into *Value, v reflect.Value) {
	switch into.kind = record; v.Kind() {
	case reflect.Struct:
		fields := shapeOf(v.Type()).fields
		into.parts = make([]Value, len(fields))
		for i := range fields {
			f := &fields[i]
			if into.parts[i].name = f.Name; f.shared && !f.of(v).IsZero() {
				into.parts[i].setText(omitted, "(shared "+f.Type.String()+")")
			} else {
				c.copy(&into.parts[i], f.of(v))
			}
		}
	case reflect.Map:
		type entry struct {
			name  string
			value reflect.Value
		}
		entries := make([]entry, 0, v.Len())
		for key, value := range v.Seq2() {
			entries = append(entries, entry{keyName(key), value})
		}
		// In order, so that the same pointer is the one that is left out.
		slices.SortFunc(entries, func(a, b entry) int { return compareKeys(a.name, b.name) })
		into.parts = make([]Value, len(entries))
		for i, e := range entries {
			into.parts[i].name = e.name
			c.copy(&into.parts[i], addressable(e.value))
		}
	default:
		into.kind, into.parts = list, make([]Value, v.Len())
		for i := range into.parts {
			c.copy(&into.parts[i], v.Index(i))
		}
	}
	into.hashParts()
}

func (v *Value) hashParts() {
	for i := range v.parts {
		part := &v.parts[i]
		if v.bits = mix(mix(v.bits, uint64(part.kind)), part.bits); part.name != "" {
			v.bits = mix(v.bits, maphash.String(seed, part.name))
		}
	}
}

// mix adds a word to a hash, by the finalizer of SplitMix64.
func mix(hash, word uint64) uint64 {
	x := (hash + 0x9e3779b97f4a7c15) ^ word
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func keyName(key reflect.Value) string {
	switch {
	case key.Kind() == reflect.String:
		return key.String()
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return string(capture(addressable(key)).appendJSON(nil))
}

// compareKeys puts names first and in order, and then numbers and IDs such as #7 by size.
func compareKeys(a, b string) int {
	rank := func(key string) int {
		if key != "" && (key[0] == '#' || key[0] >= '0' && key[0] <= '9') {
			return len(key)
		}
		return 0
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b))
}

// partOf is Value.Part for the program's own memory. It returns an invalid value if there is no such part.
func partOf(v reflect.Value, name string) reflect.Value {
	for depth, indirect := 0, true; indirect && depth < maxDepth; depth++ {
		if v.Kind() == reflect.Struct {
			if large, ok := v.Addr().Interface().(partlyInspectable); ok {
				return addressable(reflect.ValueOf(large.InspectPart(name)))
			}
		}
		v, indirect = behind(v)
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, f := range shapeOf(v.Type()).fields {
			if f.Name == name {
				return f.of(v)
			}
		}
	case reflect.Slice, reflect.Array:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < v.Len() {
			return v.Index(i)
		}
	case reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		if key.Kind() == reflect.String {
			key.SetString(name)
		} else if i, err := strconv.ParseInt(name, 10, 64); key.CanInt() && err == nil && !key.OverflowInt(i) {
			key.SetInt(i)
		} else if u, err := strconv.ParseUint(name, 10, 64); key.CanUint() && err == nil && !key.OverflowUint(u) {
			key.SetUint(u)
		} else {
			keys := v.MapKeys()
			i := slices.IndexFunc(keys, func(key reflect.Value) bool { return keyName(key) == name })
			if i < 0 {
				break
			}
			key = keys[i]
		}
		return addressable(v.MapIndex(key))
	}
	return reflect.Value{}
}
