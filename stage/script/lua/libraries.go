package lua

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/tree"
)

// baseNames are the globals that neither reach outside nor differ between runs.
var baseNames = []string{
	"_VERSION", "assert", "error", "getmetatable", "ipairs", "next", "pairs", "rawequal", "rawget", "rawset",
	"select", "setmetatable", "tonumber", "tostring", "type", "unpack",
}

// standard is every global, in one table that no script sees. Engines share its
// functions, which never change, and get copies of its libraries.
var standard = sync.OnceValue(func() *lua.LTable {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	all := state.NewTable()
	for _, name := range baseNames {
		all.RawSetString(name, state.GetGlobal(name))
	}
	library := func(name string) *lua.LTable {
		sorted := sortedFunctions(state, state.GetGlobal(name).(*lua.LTable))
		all.RawSetString(name, sorted)
		return sorted
	}
	numbers, texts, _ := library("math"), library("string"), library("table")

	readExponents(state, all)
	hideAddresses(state, all, "tostring")
	hideAddresses(state, texts, "format")
	numbers.RawSetString("huge", lua.LNumber(math.Inf(1))) // the engine's is finite
	numbers.RawSetString("randomseed", state.NewFunction(func(state *lua.LState) int {
		state.RaiseError("math.random has the simulation's seed (remove the call of math.randomseed)")
		return 0
	}))
	numbers.RawSetString("random", state.NewFunction(func(state *lua.LState) int {
		state.Push(random(state, engineOf(state).env))
		return 1
	}))
	all.RawSetString("pcall", state.NewFunction(pcall))
	all.RawSetString("xpcall", state.NewFunction(xpcall))
	for _, f := range script.Functions() {
		all.RawSetString(f.Name, state.NewFunction(hostFunction(f)))
	}
	return all
})

// globals is the part of the standard ones that one file can reach.
type globals []member

type member struct {
	name    string
	value   lua.LValue
	members []member // of a library
}

func membersOf(table *lua.LTable) (members []member) {
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		m := member{name: key.String(), value: value}
		if library, isLibrary := value.(*lua.LTable); isLibrary {
			m.members = membersOf(library)
		}
		members = append(members, m)
	}
	return members
}

func globalsFor(source string) globals {
	uses := tree.Mentions(source, "_G")
	return slices.DeleteFunc(membersOf(standard()), func(m member) bool {
		return !uses(m.name) && (m.name != "string" || !uses("getmetatable"))
	})
}

func (g globals) install(state *lua.LState) {
	state.SetGlobal("_G", state.G.Global)
	methods := standard().RawGetString("string") // shared, unless the script can get hold of it
	for _, m := range g {
		if m.members != nil {
			library := state.CreateTable(0, len(m.members))
			for _, inner := range m.members {
				library.RawSetString(inner.name, inner.value)
			}
			m.value = library
		}
		if state.G.Global.RawSetString(m.name, m.value); m.name == "string" {
			methods = m.value
		}
	}
	metatable := state.CreateTable(0, 1)
	metatable.RawSetString("__index", methods)
	state.SetMetatable(lua.LString(""), metatable)
}

// sortedFunctions copies a library. The engine fills its tables in Go's map order, which pairs would show.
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
