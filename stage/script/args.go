package script

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/geom"
)

// arguments reads a call's arguments in turn, and keeps the first mistake.
type arguments struct {
	env  *Env
	list []any
	read int
	err  error
}

func (a *arguments) left() int { return len(a.list) - a.read }

func (a *arguments) next() any {
	a.read++
	if a.read > len(a.list) {
		return nil
	}
	return a.list[a.read-1]
}

func (a *arguments) wrong(value any, want string) {
	if a.err == nil {
		a.err = fmt.Errorf("argument %d is %s, but must be %s", a.read, describe(value), want)
	}
}

// done returns the first mistake, counting arguments that nothing read.
func (a *arguments) done() error {
	if a.err == nil && a.left() > 0 {
		a.err = fmt.Errorf("it got %d arguments, which is too many", len(a.list))
	}
	return a.err
}

func (a *arguments) text() string {
	value := a.next()
	text, isText := value.(string)
	if !isText {
		a.wrong(value, "text")
	}
	return text
}

func (a *arguments) number() float64 {
	value := a.next()
	switch x := value.(type) {
	case int64:
		return float64(x)
	case float64:
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			return x
		}
	}
	a.wrong(value, "a finite number")
	return 0
}

func (a *arguments) point() geom.Vec { return geom.V(float32(a.number()), float32(a.number())) }

func (a *arguments) seconds(least float64) time.Duration {
	const most = 1e9
	x := a.number()
	if x < least || x > most {
		a.wrong(Number(x), fmt.Sprintf("from %v to %v seconds", least, most))
	}
	return time.Duration(math.Round(min(max(x, least), most) * float64(time.Second)))
}

func (a *arguments) callback() Callback {
	value := a.next()
	callback, isCallback := value.(Callback)
	if !isCallback {
		a.wrong(value, "a function")
	}
	return callback
}

// required tells entity that the name cannot be left out.
const required = -1

// entity reads a name. It is the script's own entity if only the given number of arguments are left.
func (a *arguments) entity(without int) entity.ID {
	if a.left() <= without {
		return a.env.run.self
	}
	name := a.text()
	if name == a.env.run.name || a.err != nil {
		return a.env.run.self
	}
	e, err := a.env.host.world.Find(name)
	a.err = err
	return e
}

// action reads a name, and the remaining arguments as its parameters.
func (a *arguments) action() entity.Action {
	name := a.text()
	if strings.Contains(name, "(") {
		a.wrong(name, "a name alone (give the parameters as further arguments)")
	}
	return entity.Do(name, a.rest()...)
}

// rest returns the remaining arguments as text.
func (a *arguments) rest() []string {
	if a.left() <= 0 {
		return nil
	}
	texts := make([]string, a.left())
	for i := range texts {
		texts[i] = format(a.next())
	}
	return texts
}

// format gives a value the same text in every language.
func format(value any) string {
	switch x := value.(type) {
	case nil:
		return ""
	case string:
		return x
	case int64:
		return strconv.FormatInt(x, 10)
	case float64:
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Sprint(x)
		}
	case Callback:
		return "(a function)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if holdsFunction(value) || encoder.Encode(value) != nil {
		return "(a value that holds a function, an infinity or a NaN)"
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func holdsFunction(value any) bool {
	switch x := value.(type) {
	case []any:
		return slices.ContainsFunc(x, holdsFunction)
	case map[string]any:
		for _, item := range x {
			if holdsFunction(item) {
				return true
			}
		}
	case Callback:
		return true
	}
	return false
}

// data reads a value that is to be kept.
func (a *arguments) data() any {
	value := a.next()
	if holdsFunction(value) && a.err == nil {
		a.err = fmt.Errorf("argument %d is not plain data: it is a function, or holds one", a.read)
	}
	return value
}

func describe(value any) string {
	switch x := value.(type) {
	case nil:
		return "missing"
	case string:
		return fmt.Sprintf("the text %.40q", x)
	}
	return fmt.Sprintf("%.40s", format(value))
}

// shortest turns 0.1 as a float32 into 0.1, not 0.10000000149.
func shortest(x float32) any {
	if whole := float64(x); whole == math.Trunc(whole) && math.Abs(whole) < 1<<63 {
		return int64(whole)
	}
	var buffer [24]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], float64(x), 'g', -1, 32)), 64)
	return wide
}

// vector returns an object of the given fields, which sort before them, and x and y.
func vector(v geom.Vec, fields ...Field) Object {
	return append(append(make(Object, 0, len(fields)+2), fields...), Field{"x", shortest(v.X)}, Field{"y", shortest(v.Y)})
}
