package lua

import (
	"errors"
	"strconv"
	"strings"
)

func baseLibrary() library {
	pairsStep := (&function{name: "next", builtin: baseNext}).value()
	ipairsStep := (&function{name: "(for generator)", builtin: func(m *machine, a arguments) {
		i := a.integer(2) + 1
		if v := a.table(1).item(i); !v.isNil() {
			m.stack = append(m.stack, integer(i), v)
		}
	}}).value()
	return library{
		"assert":       baseAssert,
		"error":        baseError,
		"getmetatable": baseGetMetatable,
		"ipairs":       func(m *machine, a arguments) { m.stack = append(m.stack, ipairsStep, a.table(1).value(), number(0)) },
		"next":         baseNext,
		"pairs":        func(m *machine, a arguments) { m.stack = append(m.stack, pairsStep, a.table(1).value(), value{}) },
		"pcall":        func(m *machine, a arguments) { m.try(a.any(1), a.values[1:]) },
		"rawequal":     func(m *machine, a arguments) { m.push(boolean(m.rawEqual(a.any(1), a.any(2)))) },
		"rawget":       func(m *machine, a arguments) { m.push(m.rawGet(a.table(1), a.any(2))) },
		"rawset":       func(m *machine, a arguments) { m.rawSet(a.table(1), a.any(2), a.any(3)); m.push(a.at(1)) },
		"select":       baseSelect,
		"setmetatable": baseSetMetatable,
		"tonumber":     baseToNumber,
		"tostring":     func(m *machine, a arguments) { m.push(m.toString(a.any(1))) },
		"type":         func(m *machine, a arguments) { m.push(text(a.any(1).kind().String())) },
		"unpack":       baseUnpack,
		"xpcall":       baseXpcall,
	}
}

func baseAssert(m *machine, a arguments) {
	switch {
	case a.any(1).isTrue():
		m.stack = append(m.stack, a.values...)
	case a.at(2).isNil():
		m.fail("assertion failed!")
	default:
		m.allocate(len(a.text(2)))
		m.fail("%s", a.text(2))
	}
}

func baseError(m *machine, a arguments) {
	v := a.at(1)
	if level := a.integerOr(2, 1); level > 0 && isTextual(v) {
		v = m.join([]value{text(m.where(level)), v}, "")
	}
	m.throw(v)
}

// try pushes true and the results of a call, or false and its error, which it then reports.
func (m *machine) try(fn value, args []value) (failed bool) {
	const stepsOfAnError = 20
	base := len(m.stack)
	failure := m.protect(base, func() {
		m.enter()
		m.stack = append(append(m.stack, boolean(true)), args...)
		m.call(m.callee(fn, base+1, nil), base+1)
		m.leave()
	})
	if failure == nil {
		return false
	}
	if failure.fatal {
		panic(failure)
	}
	m.spend(stepsOfAnError)
	m.stack = append(m.stack, boolean(false), failure.value)
	return true
}

func baseXpcall(m *machine, a arguments) {
	base, handler := len(m.stack), a.any(2)
	if m.try(a.at(1), nil) {
		m.try(handler, []value{m.pop(base + 1)})
		m.stack[base+1] = m.adjust(base+1, 2)[1]
		m.stack = m.stack[:base+2]
	}
}

func baseGetMetatable(m *machine, a arguments) {
	meta := m.metatable(a.any(1))
	if shown := meta.field(metaOwn); meta == nil || !shown.isNil() {
		m.push(shown)
	} else {
		m.push(meta.value())
	}
}

func baseSetMetatable(m *machine, a arguments) {
	t, meta := a.table(1), a.at(2)
	if len(a.values) < 2 || !meta.isNil() && !meta.is(tableKind) {
		a.wrong(2, "nil or table expected")
	}
	if !t.meta.field(metaOwn).isNil() {
		m.fail("cannot change a protected metatable")
	}
	t.meta = meta.table()
	m.push(t.value())
}

func baseNext(m *machine, a arguments) {
	t := a.table(1)
	k, v, next := m.from(t, m.after(t, a.at(2)))
	if m.push(k); next != 0 {
		m.push(v)
	}
}

func baseSelect(m *machine, a arguments) {
	n := len(a.values)
	if first := a.at(1); first.is(stringKind) && strings.HasPrefix(first.text(), "#") {
		m.push(integer(n - 1))
		return
	}
	i := a.integer(1)
	if i < 0 {
		i += n
	}
	if i < 1 {
		a.wrong(1, "index out of range")
	}
	m.stack = append(m.stack, a.values[min(i, n):]...)
}

func baseToNumber(m *machine, a arguments) {
	var (
		x  float64
		ok bool
	)
	if base := a.integerOr(2, 10); base == 10 {
		x, ok = m.toNumber(a.any(1))
	} else {
		digits := a.text(1)
		if base < 2 || base > 36 {
			a.wrong(2, "base out of range")
		}
		m.spend(len(digits) / 32)
		x, ok = parseUnsigned(digits, base)
	}
	if ok {
		m.push(number(x))
	} else {
		m.push(value{})
	}
}

// parseUnsigned reads what C's strtoul does, with space around it.
func parseUnsigned(digits string, base int) (float64, bool) {
	digits, negative := strings.CutPrefix(strings.ToLower(strings.Trim(digits, " \t\n\v\f\r")), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if negative && err == nil {
		n = -n
	}
	return float64(n), err == nil || errors.Is(err, strconv.ErrRange)
}

func (m *machine) toString(v value) value {
	if handler := m.metamethod(v, metaToString); !handler.isNil() {
		return m.callBack(handler, v)
	}
	m.spend(2)
	return text(plainText(v))
}

// plainText shows a table or a function without its address, which differs between runs.
func plainText(v value) string {
	if s, ok := v.toText(); ok {
		return s
	}
	if v.is(booleanKind) {
		return strconv.FormatBool(v.isTrue())
	}
	return v.kind().String()
}

func baseUnpack(m *machine, a arguments) {
	t := a.table(1)
	first, last := a.integerOr(2, 1), a.integerOr(3, t.length())
	if last-first+1+len(a.values) > mostResults {
		m.fail("too many results to unpack")
	}
	m.spend(max(last-first, 0) / 8)
	for i := first; i <= last; i++ {
		m.push(t.item(i))
	}
}
