package js

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

// times multiplies without overflowing.
func times(a, b int) int { return int(min(float64(a)*float64(b), math.MaxInt32)) }

func all(costs ...cost) cost {
	return func(e *engine, call *goja.FunctionCall) {
		for _, pay := range costs {
			pay(e, call)
		}
	}
}

func flatFee(steps int) cost { return func(e *engine, _ *goja.FunctionCall) { e.spend(steps) } }

func (e *engine) scan(v goja.Value, items, perStep int) {
	if _, isSparse := sparseItems(v); isSparse {
		e.spend(items / 4) // the engine searches for each index
	}
	e.spend(items / perStep)
}

func scanThis(perStep int) cost {
	return func(e *engine, call *goja.FunctionCall) { e.scan(call.This, length(call.This), perStep) }
}

// span is how many items lie between the indexes that are arguments at and at+1.
func span(call *goja.FunctionCall, at int) int {
	n := length(call.This)
	if _, isSparse := sparseItems(call.This); isSparse || n == math.MaxInt32 { // a store shifts the rest; it may be longer still
		return n
	}
	index := func(v goja.Value, otherwise int) int {
		if !goja.IsNumber(v) {
			return otherwise
		}
		if i := v.ToInteger(); i < 0 {
			return int(max(int64(n)+i, 0))
		}
		return min(count(v), n)
	}
	return max(index(call.Argument(at+1), n)-index(call.Argument(at), 0), 0)
}

func scanSpan(at, perStep int) cost {
	return func(e *engine, call *goja.FunctionCall) { e.scan(call.This, span(call, at), perStep) }
}

// moveThis is for a function that moves the items of an array. In a sparse one, each move shifts all the others.
func moveThis(perStep int) cost {
	return all(scanThis(perStep), func(e *engine, call *goja.FunctionCall) {
		if items, isSparse := sparseItems(call.This); isSparse {
			e.spend(times(items.Len(), items.Len()/shiftsPerStep))
		}
	})
}

func scanArgument(perStep int) cost {
	return func(e *engine, call *goja.FunctionCall) { e.spend(length(call.Argument(0)) / perStep) }
}

func allocateArgument(e *engine, call *goja.FunctionCall) { allocateElements(1)(e, call) }

// allocateElements is for a function whose first argument is a length, or has one.
func allocateElements(size int) cost {
	return func(e *engine, call *goja.FunctionCall) {
		e.allocate(max(count(call.Argument(0)), length(call.Argument(0))), size)
	}
}

// entries is the size of a Map or a Set.
func entries(v goja.Value) int {
	if object, isObject := v.(*goja.Object); isObject {
		return count(object.Get("size"))
	}
	return 0
}

func scanEntries(perStep int) cost {
	return func(e *engine, call *goja.FunctionCall) {
		e.spend((entries(call.This) + entries(call.Argument(0))) / perStep)
	}
}

// spreadArgument is for a function that goes through an iterable, and takes so many more steps for each item.
func spreadArgument(steps int) cost {
	return func(e *engine, call *goja.FunctionCall) {
		if len(call.Arguments) > 0 {
			call.Arguments = append([]goja.Value{e.spread(call.Arguments[0])}, call.Arguments[1:]...)
			e.spend(times(length(call.Arguments[0]), steps))
		}
	}
}

func keysOfArguments(weight int) cost {
	return func(e *engine, call *goja.FunctionCall) {
		for _, arg := range call.Arguments {
			for range weight {
				e.keys(arg)
			}
		}
	}
}

func totalLength(call *goja.FunctionCall) int {
	total := length(call.This)
	for _, arg := range call.Arguments {
		total += ownLength(arg)
	}
	return total
}

func (e *engine) beforeSearch(call *goja.FunctionCall) {
	scanThis(16)(e, call)
	if sought, isText := call.Argument(0).(goja.String); isText {
		e.spend(times(length(call.This), sought.Length()/4096))
	}
}

func (e *engine) beforeBuilding(call *goja.FunctionCall) {
	items := length(call.This)
	for _, arg := range call.Arguments {
		if _, isArray := asArray(arg); isArray {
			items += length(arg)
		}
	}
	e.fill(items, slotSize)
}

// applying is for a function whose argument at is a list of arguments.
func applying(at int) cost {
	return func(e *engine, call *goja.FunctionCall) { e.fill(length(e.arguments(call.Argument(at))), slotSize) }
}

func (e *engine) beforeSort(call *goja.FunctionCall) {
	n := length(call.This)
	e.fill(n, slotSize)
	if goja.IsUndefined(call.Argument(0)) { // a function of the script's pays for itself
		e.spend(n * bits.Len(uint(n)) / 2)
	}
}

// beforeFlat goes through the arrays as flat will, which does so by recursion.
func (e *engine) beforeFlat(call *goja.FunctionCall) {
	deepest := 1
	if depth := call.Argument(0); !goja.IsUndefined(depth) {
		deepest = count(depth.ToNumber())
	}
	var walk func(array *goja.Object, depth int) int
	walk = func(array *goja.Object, depth int) (items int) {
		if depth == script.MaxCallDepth {
			panic(e.vm.NewGoError(script.ErrTooDeep))
		}
		items = length(array)
		if e.spend(1 + items/8); depth == deepest {
			return items
		}
		e.spend(items / 4)
		for i := range items {
			if inner, isArray := asArray(array.Get(strconv.Itoa(i))); isArray {
				items += walk(inner, depth+1)
			}
		}
		return items
	}
	e.allocate(walk(call.This.ToObject(e.vm), 0), slotSize)
}

func (e *engine) beforeBind(call *goja.FunctionCall) {
	if f, isObject := call.This.(*goja.Object); isObject && length(f.Get("name")) > script.MaxCallDepth*len("bound ") {
		e.throw("RangeError", "bound functions are nested too deeply")
	}
}

var kept = goja.NewSymbol("kept")

// keepArguments shows the census the arguments that a result holds in a Go closure, which it cannot see into.
func keepArguments(e *engine, call goja.FunctionCall, result goja.Value) goja.Value {
	if object, isObject := result.(*goja.Object); isObject {
		values := make([]any, len(call.Arguments))
		for i, arg := range call.Arguments {
			values[i] = arg
		}
		_ = object.DefineDataPropertySymbol(kept, e.vm.NewArray(values...), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE) // it is new
		e.check(e.env.Litter(2 * objectSize))
	}
	return result
}

// detach copies the pieces that a function has cut from a string, if they would keep much more than themselves alive.
func detach(e *engine, call goja.FunctionCall, result goja.Value) goja.Value {
	return e.detached(result, length(call.This))
}

func (e *engine) detached(v goja.Value, whole int) goja.Value {
	const shortText = 256
	if whole < shortText {
		return v
	}
	if piece, isText := v.(goja.String); isText && piece.Length() < whole/2 {
		var copied goja.StringBuilder
		copied.WriteString(piece)
		return copied.String()
	}
	if pieces, isArray := asArray(v); isArray {
		for i := range length(pieces) {
			key := strconv.Itoa(i)
			if piece, isText := pieces.Get(key).(goja.String); isText {
				_ = pieces.Set(key, e.detached(piece, whole)) // it is new
			}
		}
	}
	return v
}

// counted returns an iterator that pays for each item of another.
func (e *engine) counted(v goja.Value) goja.Value {
	source, isObject := v.(*goja.Object)
	if !isObject {
		return v
	}
	e.fill(8, objectSize)
	e.spend(stepsOfAPromise / 2)
	iterator := e.vm.NewObject()
	_ = iterator.SetSymbol(kept, source) // a new object cannot refuse
	for _, name := range []string{"next", "return"} {
		if f, isFunction := goja.AssertFunction(source.Get(name)); isFunction {
			_ = iterator.Set(name, e.guarded(func(goja.FunctionCall) goja.Value { return mustReturn(f(source)) }, &guard{before: flatFee(stepsOfAnItem)}))
		}
	}
	return iterator
}

func mustReturn(result goja.Value, thrown error) goja.Value {
	if thrown != nil {
		panic(thrown)
	}
	return result
}

// holdResultsOf shows the census what a function among the arguments returns, which only the engine's Go code would have.
func holdResultsOf(argument int) cost {
	return func(e *engine, call *goja.FunctionCall) {
		e.holdResults(call, argument, func(result goja.Value) goja.Value { return result })
	}
}

func (e *engine) holdResults(call *goja.FunctionCall, at int, pay func(goja.Value) goja.Value) {
	f, isFunction := goja.AssertFunction(call.Argument(at))
	if !isFunction {
		return
	}
	call.Arguments = slices.Clone(call.Arguments)
	call.Arguments[at] = e.vm.ToValue(func(inner goja.FunctionCall) goja.Value {
		result := mustReturn(f(inner.This, inner.Arguments...))
		if !goja.IsNumber(result) {
			e.held = append(e.held, result)
			e.check(e.env.Spend(1) && e.env.Litter(2*slotSize))
		}
		return pay(result)
	})
}
