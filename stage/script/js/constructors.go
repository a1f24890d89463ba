package js

import (
	"maps"
	"slices"

	"github.com/dop251/goja"
)

var bytesPerElement = map[string]int{
	"ArrayBuffer": 1, "Int8Array": 1, "Uint8Array": 1, "Uint8ClampedArray": 1, "Int16Array": 2, "Uint16Array": 2, "Float16Array": 2,
	"Int32Array": 4, "Uint32Array": 4, "Float32Array": 4, "Float64Array": 8, "BigInt64Array": 8, "BigUint64Array": 8,
}

var constructorCosts = func() map[string]cost {
	costs := map[string]cost{
		"Map": spreadArgument(0), "Set": spreadArgument(0), "WeakMap": spreadArgument(0), "WeakSet": spreadArgument(0),
		"RegExp": (*engine).beforeCompiling,
		"Proxy":  (*engine).beforeProxy,
		"BigInt": func(e *engine, call *goja.FunctionCall) { e.bigInt(length(call.Argument(0))) }, // a digit is a bit at least
	}
	for class, size := range bytesPerElement {
		costs[class] = func(e *engine, call *goja.FunctionCall) {
			if source, isObject := call.Argument(0).(*goja.Object); isObject && !isTypedArray(source) {
				spreadArgument(0)(e, call)
			}
			e.spend(length(call.Argument(0)) / 8)
			allocateElements(size)(e, call)
		}
	}
	return costs
}()

// constructorsFor returns the classes that a file names, or that the library may construct for it.
func constructorsFor(uses func(string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(constructorCosts)), func(class string) bool {
		return !uses(class) && (class != "RegExp" || !uses("matchAll")) && (class != "ArrayBuffer" || !uses("buffer"))
	})
}

// standIn makes a constructor that pays and then calls the engine's. The library calls it too, as an object's constructor.
var standIn = goja.MustCompile("", `(({ construct, defineProperty, setPrototypeOf }) => (own, pay) => {
	function paying(...args) {
		if (args.length > 0) args[0] = pay(args[0], args[1]);
		return new.target ? construct(own, args, new.target) : own(...args);
	}
	defineProperty(paying, "name", { value: own.name });
	setPrototypeOf(paying, own);
	if (own.prototype) (paying.prototype = own.prototype).constructor = paying;
	return paying;
})(Reflect)`, true)

func (e *engine) guardConstructors(classes []string) error {
	function, err := e.vm.RunProgram(standIn)
	wrap, _ := goja.AssertFunction(function)
	for i := 0; i < len(classes) && err == nil; i++ {
		class, pay := classes[i], constructorCosts[classes[i]]
		var paying goja.Value
		paying, err = wrap(nil, e.vm.Get(class), e.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			pay(e, &call)
			return call.Arguments[0]
		}))
		if err == nil {
			err = e.vm.Set(class, paying)
		}
	}
	return err
}
