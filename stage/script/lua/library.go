package lua

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/tree"
)

// library is some functions by name.
type library map[string]func(*machine, arguments)

// entries sorts a library, so that pairs shows no order of Go's.
func (l library) entries() (entries []entry) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		entries = append(entries, entry{key(name), (&function{name: name, builtin: l[name]}).value()})
	}
	return entries
}

// global is a standard value, or a library, of which each script gets a copy.
type global struct {
	entry
	members []entry
}

var standard = sync.OnceValue(func() (globals []global) {
	api := library{}
	for _, f := range script.Functions() {
		api[f.Name] = hostFunction(f)
	}
	for _, e := range slices.Concat(baseLibrary().entries(), api.entries(), []entry{{key("_VERSION"), text("Lua 5.1")}}) {
		globals = append(globals, global{entry: e})
	}
	constants := []entry{{key("huge"), number(math.Inf(1))}, {key("pi"), number(math.Pi)}}
	return append(globals,
		global{entry{key: key("math")}, append(mathLibrary().entries(), constants...)},
		global{entry{key: key("string")}, stringEntries()},
		global{entry{key: key("table")}, tableLibrary().entries()})
})

var stringEntries = sync.OnceValue(func() []entry { return stringLibrary().entries() })

// sharedStringMeta serves the scripts that cannot get hold of it.
var sharedStringMeta = sync.OnceValue(func() *table {
	const room = 32
	methods := &table{entries: make([]entry, 0, room), index: make([]int32, 2*room)}
	for _, e := range stringEntries() {
		methods.add(e.key, e.value)
	}
	return &table{entries: []entry{{metaIndex, methods.value()}}}
})

// globalsFor returns the standard globals that a file can reach.
func globalsFor(source string) []global {
	uses := tree.Mentions(source, "_G")
	return slices.DeleteFunc(slices.Clone(standard()), func(g global) bool {
		return !uses(g.key.text()) && (g.key.text() != "string" || !uses("getmetatable"))
	})
}

var ownName, selfName = key("_G"), key("self")

func (m *machine) install(globals []global) {
	m.globals, m.stringMeta = m.newTable(0, len(globals)+2), sharedStringMeta()
	m.globals.add(ownName, m.globals.value())
	m.globals.add(selfName, text(m.env.Self()))
	for _, g := range globals {
		if g.members != nil {
			members := m.newTable(0, len(g.members))
			for _, e := range g.members {
				members.add(e.key, e.value)
			}
			g.value = members.value()
		}
		if m.globals.add(g.key, g.value); g.key.text() == "string" {
			m.stringMeta = m.newTable(0, 1)
			m.stringMeta.add(metaIndex, g.value)
		}
	}
}

// arguments are those of a function of the library. They count from 1.
type arguments struct {
	m      *machine
	name   string
	values []value
}

func (a arguments) at(i int) value {
	if i <= len(a.values) {
		return a.values[i-1]
	}
	return value{}
}

func (a arguments) wrong(i int, problem string) {
	if m := a.m; m.depth > 0 && m.frames[m.depth-1].method {
		if i--; i == 0 {
			m.fail("calling '%s' on bad self (%s)", a.name, problem)
		}
	}
	a.m.fail("bad argument #%d to '%s' (%s)", i, a.name, problem)
}

func (a arguments) expected(i int, want kind) {
	got := "no value"
	if i <= len(a.values) {
		got = a.at(i).kind().String()
	}
	a.wrong(i, want.String()+" expected, got "+got)
}

func (a arguments) any(i int) value {
	if i > len(a.values) {
		a.wrong(i, "value expected")
	}
	return a.values[i-1]
}

func (a arguments) ofKind(i int, want kind) value {
	v := a.at(i)
	if !v.is(want) {
		a.expected(i, want)
	}
	return v
}

func (a arguments) table(i int) *table { return a.ofKind(i, tableKind).table() }

func (a arguments) number(i int) float64 {
	x, ok := a.m.toNumber(a.at(i))
	if !ok {
		a.expected(i, numberKind)
	}
	return x
}

func (a arguments) text(i int) string {
	s, ok := a.at(i).toText()
	if !ok {
		a.expected(i, stringKind)
	}
	return s
}

// integer keeps 32 bits, as Lua does.
func (a arguments) integer(i int) int { return int(int32(truncate(a.number(i)))) }

func (a arguments) integerOr(i, missing int) int {
	if a.at(i).isNil() {
		return missing
	}
	return a.integer(i)
}

// mostResults is how many values a function of the library may return, as in Lua.
const mostResults = 8000
