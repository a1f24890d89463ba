package lua

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/framerail/framerail/stage/script"
)

// baseNames are the globals that neither reach outside nor differ between runs.
var baseNames = []string{
	"_VERSION", "assert", "error", "getmetatable", "ipairs", "next", "pairs", "rawequal", "rawget", "rawset",
	"select", "setmetatable", "tonumber", "tostring", "type", "unpack",
}

// openLibraries leaves the state with new globals. The engine fills its own
// tables in Go's map order, which pairs would show, so they are copied in sorted order.
func openLibraries(state *lua.LState, env *script.Env) {
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	opened, globals := state.G.Global, state.NewTable()
	state.G.Global, state.Env = globals, globals
	globals.RawSetString("_G", globals)
	for _, name := range baseNames {
		globals.RawSetString(name, opened.RawGetString(name))
	}
	libraries := map[string]*lua.LTable{}
	for _, name := range []string{"math", "string", "table"} {
		libraries[name] = sortedFunctions(state, opened.RawGetString(name).(*lua.LTable))
		globals.RawSetString(name, libraries[name])
	}
	methods := state.NewTable()
	methods.RawSetString("__index", libraries["string"])
	state.SetMetatable(lua.LString(""), methods)

	readExponents(state, globals)
	hideAddresses(state, globals, "tostring")
	hideAddresses(state, libraries["string"], "format")
	libraries["math"].RawSetString("huge", lua.LNumber(math.Inf(1))) // the engine's is finite
	libraries["math"].RawSetString("randomseed", state.NewFunction(func(state *lua.LState) int {
		state.RaiseError("math.random has the simulation's seed (remove the call of math.randomseed)")
		return 0
	}))
	libraries["math"].RawSetString("random", state.NewFunction(func(state *lua.LState) int {
		state.Push(random(state, env))
		return 1
	}))
}

func sortedFunctions(state *lua.LState, library *lua.LTable) *lua.LTable {
	members := map[string]lua.LValue{}
	library.ForEach(func(key, value lua.LValue) {
		if value.Type() != lua.LTTable {
			members[key.String()] = value
		}
	})
	sorted := state.CreateTable(0, len(members))
	for _, name := range slices.Sorted(maps.Keys(members)) {
		sorted.RawSetString(name, members[name])
	}
	return sorted
}

// readExponents has tonumber read text such as 1e-7, which the engine's takes only with a point in it.
func readExponents(state *lua.LState, globals *lua.LTable) {
	plain := globals.RawGetString("tonumber").(*lua.LFunction).GFunction
	globals.RawSetString("tonumber", state.NewFunction(func(state *lua.LState) int {
		if text, isText := state.Get(1).(lua.LString); isText && state.GetTop() == 1 && strings.ContainsAny(string(text), "eE") {
			if x, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
				state.Push(lua.LNumber(x))
				return 1
			}
		}
		return plain(state)
	}))
}

// hideAddresses wraps a function that turns its arguments into text.
func hideAddresses(state *lua.LState, library *lua.LTable, name string) {
	plain := library.RawGetString(name).(*lua.LFunction).GFunction
	library.RawSetString(name, state.NewFunction(func(state *lua.LState) int {
		for i := 1; i <= state.GetTop(); i++ {
			if arg := state.Get(i); state.GetMetaField(arg, "__tostring").Type() == lua.LTFunction {
				state.Replace(i, plainText(state.ToStringMeta(arg)))
			} else {
				state.Replace(i, plainText(arg))
			}
		}
		return plain(state)
	}))
}

// plainText replaces a value that would print as an address by the name of its type.
func plainText(v lua.LValue) lua.LValue {
	if v.Type() == lua.LTTable || v.Type() == lua.LTFunction {
		return lua.LString(v.Type().String())
	}
	return v
}

func random(state *lua.LState, env *script.Env) lua.LNumber {
	if state.GetTop() == 0 {
		return lua.LNumber(env.Random())
	}
	low, high := int64(1), state.CheckInt64(1)
	if state.GetTop() > 1 {
		low, high = high, state.CheckInt64(2)
	}
	if low > high {
		state.ArgError(state.GetTop(), "interval is empty")
	}
	return lua.LNumber(low + int64(env.Random()*float64(high-low+1)))
}
