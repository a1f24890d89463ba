package script

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Language adapts a script engine. Only adapters need the rest of this file.
//
// Values cross between engine and host as nil, bool, int64, float64, string,
// []any, map[string]any or [Callback]. The host also gives an [Object], and an adapter must make one of
// any map that it gets, so that the order of the keys is the same in each run.
type Language interface {
	// Extension ends the names of the language's files, dot included.
	Extension() string
	// Compile checks a file once, for all the entities that run it. It fails with an [*Error].
	Compile(file, source string) (Program, error)
}

// Program is a compiled file.
type Program struct {
	// Start runs the top level in a new engine, with [Functions] and "self" as globals.
	Start func(*Env) error
	// Unsaveable is nil only if no callback changes anything that outlives it, and callbacks cannot make new ones without end.
	Unsaveable *Error
}

// Callback is a function in a script.
type Callback interface {
	// Call takes more or fewer arguments than the function has parameters.
	Call(args ...any) (any, error)
	// Function returns the engine's own pointer to it.
	Function() any
}

// Object is a map, with its keys in sorted order.
type Object []Field

// Field is one entry of an [Object].
type Field struct {
	Name  string
	Value any
}

// ObjectOf sorts a map.
func ObjectOf(m map[string]any) Object {
	object := make(Object, 0, len(m))
	for name, value := range m {
		object = append(object, Field{name, value})
	}
	slices.SortFunc(object, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	return object
}

// Error is a mistake in a script.
type Error struct {
	File    string
	Line    int // 0 if it is not in any one line
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Self returns the name of the script's entity.
func (e *Env) Self() string { return e.run.name }

// Time returns the simulated time.
func (e *Env) Time() time.Duration {
	return time.Duration(e.observe(func() int64 { return int64(e.host.time()) }))
}

// Random returns the simulation's next number in [0, 1).
func (e *Env) Random() float64 {
	return math.Float64frombits(uint64(e.observe(func() int64 { return int64(math.Float64bits(e.host.scene.Rand().Float64())) })))
}

// Number returns x as an int64 if it is whole, so that 3 and 3.0 are one value in every language.
func Number(x float64) any {
	if x == math.Trunc(x) && math.Abs(x) <= 1<<53 {
		return int64(x)
	}
	return x
}
