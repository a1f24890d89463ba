package js

import (
	"math"
	"math/big"
	"reflect"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script/internal/census"
)

const (
	slotSize     = 16   // of an array
	propertySize = 64   // of an object
	objectSize   = 400  // with few properties
	patternSize  = 3000 // compiled

	mostArguments = 200_000 // the engine takes quadratic time to pass them
	mostBits      = 1 << 16 // of a BigInt, whose arithmetic is slower than linear
)

var memory = census.Engine{
	Packages: []string{reflect.TypeFor[goja.Runtime]().PkgPath(), reflect.TypeFor[goja.Runtime]().PkgPath() + "/unistring"},
	Shared:   []string{"Program", "objectTemplate"},
	Sizes:    map[string]func(reflect.Value) int{"regexpPattern": func(reflect.Value) int { return patternSize }},
}

func (e *engine) measure(waiting []any) int { return memory.Bytes(e.vm, e.held, waiting) }

// check halts the script unless ok. The interrupt comes before any catch.
func (e *engine) check(ok bool) {
	if !ok {
		e.vm.Interrupt(e.env.Halted())
		panic(e.vm.NewGoError(e.env.Halted()))
	}
}

func (e *engine) spend(steps int) { e.check(e.env.Spend(steps)) }

func (e *engine) allocate(count, each int) { e.check(e.env.Allocate(times(count, each))) }

// fill pays for items that the engine stores one at a time.
func (e *engine) fill(items, each int) {
	e.allocate(items, each)
	e.spend(items / 8)
}

func (e *engine) throw(class, message string) {
	thrown, err := e.vm.New(e.vm.Get(class), e.vm.ToValue(message))
	if err != nil {
		panic(err)
	}
	panic(thrown)
}

// count reads a number as the library would a length, without running any of the script's code.
func count(v goja.Value) int {
	if _, isObject := v.(*goja.Object); isObject || v == nil || goja.IsBigInt(v) {
		return 0
	}
	if x := v.ToFloat(); x > 0 {
		return int(min(x, math.MaxInt32))
	}
	return 0
}

// length is that of a string or of anything like an array, and otherwise 0.
func length(v goja.Value) int {
	switch v := v.(type) {
	case goja.String:
		return v.Length()
	case *goja.Object:
		return count(v.Get("length"))
	}
	return 0
}

// ownLength is that of a string or an array of any type. The length of another object may mean anything, such as metres.
func ownLength(v goja.Value) int {
	if object, isObject := v.(*goja.Object); isObject && object.ClassName() != "Array" && !isTypedArray(object) {
		return 0
	}
	return length(v)
}

func asArray(v goja.Value) (*goja.Object, bool) {
	object, isObject := v.(*goja.Object)
	return object, isObject && object.ClassName() == "Array"
}

// made pays for a value that is new.
func (e *engine) made(v goja.Value) goja.Value {
	if text, isText := v.(goja.String); isText {
		e.allocate(text.Length(), 1)
	} else if _, isArray := asArray(v); isArray {
		e.fill(length(v), slotSize)
	} else if goja.IsBigInt(v) {
		e.bigInt(v.Export().(*big.Int).BitLen())
	}
	return v
}

// sum is made for an operator's result. The engine joins strings lazily, and most are never copied.
func (e *engine) sum(v goja.Value) goja.Value {
	const long = 1 << 20
	if text, isText := v.(goja.String); isText && text.Length() < long {
		e.check(e.env.Spend(text.Length()/2048) && e.env.Litter(text.Length()))
		return v
	}
	return e.made(v)
}

func (e *engine) arguments(list goja.Value) goja.Value {
	if length(list) > mostArguments {
		e.throw("RangeError", "a call has more than 200,000 arguments")
	}
	return list
}

func (e *engine) bigInt(bits int) {
	if bits > mostBits {
		e.throw("RangeError", "a BigInt has more than 65536 bits")
	}
	e.check(e.env.Spend(bits/128) && e.env.Litter(bits/8))
}

// spread pays for going through an iterable. One whose length is unknown is read into an array.
func (e *engine) spread(v goja.Value) goja.Value {
	object, isObject := v.(*goja.Object)
	if ownLength(v) > 0 || !isObject || object.GetSymbol(goja.SymIterator) == nil {
		n := length(v)
		e.fill(n, 2*slotSize)
		e.spend(n / 2)
		return v
	}
	first := len(e.held)
	defer e.release(first)
	e.vm.ForOf(object, func(item goja.Value) bool {
		e.held = append(e.held, item)
		e.check(e.env.Spend(1) && e.env.Litter(objectSize/2))
		return true
	})
	return e.vm.NewArray(e.held[first:]...)
}

func (e *engine) release(first int) {
	clear(e.held[first:])
	e.held = e.held[:first]
}

// keys pays for going through an object's keys.
func (e *engine) keys(v goja.Value) goja.Value {
	var n int
	if object, isObject := v.(*goja.Object); isObject && (object.ClassName() == "Array" || object.GetSymbol(goja.SymToStringTag) == nil) {
		e.order(object)
		n = len(object.Keys())
	} else {
		n = ownLength(v)
	}
	e.allocate(n, propertySize)
	e.spend(n)
	return v
}

// helper returns one of the functions that metered code calls.
func (e *engine) helper(name string) native {
	switch name {
	case stepFunction:
		return func(call goja.FunctionCall) goja.Value {
			bytes, steps := slotSize, stepsPerCheck
			if len(call.Arguments) > 0 {
				bytes += int(call.Arguments[0].ToInteger())
			}
			if len(call.Arguments) > 1 {
				steps = int(call.Arguments[1].ToInteger())
			}
			if !e.env.Spend(steps) || !e.env.Litter(bytes) {
				e.vm.Interrupt(e.env.Halted())
			}
			return goja.Undefined()
		}
	case madeFunction:
		return func(call goja.FunctionCall) goja.Value { return e.sum(call.Arguments[0]) }
	case awaitFunction:
		return func(call goja.FunctionCall) goja.Value { e.spend(stepsOfAPromise); return call.Arguments[0] }
	case spreadFunction:
		return func(call goja.FunctionCall) goja.Value { return e.spread(call.Arguments[0]) }
	case argumentsFunction:
		return func(call goja.FunctionCall) goja.Value { return e.arguments(e.spread(call.Arguments[0])) }
	case descendFunction: // the engine recurses for each, and does not count that
		return func(call goja.FunctionCall) goja.Value {
			e.delegations++
			e.spend(4 * e.delegations)
			return call.Arguments[0]
		}
	case ascendFunction:
		return func(call goja.FunctionCall) goja.Value {
			e.delegations = max(e.delegations-1, 0)
			return call.Arguments[0]
		}
	case keysFunction:
		return func(call goja.FunctionCall) goja.Value { return e.keys(call.Arguments[0]) }
	case storeFunction:
		return func(call goja.FunctionCall) goja.Value { e.store(call.Arguments[0]); return call.Arguments[0] }
	case lengthFunction:
		return func(call goja.FunctionCall) goja.Value {
			if n := call.Arguments[0]; goja.IsNumber(n) {
				e.check(e.env.Litter(min(count(n), mostHoles) * slotSize))
			}
			return call.Arguments[0]
		}
	case deleteFunction:
		return func(call goja.FunctionCall) goja.Value { e.remove(call.Arguments[0]); return call.Arguments[0] }
	case parentFunction:
		return func(call goja.FunctionCall) goja.Value { e.inherit(nil, call.Arguments[0]); return call.Arguments[0] }
	}
	return e.power
}
