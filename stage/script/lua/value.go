package lua

import (
	"hash/maphash"
	"math"
	"strconv"
	"unsafe"
)

type kind uint8

const (
	nilKind kind = iota
	booleanKind
	numberKind
	stringKind
	tableKind
	functionKind
	cellKind // only in a register
)

func (k kind) String() string {
	return [...]string{"nil", "boolean", "number", "string", "table", "function", "cell"}[k]
}

// value is two words, so that neither a number nor a string is allocated to become one.
//
// A number's ptr is &numberMark, and its bits are the float's. Any other value has its
// kind in the top byte of bits. Below that a string has 24 bits of hash, which are 0 until it
// has been a key, and 32 of length. Only nil and false have no ptr.
type value struct {
	ptr  unsafe.Pointer
	bits uint64
}

const (
	kindShift = 56
	hashShift = 32
	hashMask  = 1<<kindShift - 1<<hashShift

	valueSize = 16
)

var numberMark, otherMark byte

func number(x float64) value { return value{unsafe.Pointer(&numberMark), math.Float64bits(x)} }
func integer(n int) value    { return number(float64(n)) }

func boolean(b bool) value {
	if b {
		return value{unsafe.Pointer(&otherMark), uint64(booleanKind) << kindShift}
	}
	return value{nil, uint64(booleanKind) << kindShift}
}

func text(s string) value {
	if s == "" {
		return value{unsafe.Pointer(&otherMark), uint64(stringKind) << kindShift}
	}
	return value{unsafe.Pointer(unsafe.StringData(s)), uint64(stringKind)<<kindShift | uint64(len(s))}
}

// The seed shows nowhere, since tables keep their keys in the order of arrival.
var seed = maphash.MakeSeed()

// key returns a string with its hash.
func key(s string) value {
	v := text(s)
	v.bits |= maphash.String(seed, s)&hashMask | 1<<hashShift
	return v
}

// cell is a variable that functions share.
type cell struct {
	value
	seen uint32 // the last census that counted it
}

// function is a closure, or else one of the library's, which all scripts share.
type function struct {
	definition *definition
	upvalues   []*cell
	seen       uint32

	name    string
	builtin func(*machine, arguments) // pushes its results
	state   []value                   // of an iterator, for the census
}

func (t *table) value() value    { return value{unsafe.Pointer(t), uint64(tableKind) << kindShift} }
func (f *function) value() value { return value{unsafe.Pointer(f), uint64(functionKind) << kindShift} }
func (c *cell) boxed() value     { return value{unsafe.Pointer(c), uint64(cellKind) << kindShift} }

func (v value) isNumber() bool { return v.ptr == unsafe.Pointer(&numberMark) }
func (v value) isNil() bool    { return v.ptr == nil && v.bits == 0 }
func (v value) isTrue() bool   { return v.ptr != nil }
func (v value) is(k kind) bool { return v.bits>>kindShift == uint64(k) && !v.isNumber() }

func (v value) kind() kind {
	if v.isNumber() {
		return numberKind
	}
	return kind(v.bits >> kindShift)
}

// These take the kind on trust.

func (v value) number() float64     { return math.Float64frombits(v.bits) }
func (v value) text() string        { return unsafe.String((*byte)(v.ptr), uint32(v.bits)) }
func (v value) table() *table       { return (*table)(v.ptr) }
func (v value) function() *function { return (*function)(v.ptr) }
func (v value) cell() *cell         { return (*cell)(v.ptr) }

// toText converts a string or a number.
func (v value) toText() (string, bool) {
	if v.isNumber() {
		return formatNumber(v.number()), true
	}
	if v.is(stringKind) {
		return v.text(), true
	}
	return "", false
}

// formatNumber is C's %.14g, except that a NaN shows no sign, which depends on the CPU.
func formatNumber(x float64) string {
	switch {
	case x != x:
		return "nan"
	case math.IsInf(x, 1):
		return "inf"
	case math.IsInf(x, -1):
		return "-inf"
	case x != 0 && math.Abs(x) < 1e14 && x == math.Trunc(x):
		return strconv.FormatInt(int64(x), 10)
	}
	return strconv.FormatFloat(x, 'g', 14, 64)
}

// truncate gives on every CPU what a C cast gives on amd64.
func truncate(x float64) int64 {
	if math.Abs(x) < 1<<63 {
		return int64(x)
	}
	return math.MinInt64
}
