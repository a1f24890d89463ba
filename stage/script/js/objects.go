package js

// The engine keeps the items of a sparse array, and the names of an object, in slices. So one store or
// delete can shift them all. It does not say how long they are, so reflection reads that.

import (
	"reflect"
	"strconv"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

const (
	shiftsPerStep = 512
	namesPerStep  = 192  // compared
	mostHoles     = 4096 // that the engine makes room for before an array's first item; past that the array is sparse
	mostProxies   = 8    // of each other; every use goes through them all
)

var (
	proxyType = reflect.TypeFor[goja.Proxy]()
	selfField = fieldOf(reflect.TypeFor[goja.Object](), "self")

	plainType, denseType, sparseType = sampleTypes()

	valuesField = fieldOf(denseType.Elem(), "values")
	itemsField  = fieldOf(sparseType.Elem(), "items")
	namesField  = fieldOf(plainType.Elem(), "propNames")
	sortedField = fieldOf(plainType.Elem(), "lastSortedPropLen")
)

func fieldOf(t reflect.Type, name string) int {
	field, found := t.FieldByName(name)
	if !found {
		panic("js: this version of goja has no field " + name)
	}
	return field.Index[0]
}

func sampleTypes() (plain, dense, sparse reflect.Type) {
	vm := goja.New()
	array := vm.NewArray()
	_ = array.Set("1000000000", 0) // a new array cannot refuse
	return insideOf(vm.CreateObject(nil)).Type(), insideOf(vm.NewArray()).Type(), insideOf(array).Type()
}

func insideOf(object *goja.Object) reflect.Value {
	return reflect.ValueOf(object).Elem().Field(selfField).Elem()
}

// inside returns the engine's struct for an object of the given type.
func inside(v goja.Value, t reflect.Type) (_ reflect.Value, ok bool) {
	if object, isObject := v.(*goja.Object); isObject {
		if self := insideOf(object); self.Type() == t {
			return self.Elem(), true
		}
	}
	return reflect.Value{}, false
}

func sparseItems(v goja.Value) (items reflect.Value, isSparse bool) {
	if items, isSparse = inside(v, sparseType); isSparse {
		items = items.Field(itemsField)
	}
	return items, isSparse
}

func isTypedArray(object *goja.Object) bool {
	t := object.ExportType()
	return t != nil && t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Interface && object.Get("BYTES_PER_ELEMENT") != nil
}

type sparseShape struct {
	items int
	last  uint64 // index
}

// growth is the array that was last stored into, if it is dense.
type growth struct {
	slots  reflect.Value // the engine's field
	before int
}

// payForGrowth notes the room that the last store made, which is far more than one slot if it left holes.
func (e *engine) payForGrowth() bool {
	g := e.growth
	e.growth = growth{}
	return !g.slots.IsValid() || g.slots.Len() <= g.before+1 || e.env.Litter((g.slots.Len()-g.before)*slotSize)
}

// store comes before a store into v, and pays for the one before. In a sparse
// array, that shifted items if it added one but not at the end.
func (e *engine) store(v goja.Value) {
	e.check(e.payForGrowth())
	if array, isDense := inside(v, denseType); isDense {
		slots := array.Field(valuesField)
		e.growth = growth{slots, slots.Len()}
		return
	}
	items, isSparse := sparseItems(v)
	if !isSparse || items.Len() < shiftsPerStep {
		return
	}
	array, now := v.(*goja.Object), sparseShape{items.Len(), items.Index(items.Len() - 1).Field(0).Uint()}
	if before := e.sparse[array]; now.items > before.items && now.last == before.last {
		e.spend(now.items / shiftsPerStep)
	}
	if e.sparse == nil {
		e.sparse = map[*goja.Object]sparseShape{}
	}
	e.sparse[array] = now
}

// remove pays for a delete from v.
func (e *engine) remove(v goja.Value) {
	if items, isSparse := sparseItems(v); isSparse {
		e.spend(2 * items.Len() / shiftsPerStep) // and for putting it back, which store would not notice
	} else if plain, isPlain := inside(v, plainType); isPlain {
		e.spend(plain.Field(namesField).Len() / namesPerStep)
	}
}

// order pays for sorting the names that are numbers, which the engine does by insertion when they are next listed.
func (e *engine) order(object *goja.Object) {
	plain, isPlain := inside(object, plainType)
	if !isPlain {
		return
	}
	names, sorted := plain.Field(namesField), int(plain.Field(sortedField).Int())
	if times(names.Len(), names.Len()-sorted) < shiftsPerStep*shiftsPerStep {
		return
	}
	var highest uint64
	for i := max(sorted-1, 0); i < names.Len(); i++ {
		name := names.Index(i).String()
		if name == "" || name[0] < '0' || name[0] > '9' {
			continue
		}
		if index, err := strconv.ParseUint(name, 10, 32); err == nil && index < highest {
			e.spend(i / shiftsPerStep / 2)
		} else if err == nil {
			highest = index
		}
	}
}

// target returns what a proxy stands for, or nil.
func target(object *goja.Object) *goja.Object {
	if object.ExportType() != proxyType {
		return nil
	}
	return object.Export().(goja.Proxy).Target()
}

func (e *engine) beforeProxy(call *goja.FunctionCall) {
	object, _ := call.Argument(0).(*goja.Object)
	for depth := 0; object != nil; object, depth = target(object), depth+1 {
		if depth == mostProxies {
			e.throw("RangeError", "proxies are nested too deeply")
		}
	}
}

// inherit checks a new prototype. The engine follows the chain by recursion, and misses a circle that passes through a proxy.
func (e *engine) inherit(child, parent goja.Value) {
	object, _ := parent.(*goja.Object)
	for depth := 0; object != nil; depth++ {
		inner := target(object)
		if depth == script.MaxCallDepth || inner != nil && isSame(inner, child) {
			e.throw("RangeError", "prototypes are nested too deeply")
		}
		if inner == nil {
			inner = object.Prototype()
		}
		object = inner
	}
}
