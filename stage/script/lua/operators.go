package lua

import (
	"math"
	"strings"

	"github.com/framerail/framerail/stage/geom"
)

var (
	metaIndex, metaNewIndex, metaCall = key("__index"), key("__newindex"), key("__call")
	metaEqual, metaLess, metaAtMost   = key("__eq"), key("__lt"), key("__le")
	metaConcat, metaToString, metaOwn = key("__concat"), key("__tostring"), key("__metatable")
)

const longestIndexChain = 100

// arithmetic is an operator on numbers, and the metamethod that stands in for it.
type arithmetic struct {
	event value
	apply func(x, y float64) float64
}

var (
	negation    = arithmetic{key("__unm"), func(x, _ float64) float64 { return -x }}
	arithmetics = map[string]arithmetic{
		"+": {key("__add"), func(x, y float64) float64 { return x + y }},
		"-": {key("__sub"), func(x, y float64) float64 { return x - y }},
		"*": {key("__mul"), func(x, y float64) float64 { return x * y }},
		"/": {key("__div"), func(x, y float64) float64 { return x / y }},
		"%": {key("__mod"), func(x, y float64) float64 { return x - float64(math.Floor(x/y)*y) }},
		"^": {key("__pow"), geom.Pow},
	}
)

func (m *machine) metatable(v value) *table {
	switch {
	case v.is(tableKind):
		return v.table().meta
	case v.is(stringKind):
		return m.stringMeta
	}
	return nil
}

func (m *machine) metamethod(v, event value) value { return m.metatable(v).field(event) }

// either returns the first operand's metamethod, or else the second's.
func (m *machine) either(a, b, event value) value {
	if handler := m.metamethod(a, event); !handler.isNil() {
		return handler
	}
	return m.metamethod(b, event)
}

// wrongType fails, and names the variable or field that site reads, if any.
func (m *machine) wrongType(action string, v value, site *node) {
	for site != nil && site.op == opParens {
		site = site.kids[0]
	}
	if site != nil {
		what, name := map[op]string{opLocal: "local", opUpvalue: "upvalue", opGlobal: "global", opIndex: "field", opPair: "method"}[site.op], site.text
		if site.op == opIndex {
			if name = "?"; site.kids[1].op == opConstant && site.kids[1].value.is(stringKind) {
				name = site.kids[1].value.text()
			}
		}
		if what != "" {
			m.fail("attempt to %s %s '%s' (a %s value)", action, what, name, v.kind())
		}
	}
	m.fail("attempt to %s a %s value", action, v.kind())
}

func (m *machine) index(v, k value, site *node) value {
	for range longestIndexChain {
		var handler value
		if v.is(tableKind) {
			t := v.table()
			if found := m.rawGet(t, k); !found.isNil() || t.meta == nil {
				return found
			}
			if handler = t.meta.field(metaIndex); handler.isNil() {
				return handler
			}
		} else if handler = m.metamethod(v, metaIndex); handler.isNil() {
			m.wrongType("index", v, site)
		}
		if handler.is(functionKind) {
			return m.apply(handler, v, k)
		}
		m.spend(1)
		v, site = handler, nil
	}
	m.fail("loop in gettable")
	return value{}
}

func (m *machine) setIndex(v, k, item value, site *node) {
	for range longestIndexChain {
		handler := m.metamethod(v, metaNewIndex)
		switch {
		case v.is(tableKind) && (handler.isNil() || !m.rawGet(v.table(), k).isNil()):
			m.rawSet(v.table(), k, item)
			return
		case handler.isNil():
			m.wrongType("index", v, site)
		case handler.is(functionKind):
			m.apply(handler, v, k, item)
			return
		}
		m.spend(1)
		v, site = handler, nil
	}
	m.fail("loop in settable")
}

// toNumber converts a number or a string.
func (m *machine) toNumber(v value) (float64, bool) {
	if v.is(stringKind) {
		m.spend(2 + len(v.text())/32)
		return parseNumber(v.text())
	}
	return v.number(), v.isNumber()
}

// calculate applies the operator n to operands of any type.
func (f *frame) calculate(op arithmetic, a, b value, n *node) value {
	f.line = n.line
	x, aFits := f.toNumber(a)
	y, bFits := f.toNumber(b)
	if aFits && bFits {
		return number(op.apply(x, y))
	}
	handler := f.either(a, b, op.event)
	if handler.isNil() && aFits {
		f.wrongType("perform arithmetic on", b, n.kids[1])
	} else if handler.isNil() {
		f.wrongType("perform arithmetic on", a, n.kids[0])
	}
	return f.apply(handler, a, b)
}

func (m *machine) rawEqual(a, b value) bool {
	switch {
	case a.isNumber():
		return b.isNumber() && a.number() == b.number()
	case a.is(stringKind):
		if !b.is(stringKind) || len(a.text()) != len(b.text()) {
			return false
		}
		m.scan(len(a.text()))
		return a.text() == b.text()
	}
	return a == b
}

// compareBy calls the metamethod that both operands have for an event, if they do.
func (m *machine) compareBy(event, a, b value) (result, found bool) {
	handler := m.metamethod(a, event)
	if handler.isNil() || !m.rawEqual(handler, m.metamethod(b, event)) {
		return false, false
	}
	return m.apply(handler, a, b).isTrue(), true
}

func (m *machine) equal(a, b value) bool {
	if same := m.rawEqual(a, b); same || !a.is(tableKind) || !b.is(tableKind) {
		return same
	}
	result, _ := m.compareBy(metaEqual, a, b)
	return result
}

func (m *machine) less(a, b value, orEqual bool) bool {
	switch {
	case a.kind() != b.kind():
		m.fail("attempt to compare %s with %s", a.kind(), b.kind())
	case a.isNumber():
		return a.number() < b.number() || orEqual && a.number() == b.number()
	case a.is(stringKind):
		m.scan(min(len(a.text()), len(b.text())))
		order := strings.Compare(a.text(), b.text())
		return order < 0 || orEqual && order == 0
	}
	if orEqual {
		if result, found := m.compareBy(metaAtMost, a, b); found {
			return result
		}
		a, b = b, a
	}
	result, found := m.compareBy(metaLess, a, b)
	if !found {
		m.fail("attempt to compare two %s values", a.kind())
	}
	return result != orEqual
}

func isTextual(v value) bool { return v.isNumber() || v.is(stringKind) }

// concat joins the values from base upwards, from the right, and pops them.
func (m *machine) concat(base int, sites []*node) value {
	for joined := false; len(m.stack) > base+1; joined = true {
		last := len(m.stack) - 1
		first := last + 1
		for first > base && isTextual(m.stack[first-1]) {
			first--
		}
		if first < last {
			m.stack = append(m.stack[:first], m.join(m.stack[first:], ""))
			continue
		}
		a, b := m.stack[last-1], m.stack[last]
		handler := m.either(a, b, metaConcat)
		switch {
		case !handler.isNil():
		case !isTextual(a):
			m.wrongType("concatenate", a, sites[last-1-base])
		case joined:
			m.wrongType("concatenate", b, nil)
		default:
			m.wrongType("concatenate", b, sites[last-base])
		}
		result := m.apply(handler, a, b)
		m.stack = append(m.stack[:last-1], result)
	}
	return m.pop(base)
}

// join makes one string of strings and numbers, and overwrites the numbers.
func (m *machine) join(parts []value, separator string) value {
	size := len(separator) * max(len(parts)-1, 0)
	for i, part := range parts {
		if part.isNumber() {
			m.spend(2)
			parts[i] = text(formatNumber(part.number()))
		}
		size += len(parts[i].text())
	}
	m.allocate(size)
	var joined strings.Builder
	joined.Grow(size)
	for i, part := range parts {
		if i > 0 {
			joined.WriteString(separator)
		}
		joined.WriteString(part.text())
	}
	return text(joined.String())
}
