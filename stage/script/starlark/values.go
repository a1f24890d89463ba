package starlark

import (
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/framerail/framerail/stage/script"
)

// object is a dict whose keys can also be read as attributes: hit.speed.
type object struct{ *starlark.Dict }

func (object) Type() string { return "object" }

func (o object) Attr(name string) (starlark.Value, error) {
	if field, found, _ := o.Get(starlark.String(name)); found {
		return field, nil
	}
	return o.Dict.Attr(name)
}

func (o object) CompareSameType(op syntax.Token, other starlark.Value, depth int) (bool, error) {
	return o.Dict.CompareSameType(op, other.(object).Dict, depth)
}

// String does not show the contents. The engine's guard against a value that contains itself knows only its own types.
func (o object) String() string {
	return fmt.Sprint("<object with the keys ", starlark.NewList(o.Keys()), ">")
}

// value copies a host's value into the engine.
func (e *engine) value(v any) starlark.Value {
	switch v := v.(type) {
	case bool:
		return starlark.Bool(v)
	case int64:
		return starlark.MakeInt64(v)
	case float64:
		return starlark.Float(v)
	case string:
		e.env.Litter(len(v))
		return starlark.String(v)
	case []byte:
		return starlark.String(v)
	case []any:
		e.env.Litter(len(v) * 2 * slotSize)
		items := make([]starlark.Value, len(v))
		for i, item := range v {
			items[i] = e.value(item)
		}
		return starlark.NewList(items)
	case map[string]any:
		return e.value(script.ObjectOf(v))
	case script.Object:
		e.env.Litter(dictSize + len(v)*entrySize)
		dict := starlark.NewDict(len(v))
		for _, f := range v {
			_ = dict.SetKey(starlark.String(f.Name), e.value(f.Value)) // a new dict takes any text
		}
		return object{dict}
	}
	return starlark.None
}

// export copies a script's value out of the engine.
func (e *engine) export(v starlark.Value, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		if small, fits := v.Int64(); fits {
			return small, nil
		}
		return float64(v.Float()), nil
	case starlark.Float:
		return script.Number(float64(v)), nil
	case starlark.String:
		return string(v), tally.Text(len(v))
	case starlark.Callable:
		return callback{e, v}, nil
	case starlark.IterableMapping:
		return e.exportDict(v, tally, depth)
	case starlark.Iterable:
		return e.exportList(v, tally, depth)
	}
	return nil, fmt.Errorf("a %s cannot leave a script (use numbers, text, lists and dicts)", v.Type())
}

func (e *engine) exportList(items starlark.Iterable, tally *script.Tally, depth int) ([]any, error) {
	list := make([]any, 0, min(max(starlark.Len(items), 0), 16))
	each := items.Iterate()
	defer each.Done()
	var item starlark.Value
	for each.Next(&item) {
		exported, err := e.export(item, tally, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, exported)
	}
	return list, nil
}

func (e *engine) exportDict(dict starlark.IterableMapping, tally *script.Tally, depth int) (fields map[string]any, err error) {
	fields = map[string]any{}
	for key, item := range starlark.Entries(dict) {
		name, isText := key.(starlark.String)
		if !isText {
			return nil, fmt.Errorf("a dict that leaves a script must have only text keys, and this has the key %.40s", key)
		}
		if err := tally.Text(len(name)); err != nil {
			return nil, err
		}
		if fields[string(name)], err = e.export(item, tally, depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
