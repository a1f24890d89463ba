package js

import (
	"fmt"
	"strconv"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
)

// value copies a host's value into the engine.
func (e *engine) value(v any) goja.Value {
	switch v := v.(type) {
	case string:
		e.env.Litter(len(v))
	case []byte:
		return e.value(string(v))
	case []any:
		e.env.Litter(objectSize + len(v)*2*slotSize)
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = e.value(item)
		}
		return e.vm.NewArray(items...)
	case map[string]any:
		return e.value(script.ObjectOf(v))
	case script.Object:
		e.env.Litter(objectSize + len(v)*propertySize)
		object := e.vm.NewObject()
		for _, f := range v {
			// Defined, not assigned, so that "__proto__" is a key like any other. A new object cannot refuse.
			_ = object.DefineDataProperty(f.Name, e.value(f.Value), goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		}
		return object
	}
	return e.vm.ToValue(v)
}

// export copies a script's value out of the engine.
func (e *engine) export(v goja.Value, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil || v == nil {
		return nil, err
	}
	object, isObject := v.(*goja.Object)
	if !isObject {
		return exportPrimitive(v, tally)
	}
	if f, isFunction := goja.AssertFunction(object); isFunction {
		return callback{e, object, f}, nil
	}
	switch object.ClassName() {
	case "Array":
		list := []any{}
		for i := range object.Get("length").ToInteger() {
			item, err := e.export(object.Get(strconv.FormatInt(i, 10)), tally, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		return list, nil
	case "Error", "Date", "RegExp":
		return object.String(), nil
	}
	if tag := object.GetSymbol(goja.SymToStringTag); tag != nil {
		if tag.String() == "Promise" { // what an async callback returns
			return nil, nil
		}
		return nil, fmt.Errorf("a %s cannot leave a script (use an array or a plain object)", tag)
	}
	fields := map[string]any{}
	e.order(object)
	for _, key := range object.Keys() {
		err := tally.Text(len(key))
		if err != nil {
			return nil, err
		}
		if fields[key], err = e.export(object.Get(key), tally, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func exportPrimitive(v goja.Value, tally *script.Tally) (any, error) {
	exported := v.Export()
	switch x := exported.(type) {
	case nil, bool, int64:
		return exported, nil
	case string:
		return exported, tally.Text(len(x))
	case float64:
		return script.Number(x), nil
	}
	return v.String(), nil
}

func (e *engine) exportOne(v goja.Value) (any, error) {
	tally := e.env.Tally()
	return e.export(v, &tally, 0)
}

func (e *engine) exportAll(values []goja.Value) (list []any, err error) {
	list = make([]any, len(values))
	for i, v := range values {
		if list[i], err = e.exportOne(v); err != nil {
			return nil, err
		}
	}
	return list, nil
}
