package script

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/framerail/framerail/eventbus"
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

// Program runs a file's top level in a new engine, with [Functions] and "self" as globals.
type Program func(*Env) error

// Callback is a function in a script. Its parameters may be more or fewer than its arguments.
type Callback func(args ...any) (any, error)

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

// MaxCallDepth is how deeply an adapter lets a script's functions call each other.
const MaxCallDepth = 200

// The causes with which an adapter stops a script.
var (
	ErrTooLong = errors.New("it ran too long, and was stopped (end the loop, spread the work over frames, or raise Config.Steps)")
	ErrTooDeep = fmt.Errorf("its functions called each other more than %d deep (end the recursion)", MaxCallDepth)
)

// Self returns the name of the script's entity.
func (e *Env) Self() string { return e.name }

// Time returns the simulated time.
func (e *Env) Time() time.Duration { return e.host.time() }

// Random returns the simulation's next number in [0, 1).
func (e *Env) Random() float64 { return e.host.scene.Rand().Float64() }

// Spend counts steps, each about one instruction. Once it has returned false,
// the adapter must end the call with [ErrTooLong], whatever the script catches.
func (e *Env) Spend(steps int) bool {
	e.spent += steps
	e.host.stepsLeft -= steps
	return e.host.stepsLeft >= 0
}

// Tally bounds the copying of one value out of a script, which may contain itself.
type Tally struct{ items int }

// Count notes an item that is nested to the given depth.
func (t *Tally) Count(depth int) error {
	const mostItems = 100_000
	if t.items++; t.items > mostItems || depth > eventbus.MaxDepth/2 {
		return fmt.Errorf("a value has more than %d items, or is nested more than %d deep (does it contain itself?)", mostItems, eventbus.MaxDepth/2)
	}
	return nil
}

// Number returns x as an int64 if it is whole, so that 3 and 3.0 are one value in every language.
func Number(x float64) any {
	if x == math.Trunc(x) && math.Abs(x) <= 1<<53 {
		return int64(x)
	}
	return x
}
