package js

import (
	_ "embed"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script"
	"github.com/framerail/framerail/stage/script/internal/tree"
)

var (
	//go:embed prelude.js
	preludeSource string
	//go:embed date.js
	dateSource string

	prelude = goja.MustCompile("", preludeSource, true)

	// suspendingPrelude does for generators and async functions what the prelude does for the others.
	suspendingPrelude = goja.MustCompile("", `
		Object.defineProperty(Object.getPrototypeOf(function* () {}), "constructor", { value: undefined });
		Object.defineProperty(Object.getPrototypeOf(async function () {}), "constructor", { value: undefined });`, true)

	// optional has the code that makes a global, for the scripts that mention it.
	optional = []struct {
		name    string
		program *goja.Program
	}{
		{"Date", goja.MustCompile("", dateSource, true)},
		{"console", goja.MustCompile("", `globalThis.console = { log, debug: log, info: log, warn: log, error: log };`, true)},
		{"Function", goja.MustCompile("", `
			globalThis.Function = function () { throw new TypeError("a script cannot compile code"); };
			Function.prototype = Object.getPrototypeOf(Function);`, true)},
	}
)

// globals is what one file needs in each engine that runs it.
type globals struct {
	functions            []script.Function
	helpers              []string
	guards               []guard
	classes              []string // whose constructors need guards
	patterns             patterns
	math, json, parseInt bool
	test, exec           bool
	preludes             []*goja.Program
}

func globalsFor(source string, m *meter) *globals {
	uses, names := tree.Mentions(source, "globalThis", "this"), tree.Mentions(source)
	g := &globals{
		helpers: slices.Sorted(maps.Keys(m.used)), guards: guardsFor(names), patterns: m.patterns,
		classes: constructorsFor(names), test: names("test"), exec: m.callsExec,
		math: names("Math"), json: names("stringify"), parseInt: names("parseInt"),
		preludes: []*goja.Program{prelude},
	}
	g.functions = slices.DeleteFunc(script.Functions(), func(f script.Function) bool {
		return !uses(f.Name) && (f.Name != "log" || !uses("console"))
	})
	if m.suspends {
		g.preludes = append(g.preludes, suspendingPrelude)
	}
	for _, o := range optional {
		if uses(o.name) {
			g.preludes = append(g.preludes, o.program)
		}
	}
	return g
}

func (e *engine) install(g *globals) error {
	vm, env := e.vm, e.env
	env.SetCensus(e.measure)
	vm.SetMaxCallStackSize(script.MaxCallDepth)
	vm.SetRandSource(env.Random)
	vm.SetTimeSource(func() time.Time { return time.Unix(0, int64(env.Time())) })
	vm.SetPromiseRejectionTracker(e.trackRejection)
	e.matching.literals = g.patterns
	err := vm.Set("self", env.Self())
	for _, name := range g.helpers {
		err = errors.Join(err, vm.GlobalObject().DefineDataProperty(name, vm.ToValue(e.helper(name)), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	}
	if g.json {
		e.stringify = vm.Get("JSON").(*goja.Object).Get("stringify").Export().(native)
	}
	if g.parseInt {
		err = errors.Join(err, e.installParseInt())
	}
	for i := range g.guards {
		err = errors.Join(err, e.installGuard(&g.guards[i]))
	}
	if len(g.classes) > 0 {
		err = errors.Join(err, e.guardConstructors(g.classes))
	}
	if g.test {
		err = errors.Join(err, e.guardMatching("test", vm.ToValue(false)))
	}
	if g.exec { // the engine then sends every use of a pattern through it, which is slow
		err = errors.Join(err, e.guardMatching("exec", goja.Null()))
	}
	if g.math {
		err = errors.Join(err, e.installMath())
	}
	for _, f := range g.functions {
		err = errors.Join(err, vm.Set(f.Name, func(call goja.FunctionCall) goja.Value {
			args, err := e.exportAll(call.Arguments)
			var result any
			if err == nil {
				result, err = f.Call(env, args)
			}
			if e.spend(0); err != nil {
				panic(vm.NewGoError(err))
			}
			return e.value(result)
		}))
	}
	for _, program := range g.preludes {
		if err == nil {
			_, err = vm.RunProgram(program)
		}
	}
	return err
}
