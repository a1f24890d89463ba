package lua

import (
	"errors"

	lua "github.com/yuin/gopher-lua"

	"github.com/framerail/framerail/stage/script"
)

// value copies a host's value into the engine.
func (e *engine) value(v any) lua.LValue {
	switch v := v.(type) {
	case bool:
		return lua.LBool(v)
	case int64:
		return lua.LNumber(v)
	case float64:
		return lua.LNumber(v)
	case string:
		return lua.LString(v)
	case []byte:
		return lua.LString(v)
	case []any:
		table := e.state.CreateTable(len(v), 0)
		for i, item := range v {
			table.RawSetInt(i+1, e.value(item))
		}
		return table
	case map[string]any:
		return e.value(script.ObjectOf(v))
	case script.Object:
		table := e.state.CreateTable(0, len(v))
		for _, f := range v {
			table.RawSetString(f.Name, e.value(f.Value))
		}
		return table
	}
	return lua.LNil
}

// export copies a script's value out of the engine.
func (e *engine) export(v lua.LValue, tally *script.Tally, depth int) (any, error) {
	if err := tally.Count(depth); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case lua.LBool:
		return bool(v), nil
	case lua.LNumber:
		return script.Number(float64(v)), nil
	case lua.LString:
		return string(v), nil
	case *lua.LFunction:
		return script.Callback(func(args ...any) (any, error) { return e.call(v, args) }), nil
	case *lua.LTable:
		return e.exportTable(v, tally, depth)
	}
	return nil, nil
}

// exportTable makes a list of the keys 1 to n, and a map of keys that are text.
func (e *engine) exportTable(table *lua.LTable, tally *script.Tally, depth int) (any, error) {
	list, fields := []any{}, map[string]any{}
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		item, err := e.export(value, tally, depth+1)
		if err != nil {
			return nil, err
		}
		switch name, isText := key.(lua.LString); {
		case isText && len(list) == 0:
			fields[string(name)] = item
		case key == lua.LNumber(len(list)+1) && len(fields) == 0:
			list = append(list, item)
		default:
			return nil, errors.New("a table that leaves a script must have only the keys 1 to n, or only text keys")
		}
	}
	if len(fields) > 0 {
		return fields, nil
	}
	return list, nil
}
