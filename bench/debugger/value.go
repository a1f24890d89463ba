package debugger

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"reflect"
	"strconv"
	"unsafe"
)

type kind uint8

const (
	absent kind = iota // a path that leads nowhere
	null
	boolean
	signed
	unsigned
	float
	text
	omitted // its text says why
	list
	record // a struct or a map
)

// A Value is a copy of some state or of an event. It never changes. A nil Value is one that does not exist.
type Value struct {
	name  string // in its parent, if that is a record
	text  string
	typ   reflect.Type // of a number, of a flat record, or of a flat list's elements
	bits  uint64       // a scalar, or else a hash of the text or of the parts
	parts []Value
	flat  unsafe.Pointer // in place of parts, and
	count int            // their number
	kind  kind
}

// Float returns a number, or 0 or 1 for a boolean. It reports false for anything else.
func (v *Value) Float() (float64, bool) {
	switch v.kindOf() {
	case boolean, unsigned:
		return float64(v.bits), true
	case signed:
		return float64(int64(v.bits)), true
	case float:
		return math.Float64frombits(v.bits), true
	}
	return 0, false
}

func (v *Value) kindOf() kind {
	if v == nil {
		return absent
	}
	return v.kind
}

// same compares by hash, so it takes no longer for a large value.
func same(a, b *Value) bool {
	return a.kindOf() == b.kindOf() && (a == nil || a.bits == b.bits)
}

// Len returns the number of its fields, elements or keys.
func (v *Value) Len() int {
	if v == nil {
		return 0
	}
	return max(len(v.parts), v.count)
}

func (v *Value) at(i int) *Value {
	if v.flat != nil {
		return v.flatPart(i)
	}
	return &v.parts[i]
}

func (v *Value) nameOf(i int) string {
	if v.kind == list {
		return strconv.Itoa(i)
	} else if v.flat != nil {
		return shapeOf(v.typ).fields[i].Name
	}
	return v.parts[i].name
}

// Part returns a field, an element or the value of a key, or nil.
func (v *Value) Part(name string) *Value {
	if v.kindOf() == list {
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < v.Len() {
			return v.at(i)
		}
		return nil
	}
	for i := range v.Len() {
		if v.nameOf(i) == name {
			return v.at(i)
		}
	}
	return nil
}

// A pair is the same part of two values. Either may lack it.
type pair struct {
	name string
	a, b *Value
}

// pairs matches the parts of b with those of a, and then adds those that only a has.
func pairs(a, b *Value) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		aligned := 0
		for aligned < min(a.Len(), b.Len()) && a.kind == b.kind && (a.kind == list || a.nameOf(aligned) == b.nameOf(aligned)) {
			aligned++
		}
		rest := map[string]*Value{}
		for i := aligned; i < a.Len(); i++ {
			rest[a.nameOf(i)] = a.at(i)
		}
		for i := range b.Len() {
			p := pair{name: b.nameOf(i), b: b.at(i)}
			if i < aligned {
				p.a = a.at(i)
			} else {
				p.a = rest[p.name]
				delete(rest, p.name)
			}
			if !yield(p) {
				return
			}
		}
		for i := aligned; i < a.Len(); i++ {
			if name := a.nameOf(i); rest[name] != nil && !yield(pair{name: name, a: a.at(i)}) {
				return
			}
		}
	}
}

// scalar returns a value without parts as JSON has it, but for its quotes.
func (v *Value) scalar() string {
	switch v.kindOf() {
	case absent:
		return "(none)"
	case null:
		return "null"
	case boolean:
		return strconv.FormatBool(v.bits != 0)
	case signed:
		return strconv.FormatInt(int64(v.bits), 10)
	case unsigned:
		return strconv.FormatUint(v.bits, 10)
	case float:
		x := math.Float64frombits(v.bits)
		if size := math.Abs(x); size >= 1e-6 && size < 1e21 {
			return strconv.FormatFloat(x, 'f', -1, v.typ.Bits())
		}
		return strconv.FormatFloat(x, 'g', -1, v.typ.Bits())
	}
	return v.text
}

func (v *Value) isNamedNumber() bool {
	k := v.kindOf()
	return (k == signed || k == unsigned) && v.typ.Implements(reflect.TypeFor[fmt.Stringer]())
}

// label is scalar, or what the String method of an integer's type makes of it.
func (v *Value) label() string {
	if !v.isNamedNumber() {
		return v.scalar()
	}
	return fmt.Sprint(reflect.ValueOf(v.bits).Convert(v.typ).Interface())
}

// String returns the value in short, for a person to read.
func (v *Value) String() string { return v.short(100) }

// short starts no more parts once it has filled the room.
func (v *Value) short(room int) string {
	out := []rune(string(v.appendShort(nil, room)))
	if len(out) > 2*room {
		out = append(out[:2*room], '…')
	}
	return string(out)
}

func (v *Value) appendShort(out []byte, room int) []byte {
	switch k := v.kindOf(); {
	case k == text:
		return strconv.AppendQuote(out, v.text[:min(len(v.text), 8*room)])
	case k < list:
		return append(out, v.label()...)
	}
	brackets := map[kind]string{list: "[]", record: "{}"}[v.kind]
	out = append(out, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			out = append(out, ", "...)
		}
		if len(out) > room {
			out = append(out, "…"...)
			break
		}
		if v.kind == record {
			out = append(append(out, v.nameOf(i)...), ": "...)
		}
		out = v.at(i).appendShort(out, room)
	}
	return append(out, brackets[1])
}

// MarshalJSON returns the whole value. Floats that are not finite are strings.
func (v *Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

func (v *Value) appendJSON(out []byte) []byte {
	x, _ := v.Float()
	switch k := v.kindOf(); {
	case k == absent:
		return append(out, "null"...)
	case k == text || k == omitted || math.IsNaN(x) || math.IsInf(x, 0):
		return appendQuoted(out, v.scalar())
	case k < list:
		return append(out, v.scalar()...)
	}
	brackets := map[kind]string{list: "[]", record: "{}"}[v.kind]
	out = append(out, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == record {
			out = append(appendQuoted(out, v.nameOf(i)), ':')
		}
		out = v.at(i).appendJSON(out)
	}
	return append(out, brackets[1])
}

func appendQuoted(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(out, quoted...)
}

// A Difference is a place in which two states differ. A side that lacks it is nil.
type Difference struct {
	Path   string `json:"path"`
	First  *Value `json:"first"`
	Second *Value `json:"second"`
}

// differences yields the innermost parts that differ, in order.
func differences(path string, a, b *Value, yield func(Difference) bool) bool {
	if same(a, b) {
		return true
	}
	if a.kindOf() != b.kindOf() || a.kind < list {
		return yield(Difference{path, a, b})
	}
	for p := range pairs(a, b) {
		if !same(p.a, p.b) && !differences(extend(path, p.name), p.a, p.b, yield) {
			return false
		}
	}
	return true
}

// firstDifferences returns at most limit of them, and whether there are more.
func firstDifferences(path string, a, b *Value, limit int) (found []Difference, more bool) {
	found = []Difference{}
	differences(path, a, b, func(d Difference) bool {
		if more = len(found) == limit; !more {
			found = append(found, d)
		}
		return !more
	})
	return found, more
}
