package js

// Some library functions copy value after value into a buffer that no census can see.
// These pay for that buffer while it grows, since a value may be copied any number of times.

import (
	"slices"
	"strconv"

	"github.com/dop251/goja"
)

// buffer counts the bytes of one such call.
type buffer struct {
	bytes, paid int
}

func (b *buffer) grow(e *engine, bytes int) {
	const slack = 64 << 10
	if b.bytes += bytes; b.bytes > b.paid+b.paid/2+slack {
		b.paid = b.bytes
		e.allocate(b.bytes, 4) // it doubles, and a character may take two bytes
	}
}

// An adder pays for what the engine is about to add to a buffer, and returns the value to add.
type adder = func(b *buffer, e *engine, v goja.Value) goja.Value

func (b *buffer) addItems(e *engine, v goja.Value) goja.Value {
	if _, isArray := asArray(v); isArray {
		b.grow(e, times(length(v), slotSize))
	}
	return v
}

func (b *buffer) addText(e *engine, v goja.Value) goja.Value {
	if _, isObject := v.(*goja.Object); isObject {
		v = v.ToString()
	}
	b.grow(e, length(v))
	return v
}

func (b *buffer) addLocaleText(e *engine, v goja.Value) goja.Value {
	if object, isObject := v.(*goja.Object); isObject {
		method, isFunction := goja.AssertFunction(object.Get("toLocaleString"))
		if !isFunction {
			return v // for the engine to refuse
		}
		v = mustReturn(method(v)).ToString()
	}
	return b.addText(e, v)
}

// copyResultsOf is for a function that copies what a function among its arguments returns.
func copyResultsOf(argument int, add adder) cost {
	return func(e *engine, call *goja.FunctionCall) {
		var b buffer
		e.holdResults(call, argument, func(result goja.Value) goja.Value { return add(&b, e, result) })
	}
}

// joined stands in for a list that is being joined, and pays for each item as the engine reads it.
type joined struct {
	buffer
	e          *engine
	list, view *goja.Object
	items      int
	add        adder
}

func (j *joined) Len() int                 { return j.items }
func (j *joined) Set(int, goja.Value) bool { return false }
func (j *joined) SetLen(int) bool          { return false }
func (j *joined) Get(i int) goja.Value     { return j.add(&j.buffer, j.e, j.list.Get(strconv.Itoa(i))) }

// standInFor returns one view for each list that is being joined, which is how the engine notices a cycle.
func (e *engine) standInFor(v goja.Value, add adder) *goja.Object {
	list := v.ToObject(e.vm)
	if i := slices.IndexFunc(e.joins, func(j *joined) bool { return j.list == list }); i >= 0 {
		return e.joins[i].view
	}
	e.spend(4)
	j := &joined{e: e, list: list, items: length(list), add: add}
	j.view, e.joins = e.vm.NewDynamicArray(j), append(e.joins, j)
	return j.view
}

func paySeparators(e *engine, call *goja.FunctionCall) {
	n := length(call.This)
	e.spend(n / 2)
	e.allocate(n, 1+length(call.Argument(0)))
}

func joining(add adder) cost {
	return func(e *engine, call *goja.FunctionCall) {
		paySeparators(e, call)
		call.This = e.standInFor(call.This, add)
	}
}

func (e *engine) beforeRaw(call *goja.FunctionCall) {
	if raw, isObject := call.Argument(0).ToObject(e.vm).Get("raw").(*goja.Object); isObject {
		e.spend(length(raw) / 2)
		e.allocate(totalLength(call), 1)
		template := e.vm.NewObject()
		_ = template.Set("raw", e.standInFor(raw, (*buffer).addText)) // a new object cannot refuse
		call.Arguments = append([]goja.Value{template}, call.Arguments[1:]...)
	}
}
