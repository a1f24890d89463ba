package lua

// Arguments and results pass on one stack: a call finds its arguments from some base
// upwards, and leaves its results there in their place. An error is a panic with a *thrown.

import (
	"fmt"
	"strconv"

	"github.com/framerail/framerail/stage/script"
)

// machine is one running copy of a script.
type machine struct {
	env        *script.Env
	file       string
	globals    *table
	stringMeta *table

	stack    []value
	frames   []*frame // those from depth on are spare
	depth    int
	censuses uint32
}

// frame is a call of a function of the script's. One whose line is 0 stands for one of the library's.
type frame struct {
	*machine
	registers []value
	upvalues  []*cell
	varargs   []value
	next      *function // of a tail call
	line      int       // of the last operation that may fail or call
	replaced  bool      // the caller's frame, by a tail call
	method    bool      // the last call had a colon
}

type thrown struct {
	value value
	line  int
	fatal bool // a limit has been reached, and pcall must not catch it
}

func (m *machine) throw(v value) { panic(&thrown{value: v, line: m.lastLine()}) }

func (m *machine) lastLine() int {
	for depth := m.depth - 1; depth >= 0; depth-- {
		if line := m.frames[depth].line; line > 0 {
			return line
		}
	}
	return 0
}

// where returns the prefix of an error's message. Level 1 is the innermost frame.
func (m *machine) where(level int) string {
	for depth := m.depth - 1; depth >= 0 && level > 0; depth, level = depth-1, level-1 {
		f := m.frames[depth]
		if level == 1 && f.line > 0 {
			return m.file + ":" + strconv.Itoa(f.line) + ": "
		}
		if f.replaced {
			level--
		}
	}
	return ""
}

func (m *machine) fail(format string, args ...any) {
	m.throw(text(m.where(1) + fmt.Sprintf(format, args...)))
}

func (m *machine) halt() {
	panic(&thrown{value: text(m.env.Halted().Error()), line: m.lastLine(), fatal: true})
}

func (m *machine) spend(steps int) {
	if !m.env.Spend(steps) {
		m.halt()
	}
}

// scan pays for a quick pass over some bytes.
func (m *machine) scan(bytes int) { m.spend(bytes / 512) }

// allocate pays for memory before it is taken.
func (m *machine) allocate(bytes int) {
	if !m.env.Allocate(bytes) {
		m.halt()
	}
}

func (m *machine) push(v value) { m.stack = append(m.stack, v) }

// pop removes everything from base upwards, and returns the first of it, or nil.
func (m *machine) pop(base int) (first value) {
	if len(m.stack) > base {
		first = m.stack[base]
	}
	m.stack = m.stack[:base]
	return first
}

// adjust leaves exactly n values from base upwards.
func (m *machine) adjust(base, n int) []value {
	for len(m.stack) < base+n {
		m.push(value{})
	}
	m.stack = m.stack[:base+n]
	return m.stack[base:]
}

func (m *machine) enter() *frame {
	if m.depth == len(m.frames) {
		if m.depth == script.MaxCallDepth {
			m.fail("%s", script.ErrTooDeep)
		}
		m.frames = append(m.frames, &frame{machine: m})
	}
	f := m.frames[m.depth]
	f.line, f.replaced, f.method = 0, false, false
	m.depth++
	return f
}

func (m *machine) leave() {
	m.depth--
	f := m.frames[m.depth]
	for i := 0; i < len(f.registers); i++ { // quicker than clear, for so few
		f.registers[i] = value{}
	}
	f.registers, f.upvalues, f.varargs, f.next = f.registers[:0], nil, nil, nil
}

// callee returns the function that a call of v runs. site describes v, for an error.
func (m *machine) callee(v value, base int, site *node) *function {
	if v.is(functionKind) {
		return v.function()
	}
	handler := m.metamethod(v, metaCall)
	if !handler.is(functionKind) {
		m.wrongType("call", v, site)
	}
	m.push(value{})
	copy(m.stack[base+1:], m.stack[base:])
	m.stack[base] = v
	return handler.function()
}

func (m *machine) call(fn *function, base int) {
	if fn.builtin != nil {
		top := len(m.stack)
		fn.builtin(m, arguments{m, fn.name, m.stack[base:top:top]})
		if len(m.stack) == top+1 {
			m.stack[base] = m.stack[top]
			m.stack = m.stack[:base+1]
		} else {
			m.stack = append(m.stack[:base], m.stack[top:]...)
		}
		return
	}
	f := m.enter()
	for f.begin(fn, base); fn.definition.run(f) == tailCalled; f.begin(fn, base) {
		fn, f.replaced = f.next, true
	}
	m.leave()
}

// begin moves the arguments from the stack to the frame.
func (f *frame) begin(fn *function, base int) {
	d, args := fn.definition, f.stack[base:]
	if cap(f.registers) < d.registers {
		f.registers = make([]value, d.registers)
	}
	f.registers, f.upvalues, f.line = f.registers[:d.registers], fn.upvalues, d.line
	for i, param := range d.params {
		if i < len(args) {
			f.declare(param, args[i])
		} else {
			f.declare(param, value{})
		}
	}
	if d.variadic {
		f.keepVarargs(d, args[min(len(d.params), len(args)):])
	}
	f.stack = f.stack[:base]
}

func (f *frame) keepVarargs(d *definition, rest []value) {
	var arg value
	if d.dots {
		f.allocate(len(rest) * valueSize)
		f.varargs = append([]value(nil), rest...)
	} else {
		t := f.newTable(len(rest), 1)
		copy(t.array, rest)
		t.add(countKey, integer(len(rest)))
		arg = t.value()
	}
	if d.arg != nil {
		f.declare(d.arg, arg)
	}
}

var countKey = key("n")

func (f *frame) declare(l *local, v value) {
	if l.captured {
		v = f.box(v)
	}
	f.registers[l.register] = v
}

func (m *machine) box(v value) value {
	m.allocate(cellSize)
	return (&cell{value: v}).boxed()
}

// apply calls fn, and returns its first result.
func (m *machine) apply(fn value, args ...value) value {
	m.spend(callSteps)
	base := len(m.stack)
	m.stack = append(m.stack, args...)
	m.call(m.callee(fn, base, nil), base)
	return m.pop(base)
}

// callBack is apply for the library, whose functions count as a level of calls.
func (m *machine) callBack(fn value, args ...value) value {
	m.enter()
	result := m.apply(fn, args...)
	m.leave()
	return result
}

// protect runs body. After an error the stack ends at base.
func (m *machine) protect(base int, body func()) (failure *thrown) {
	depth, returned := m.depth, false
	defer func() {
		if returned {
			return
		}
		for m.stack = m.stack[:base]; m.depth > depth; {
			m.leave()
		}
		switch cause := recover().(type) {
		case nil: // runtime.Goexit
		case *thrown:
			failure = cause
		default:
			panic(cause)
		}
	}()
	body()
	returned = true
	return nil
}
