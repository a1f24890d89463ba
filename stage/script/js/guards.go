package js

// One call of the engine's library can take any time and memory, and cannot be
// interrupted. So each function that may is wrapped, to pay before it starts.

import (
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

type native = func(goja.FunctionCall) goja.Value

type cost = func(e *engine, call *goja.FunctionCall)

// guard wraps some functions of one object. A new string or array that they return is paid for afterwards.
type guard struct {
	owner  string // a global, or a global's prototype if it ends in a dot; "" is the global object
	names  []string
	before cost
	after  func(e *engine, call goja.FunctionCall, result goja.Value) goja.Value

	handsOn bool // its result is not new
}

// handingOn are the functions whose result was there before, or was paid for by the function that made it.
var handingOn = strings.Fields("find findLast reduce reduceRight shift apply construct get")

const typedArrays = "Int8Array.."

func guarding(owners, names string, before cost) []guard {
	return guardingBoth(owners, names, before, nil)
}

func guardingBoth(owners, names string, before cost, after func(*engine, goja.FunctionCall, goja.Value) goja.Value) (list []guard) {
	for owner := range strings.SplitSeq(owners, " ") {
		list = append(list, guard{owner: owner, names: strings.Fields(names), before: before, after: after})
	}
	return list
}

const arrays = "Array. " + typedArrays

var guards = slices.Concat(
	guarding(arrays, "indexOf lastIndexOf includes", (*engine).beforeSearch),
	guarding(arrays, "forEach filter some every find findIndex findLast findLastIndex reduce reduceRight", scanThis(16)),
	guarding(arrays, "map", all(scanThis(16), holdResultsOf(0))),
	guarding("Array.", "flatMap", all(scanThis(16), copyResultsOf(0, (*buffer).addItems))),
	guarding(arrays, "sort toSorted", (*engine).beforeSort),
	guarding("Array.", "join", joining((*buffer).addText)),
	guarding("Array.", "toLocaleString", joining((*buffer).addLocaleText)),
	guarding(typedArrays, "join toLocaleString", paySeparators),
	guarding(arrays, "reverse copyWithin", moveThis(16)),
	guarding("Array.", "flat", (*engine).beforeFlat),
	guarding("Array.", "shift", moveThis(256)),
	guarding("Array.", "slice", scanSpan(0, 4)), // it may store one item at a time
	guarding(typedArrays, "slice", scanSpan(0, 32)),
	guarding("Array.", "unshift splice", moveThis(32)),
	guarding("Array.", "fill", func(e *engine, call *goja.FunctionCall) {
		e.store(call.This)
		e.fill(span(call, 1), slotSize)
	}),
	guarding("Array.", "concat with toReversed toSpliced", (*engine).beforeBuilding),
	guarding("Array Int8Array", "from", all(spreadArgument(0), holdResultsOf(1))),
	guarding(typedArrays, "fill", scanSpan(1, 32)),
	guarding(typedArrays, "with toReversed", func(e *engine, call *goja.FunctionCall) { // these call no constructor
		scanThis(32)(e, call)
		e.allocate(count(call.This.ToObject(e.vm).Get("byteLength")), 1)
	}),
	guarding(typedArrays, "set", scanArgument(32)),
	guarding("Uint8Array.", "toBase64 toHex", scanThis(64)),
	guarding("Uint8Array Uint8Array.", "fromBase64 fromHex setFromBase64 setFromHex", all(scanArgument(64), allocateArgument)),
	guarding("ArrayBuffer.", "transfer transferToFixedLength", allocateArgument),

	guarding("Iterator.", "drop every filter find flatMap forEach map reduce some take toArray", func(e *engine, call *goja.FunctionCall) {
		call.This = e.counted(call.This)
	}),
	guarding("Map. Set.", "forEach", scanEntries(8)),
	guarding("Set.", "isDisjointFrom isSubsetOf isSupersetOf", scanEntries(4)),
	guarding("Set.", "union intersection difference symmetricDifference", func(e *engine, call *goja.FunctionCall) {
		scanEntries(1)(e, call)
		e.allocate(entries(call.This)+entries(call.Argument(0)), 2*propertySize)
	}),
	guarding("Map Object", "groupBy fromEntries", spreadArgument(1)),

	guarding("Object Reflect", "keys values entries assign getOwnPropertyNames ownKeys freeze seal isFrozen isSealed", keysOfArguments(1)),
	guarding("Object", "getOwnPropertyDescriptors defineProperties", keysOfArguments(objectSize/propertySize)),
	guarding("Object", "create", func(e *engine, call *goja.FunctionCall) { e.inherit(nil, call.Argument(0)); e.keys(call.Argument(1)) }),
	guarding("Object Reflect", "setPrototypeOf", func(e *engine, call *goja.FunctionCall) { e.inherit(call.Argument(0), call.Argument(1)) }),
	guarding("Object Reflect", "defineProperty set", func(e *engine, call *goja.FunctionCall) { e.store(call.Argument(0)) }),
	guarding("Reflect", "deleteProperty", func(e *engine, call *goja.FunctionCall) { e.remove(call.Argument(0)) }),
	guarding("Proxy", "revocable", (*engine).beforeProxy),
	guarding("Object. Reflect", "toLocaleString get", all()), // they can call themselves

	guardingBoth("Function.", "bind", (*engine).beforeBind, keepArguments),
	guarding("Function.", "apply", applying(1)),
	guarding("Reflect", "apply", applying(2)),
	guarding("Reflect", "construct", applying(1)),
	guardingBoth("Promise.", "then finally", flatFee(stepsOfAPromise), keepArguments),
	guarding("Promise", "all allSettled any race", spreadArgument(stepsOfAPromise)),

	guarding("String.", "indexOf lastIndexOf includes", scanThis(1024)),
	guarding("String.", "startsWith endsWith", scanArgument(64)),
	guardingBoth("String.", "slice substring substr trim trimStart trimEnd trimLeft trimRight", scanThis(1024), detach),
	guarding("String.", "toUpperCase toLowerCase toLocaleUpperCase toLocaleLowerCase normalize localeCompare isWellFormed toWellFormed", scanThis(16)),
	guarding("String.", "repeat", func(e *engine, call *goja.FunctionCall) { e.allocate(length(call.This), count(call.Argument(0))) }),
	guarding("String.", "padStart padEnd", allocateArgument),
	guarding("String.", "concat anchor big blink bold fixed fontcolor fontsize italics link small strike sub sup", func(e *engine, call *goja.FunctionCall) {
		e.allocate(totalLength(call), 1)
	}),
	guarding("String", "raw", (*engine).beforeRaw),
	guardingBoth("String.", "split", (*engine).beforeSplit, detach),
	guardingBoth("String.", "match matchAll search", (*engine).beforeMatch, detach),
	guarding("String.", "replace", all(beforeReplacing(false), copyResultsOf(1, (*buffer).addText))),
	guarding("String.", "replaceAll", all(beforeReplacing(true), copyResultsOf(1, (*buffer).addText))),
	guarding("RegExp. RegExp", "compile escape", (*engine).beforeCompiling),

	guarding("Number.", "toFixed toExponential toPrecision", func(e *engine, call *goja.FunctionCall) { e.spend(4 + min(count(call.Argument(0)), 100)) }),
	guarding("BigInt", "asIntN asUintN", func(e *engine, call *goja.FunctionCall) { e.bigInt(count(call.Argument(0))) }),
	guarding(" Number", "parseInt parseFloat", scanArgument(4)),
	guarding("", "encodeURI encodeURIComponent decodeURI decodeURIComponent escape unescape", scanArgument(16)),
	guarding("JSON", "parse", (*engine).beforeParse),
	guarding("JSON", "stringify", (*engine).beforeStringify),
)

// reachable reports whether a file can have anything of a class. Making one that it cannot would slow its start.
func reachable(owner string, uses func(string) bool) bool {
	switch class := strings.TrimRight(owner, "."); {
	case owner == "", owner != class && slices.Contains([]string{"Array", "Function", "Number", "Object", "Promise", "RegExp", "String"}, class):
		return true
	case class == "Iterator":
		return slices.ContainsFunc([]string{class, "iterator", "keys", "values", "entries", "matchAll", "yield"}, uses)
	case class == "Int8Array" || class == "ArrayBuffer":
		return slices.ContainsFunc(slices.Collect(maps.Keys(bytesPerElement)), uses)
	default:
		return uses(class)
	}
}

// guardsFor leaves out the functions that a file does not name. Any array may be joined, to make text of it.
func guardsFor(uses func(string) bool) (list []guard) {
	for _, g := range guards {
		g.names = slices.DeleteFunc(slices.Clone(g.names), func(name string) bool {
			return name != "join" && !uses(name) && (name != "then" || !uses("catch") || !uses("Promise"))
		})
		if len(g.names) > 0 && reachable(g.owner, uses) {
			list = append(list, g)
		}
	}
	return list
}

func (e *engine) owner(name string) *goja.Object {
	owner := e.vm.GlobalObject()
	if class := strings.TrimRight(name, "."); class != "" {
		if owner = owner.Get(class).(*goja.Object); class != name {
			owner = owner.Get("prototype").(*goja.Object)
		}
		if class == "Int8Array" { // for what all typed arrays share
			owner = owner.Prototype()
		}
	}
	return owner
}

func (e *engine) installGuard(g *guard) error {
	owner := e.owner(g.owner)
	for _, name := range g.names {
		if f := owner.Get(name); f != nil {
			one := &guard{before: g.before, after: g.after, handsOn: slices.Contains(handingOn, name)}
			if err := owner.Set(name, e.guarded(f.Export().(native), one)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *engine) guarded(f native, g *guard) native {
	return func(call goja.FunctionCall) goja.Value {
		if e.nesting == script.MaxCallDepth { // the engine does not count its own recursion
			panic(e.vm.NewGoError(script.ErrTooDeep))
		}
		held, joins := len(e.held), len(e.joins)
		e.nesting++
		defer func() {
			e.release(held)
			e.nesting, e.joins = e.nesting-1, slices.Delete(e.joins, joins, len(e.joins))
		}()
		g.before(e, &call)
		result := f(call)
		if !g.handsOn && !isSame(result, call.This) {
			e.made(result)
		}
		if g.after != nil {
			result = g.after(e, call, result)
		}
		return result
	}
}

func isSame(a, b goja.Value) bool {
	object, isObject := a.(*goja.Object)
	return isObject && b == goja.Value(object)
}
