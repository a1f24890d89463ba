package entity

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// ErrRefused is what a handler returns, or wraps, to turn down an originator.
var ErrRefused = errors.New("refused")

// Call is what a handler is told. It is read-only, and valid until the handler returns.
type Call struct {
	Entity ID
	Action Action
	From   Origin

	world    *World
	binding  *binding
	value    string
	returned bool
}

// Arg returns the Arg of the [Handler] that is running.
func (c *Call) Arg() string { return c.binding.arg }

// Return gives the caller a value.
func (c *Call) Return(value string) { c.value, c.returned = value, true }

// Refuse returns the error with which a handler turns down the originator.
func (c *Call) Refuse() error { return fmt.Errorf("%w: %v may not do this", ErrRefused, c.From) }

// Exec runs a further action here, for the same originator. [World.Exec] would run it as local.
func (c *Call) Exec(e ID, a Action) (Result, error) { return c.world.ExecFrom(c.From, e, a) }

// Param returns parameter i, from 0, or "" if there is none.
func (c *Call) Param(i int) string {
	if i < len(c.Action.Params) {
		return c.Action.Params[i]
	}
	return ""
}

// Float returns parameter i as a finite number, or fallback if it is missing or empty.
func (c *Call) Float(i int, fallback float32) (float32, error) {
	if c.Param(i) == "" {
		return fallback, nil
	}
	x, err := strconv.ParseFloat(c.Param(i), 32)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("parameter %d is %.40q, which is not a finite number such as 2.5", i+1, c.Param(i))
	}
	return float32(x), nil
}

// Int returns parameter i as a whole number, or fallback if it is missing or empty.
func (c *Call) Int(i, fallback int) (int, error) {
	if c.Param(i) == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(c.Param(i))
	if err != nil {
		return 0, fmt.Errorf("parameter %d is %.40q, which is not a whole number such as 3", i+1, c.Param(i))
	}
	return n, nil
}

// Result is what came of an action. It is plain data, and the caller's to keep.
type Result struct {
	Handled int     // how many handlers ran here, failed ones included
	Replies []Reply // from those that returned a value or failed, in order
	Tag     uint64  // if the action was sent to another process, the Tag of its Responses
}

// Value returns the first value from a handler that did not fail, or "".
func (r Result) Value() string {
	for _, reply := range r.Replies {
		if reply.Error == "" {
			return reply.Value
		}
	}
	return ""
}

// Reply is one handler's answer.
type Reply struct {
	Handler string // its Name
	Value   string
	Error   string // "" unless it failed
	Refused bool   // the error was ErrRefused
}

// HandlerError is the failure of one handler.
type HandlerError struct {
	Entity  string
	Action  Action
	Handler string
	Err     error
}

func (e *HandlerError) Error() string {
	return fmt.Sprintf("entity: %.200v on %s: %s: %v", e.Action, e.Entity, e.Handler, e.Err)
}

// Unwrap returns what the handler returned.
func (e *HandlerError) Unwrap() error { return e.Err }
