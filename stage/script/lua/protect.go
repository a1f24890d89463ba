package lua

import (
	"errors"
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/framerail/framerail/stage/script"
)

// protect calls f and catches its error, on a stack of its own. An error makes the engine close
// every upvalue of its stack, which would part the callers that live on from their closures.
func (e *engine) protect(f lua.LValue, args ...lua.LValue) ([]lua.LValue, *lua.ApiError) {
	if e.depth == script.MaxCallDepth {
		return nil, &lua.ApiError{Object: lua.LString(script.ErrTooDeep.Error())}
	}
	if e.depth == len(e.stacks) {
		stack, _ := e.state.NewThread() // its context is replaced, so there is nothing to cancel
		stack.SetContext(e.state.Context())
		e.stacks = append(e.stacks, stack)
	}
	stack := e.stacks[e.depth]
	e.depth++
	defer func() { e.depth--; stack.SetTop(0) }()

	stack.Push(f)
	for _, arg := range args {
		stack.Push(arg)
	}
	if raised, failed := errors.AsType[*lua.ApiError](stack.PCall(len(args), lua.MultRet, nil)); failed {
		if message, isText := raised.Object.(lua.LString); isText {
			text := strings.TrimPrefix(string(message), " ") // it follows a position that is empty if f is built in
			raised.Object = lua.LString(address.ReplaceAllString(text, "$1"))
		}
		return nil, raised
	}
	return valuesFrom(stack, 1), nil
}

// address matches a key as some of the engine's messages show it, differently in each run.
var address = regexp.MustCompile(`(table|function): 0x[0-9a-f]+`)

func pcall(state *lua.LState) int {
	results, raised := engineOf(state).protect(state.CheckAny(1), valuesFrom(state, 2)...)
	if raised != nil {
		results = []lua.LValue{raised.Object}
	}
	return pushOutcome(state, raised == nil, results)
}

func xpcall(state *lua.LState) int {
	e, handler := engineOf(state), state.CheckFunction(2)
	results, raised := e.protect(state.CheckAny(1))
	if raised != nil {
		var again *lua.ApiError
		if results, again = e.protect(handler, raised.Object); again != nil {
			results = []lua.LValue{again.Object}
		}
	}
	return pushOutcome(state, raised == nil, results)
}

func valuesFrom(state *lua.LState, first int) (values []lua.LValue) {
	for i := first; i <= state.GetTop(); i++ {
		values = append(values, state.Get(i))
	}
	return values
}

func pushOutcome(state *lua.LState, succeeded bool, results []lua.LValue) int {
	state.Push(lua.LBool(succeeded))
	for _, result := range results {
		state.Push(result)
	}
	return 1 + len(results)
}
