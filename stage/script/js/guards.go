package js

// One call of the engine's library can take any time and memory, and cannot be
// interrupted. So each function that may is wrapped, to pay before it starts.

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

type native = func(goja.FunctionCall) goja.Value

// guard wraps some functions of one object. A new string or array that they return is paid for afterwards.
type guard struct {
	owner  string // a global, or a global's prototype if it ends in a dot; "" is the global object
	names  []string
	before func(e *engine, call *goja.FunctionCall)
}

const typedArrays = "Int8Array.."

func guarding(owners, names string, before func(*engine, *goja.FunctionCall)) (list []guard) {
	for owner := range strings.SplitSeq(owners, " ") {
		list = append(list, guard{owner, strings.Fields(names), before})
	}
	return list
}

var guards = slices.Concat(
	guarding("Array. "+typedArrays, "indexOf lastIndexOf includes reverse copyWithin", scanThis(16)),
	guarding("Array. "+typedArrays, "forEach filter some every find findIndex findLast findLastIndex reduce reduceRight", scanThis(16)),
	guarding("Array. "+typedArrays, "map", func(e *engine, call *goja.FunctionCall) { scanThis(16)(e, call); e.holdResults(call, 0) }),
	guarding("Array. "+typedArrays, "sort toSorted", (*engine).beforeSort),
	guarding("Array. "+typedArrays, "join", (*engine).beforeJoin),
	guarding("Array.", "flatMap", func(e *engine, call *goja.FunctionCall) { scanThis(16)(e, call); e.holdResults(call, 0) }),
	guarding("Array.", "shift", scanThis(256)),
	guarding("Array.", "slice unshift splice", scanThis(32)),
	guarding("Array.", "fill concat with toReversed toSpliced", (*engine).beforeBuilding),
	guarding("Array", "from", func(e *engine, call *goja.FunctionCall) {
		if len(call.Arguments) > 0 {
			call.Arguments = append([]goja.Value{e.spread(call.Arguments[0])}, call.Arguments[1:]...)
			e.holdResults(call, 1)
		}
	}),
	guarding(typedArrays, "fill slice with toReversed", func(e *engine, call *goja.FunctionCall) { e.spend(length(call.This) / 32) }),
	guarding("Map. Set.", "forEach", func(e *engine, call *goja.FunctionCall) { e.spend(count(call.This.ToObject(e.vm).Get("size")) / 8) }),
	guarding("Object", "keys values entries assign fromEntries getOwnPropertyNames freeze", func(e *engine, call *goja.FunctionCall) {
		for _, arg := range call.Arguments {
			e.keys(arg)
		}
	}),
	guarding("Object", "create setPrototypeOf", func(e *engine, call *goja.FunctionCall) {
		parent, _ := call.Argument(max(len(call.Arguments)-1, 0)).(*goja.Object)
		for depth := 0; parent != nil; parent, depth = parent.Prototype(), depth+1 {
			if depth == script.MaxCallDepth {
				e.throw("RangeError", "prototypes are nested too deeply")
			}
		}
	}),
	guarding("Function.", "bind", func(e *engine, call *goja.FunctionCall) {
		if f, isObject := call.This.(*goja.Object); isObject && length(f.Get("name")) > script.MaxCallDepth*len("bound ") {
			e.throw("RangeError", "bound functions are nested too deeply")
		}
	}),
	guarding("Function.", "apply", func(e *engine, call *goja.FunctionCall) { e.fill(length(e.arguments(call.Argument(1))), slotSize) }),
	guarding("String.", "indexOf lastIndexOf includes slice substring substr trim trimStart trimEnd", scanThis(1024)),
	guarding("String.", "toUpperCase toLowerCase toLocaleUpperCase toLocaleLowerCase normalize localeCompare search matchAll", scanThis(16)),
	guarding("String.", "repeat", func(e *engine, call *goja.FunctionCall) { e.allocate(length(call.This), count(call.Argument(0))) }),
	guarding("String.", "padStart padEnd", func(e *engine, call *goja.FunctionCall) { e.allocate(count(call.Argument(0)), 1) }),
	guarding("String.", "concat", func(e *engine, call *goja.FunctionCall) { e.allocate(totalLength(call), 1) }),
	guarding("String.", "split match", func(e *engine, call *goja.FunctionCall) { e.payForMatches(call, 0) }),
	guarding("String.", "replace replaceAll", func(e *engine, call *goja.FunctionCall) {
		e.payForMatches(call, length(call.Argument(1)))
		e.holdResults(call, 1)
	}),
	guarding("Promise.", "then", func(e *engine, _ *goja.FunctionCall) { e.spend(stepsOfAPromise) }),
	guarding("RegExp.", "test exec", (*engine).beforeMatching),
	guarding("", "encodeURI encodeURIComponent decodeURI decodeURIComponent escape unescape", scanArgument(16)),
	guarding("JSON", "parse", (*engine).beforeParse),
	guarding("JSON", "stringify", (*engine).beforeStringify),
)

// guardsFor leaves out the functions that a file does not name. Any array may be joined, to make text of it.
// Wrapping exec sends every use of a pattern through it, which is slow, so that is only for files that may backtrack badly.
func guardsFor(uses func(string) bool, backtracks bool) (list []guard) {
	hasTypedArrays := false
	for class := range bytesPerElement {
		hasTypedArrays = hasTypedArrays || uses(class.String())
	}
	for _, g := range guards {
		g.names = slices.DeleteFunc(slices.Clone(g.names), func(name string) bool {
			if name == "exec" {
				return !backtracks
			}
			return name != "join" && !uses(name)
		})
		if len(g.names) > 0 && (g.owner != typedArrays || hasTypedArrays) {
			list = append(list, g)
		}
	}
	return list
}

func (e *engine) installGuard(g guard) error {
	owner := e.vm.GlobalObject()
	if class := strings.TrimRight(g.owner, "."); class != "" {
		if owner = owner.Get(class).(*goja.Object); class != g.owner {
			owner = owner.Get("prototype").(*goja.Object)
		}
		if g.owner == typedArrays {
			owner = owner.Prototype()
		}
	}
	for _, name := range g.names {
		if f := owner.Get(name); f != nil {
			if err := owner.Set(name, e.guarded(f.Export().(native), g.before)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *engine) guarded(f native, before func(*engine, *goja.FunctionCall)) native {
	return func(call goja.FunctionCall) goja.Value {
		if e.nesting == script.MaxCallDepth { // the engine does not count its own recursion
			panic(e.vm.NewGoError(script.ErrTooDeep))
		}
		held, joining := len(e.held), e.joining
		e.nesting, e.joining = e.nesting+1, false
		var result goja.Value
		defer func() {
			e.release(held)
			if e.nesting, e.joining = e.nesting-1, joining; joining {
				e.held = append(e.held, result)
			}
		}()
		before(e, &call)
		if result = f(call); !isSame(result, call.This) {
			e.made(result)
		}
		return result
	}
}

func isSame(a, b goja.Value) bool {
	object, isObject := a.(*goja.Object)
	return isObject && b == goja.Value(object)
}

func scanThis(perStep int) func(*engine, *goja.FunctionCall) {
	return func(e *engine, call *goja.FunctionCall) { e.spend(length(call.This) / perStep) }
}

func scanArgument(perStep int) func(*engine, *goja.FunctionCall) {
	return func(e *engine, call *goja.FunctionCall) { e.spend(length(call.Argument(0)) / perStep) }
}

func totalLength(call *goja.FunctionCall) int {
	total := length(call.This)
	for _, arg := range call.Arguments {
		total += length(arg)
	}
	return total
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

func (e *engine) beforeSort(call *goja.FunctionCall) {
	n := length(call.This)
	e.fill(n, slotSize)
	if goja.IsUndefined(call.Argument(0)) { // a function of the script's pays for itself
		e.spend(n * bits.Len(uint(n)) / 2)
	}
}

func (e *engine) beforeJoin(call *goja.FunctionCall) {
	n := length(call.This)
	e.spend(n / 2)
	e.allocate(n, 1+length(call.Argument(0)))
	if array, isArray := asArray(call.This); isArray {
		bytes := 0
		for i := range n {
			if text, isText := array.Get(strconv.Itoa(i)).(goja.String); isText {
				bytes += text.Length()
			}
		}
		e.allocate(bytes, 1)
	}
	e.joining = true
}

// holdResults shows the census what a function among the arguments returns, which only the engine's Go code would have.
func (e *engine) holdResults(call *goja.FunctionCall, at int) {
	f, isFunction := goja.AssertFunction(call.Argument(at))
	if !isFunction {
		return
	}
	call.Arguments = slices.Clone(call.Arguments)
	call.Arguments[at] = e.vm.ToValue(func(inner goja.FunctionCall) goja.Value {
		result, err := f(inner.This, inner.Arguments...)
		if err != nil {
			panic(err)
		}
		if !goja.IsNumber(result) {
			e.held = append(e.held, result)
			e.spend(length(result) / 64) // flatMap and replace copy it
		}
		return result
	})
}

// payForMatches is for a function that makes something of each place at which its first argument is found.
func (e *engine) payForMatches(call *goja.FunctionCall, bytesEach int) {
	const perMatch, worthCounting = 32, 1 << 20
	matches := length(call.This) + 1
	if e.spend(matches / 16); float64(matches)*float64(perMatch+bytesEach) < worthCounting {
		return
	}
	if sought, isText := call.Argument(0).(goja.String); isText {
		matches = strings.Count(call.This.String(), sought.String())
	} else {
		matches /= 16 // a guess, since only running a pattern would tell
	}
	e.fill(matches, perMatch+bytesEach)
}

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
		} else if _, isObject := value.(*goja.Object); isObject {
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
