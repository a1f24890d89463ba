package js

import (
	"math/bits"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

func (e *engine) beforeParse(call *goja.FunctionCall) {
	const deepest = 10_000
	text, isText := call.Argument(0).(goja.String)
	if !isText {
		return
	}
	e.spend(text.Length() / 4)
	depth, objects, quoted := 0, 0, false
	for i := 0; i < text.Length(); i++ {
		switch c := text.CharAt(i); {
		case c == '\\':
			i++
		case c == '"' || quoted:
			quoted = quoted != (c == '"')
		case c == '[' || c == '{':
			if depth, objects = depth+1, objects+1; depth > deepest {
				e.throw("RangeError", "JSON is nested too deeply")
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	e.allocate(objects*objectSize+4*text.Length(), 1)
}

// beforeStringify has a replacer count each value. A list of keys cannot, so it gets a trial run.
func (e *engine) beforeStringify(call *goja.FunctionCall) {
	own, _ := goja.AssertFunction(call.Argument(1))
	indent, bytes := min(max(count(call.Argument(2)), length(call.Argument(2))), 10), 0
	var path []goja.Value
	counter := e.vm.ToValue(func(inner goja.FunctionCall) goja.Value {
		value := inner.Argument(1)
		if own != nil {
			var err error
			if value, err = own(inner.This, inner.Arguments...); err != nil {
				panic(err)
			}
		}
		for len(path) > 0 && !isSame(path[len(path)-1], inner.This) {
			path = path[:len(path)-1]
		}
		size := 8 + length(inner.Argument(0)) + indent*len(path)
		if text, isText := value.(goja.String); isText {
			size += text.Length()
		} else if object, isObject := value.(*goja.Object); isObject {
			if _, isArray := asArray(object); !isArray && isTypedArray(object) {
				e.keys(object)
			}
			e.order(object)
			if path = append(path, value); len(path) > script.MaxCallDepth {
				e.throw("RangeError", "a value is nested too deeply for JSON")
			}
		}
		if bytes += size; bytes > 1<<20 && bits.Len(uint(bytes)) > bits.Len(uint(bytes-size)) {
			e.allocate(bytes, 3) // the engine's buffer, as it doubles
		}
		e.spend(2 + size/64)
		return value
	})
	if _, isList := asArray(call.Argument(1)); !isList {
		call.Arguments = []goja.Value{call.Argument(0), counter, call.Argument(2)}
		return
	}
	allowed := map[string]bool{}
	e.vm.ForOf(call.Argument(1), func(key goja.Value) bool { allowed[key.String()] = true; return true })
	own = func(holder goja.Value, args ...goja.Value) (goja.Value, error) {
		if _, inArray := asArray(holder); inArray || len(path) == 0 || allowed[args[0].String()] {
			return args[1], nil
		}
		return goja.Undefined(), nil
	}
	e.stringify(goja.FunctionCall{Arguments: []goja.Value{call.Argument(0), counter}})
}
