package lua

import (
	"math"
	"slices"
	"strings"
)

func stringLibrary() library {
	return library{
		"byte":    stringByte,
		"char":    stringChar,
		"find":    func(m *machine, a arguments) { search(m, a, true) },
		"format":  stringFormat,
		"gfind":   stringGmatch,
		"gmatch":  stringGmatch,
		"gsub":    stringGsub,
		"len":     func(m *machine, a arguments) { m.push(integer(len(a.text(1)))) },
		"lower":   editing(func(b []byte) { flipCase(b, 'A') }),
		"match":   func(m *machine, a arguments) { search(m, a, false) },
		"rep":     stringRep,
		"reverse": editing(slices.Reverse[[]byte]),
		"sub": func(m *machine, a arguments) {
			s := a.text(1)
			a.number(2)
			m.push(m.part(s, slice(s, a.offset(2, 0, s), a.offset(3, -1, s))))
		},
		"upper": editing(func(b []byte) { flipCase(b, 'a') }),
	}
}

// offset reads a position in s, which may count from its end.
func (a arguments) offset(i, missing int, s string) int {
	at := int64(missing)
	if !a.at(i).isNil() {
		at = truncate(a.number(i))
	}
	if at < 0 {
		at += int64(len(s)) + 1
	}
	return int(min(max(at, 0), int64(len(s))+1))
}

func slice(s string, first, last int) string {
	if first, last = max(first, 1), min(last, len(s)); first <= last {
		return s[first-1 : last]
	}
	return ""
}

// part returns a part of whole, as a copy if it would keep much more than itself alive.
func (m *machine) part(whole, part string) value {
	if len(whole) > 2*len(part)+shortText {
		m.allocate(len(part))
		part = strings.Clone(part)
	}
	return text(part)
}

func editing(edit func([]byte)) func(*machine, arguments) {
	return func(m *machine, a arguments) {
		s := a.text(1)
		m.allocate(len(s))
		m.spend(len(s) / 64)
		edited := []byte(s)
		edit(edited)
		m.push(text(string(edited)))
	}
}

func flipCase(b []byte, first byte) {
	for i, c := range b {
		if c-first < 26 {
			b[i] ^= 0x20
		}
	}
}

func stringByte(m *machine, a arguments) {
	s := a.text(1)
	first := a.offset(2, 1, s)
	bytes := slice(s, first, a.offset(3, first, s))
	if len(bytes)+len(a.values) > mostResults {
		m.fail("stack overflow (string slice too long)")
	}
	m.spend(len(bytes) / 8)
	for i := range len(bytes) {
		m.push(integer(int(bytes[i])))
	}
}

func stringChar(m *machine, a arguments) {
	m.allocate(len(a.values))
	bytes := make([]byte, len(a.values))
	for i := range bytes {
		c := a.integer(i + 1)
		if c < 0 || c > math.MaxUint8 {
			a.wrong(i+1, "invalid value")
		}
		bytes[i] = byte(c)
	}
	m.push(text(string(bytes)))
}

func stringRep(m *machine, a arguments) {
	s, count := a.text(1), max(a.integer(2), 0)
	m.allocate(int(min(int64(len(s))*int64(count), math.MaxInt32)))
	m.push(text(strings.Repeat(s, count)))
}

// search is find, or else match.
func search(m *machine, a arguments, isFind bool) {
	s, pattern := a.text(1), a.text(2)
	start := max(a.offset(3, 1, s)-1, 0)
	if isFind && (a.at(4).isTrue() || !strings.ContainsAny(pattern, "^$*+?.([%-")) {
		at := strings.Index(s[start:], pattern)
		if at < 0 {
			m.spend((len(s) - start) / 128)
			m.push(value{})
			return
		}
		m.spend((at + len(pattern)) / 128)
		m.stack = append(m.stack, integer(start+at+1), integer(start+at+len(pattern)))
		return
	}
	pattern, anchored := strings.CutPrefix(pattern, "^")
	p := matcher{m: m, subject: s, pattern: pattern}
	switch from, to := p.next(start, anchored); {
	case to < 0:
		m.push(value{})
	case isFind:
		m.stack = append(m.stack, integer(from+1), integer(to))
		p.pushCaptures(p.count, from, to)
	default:
		p.pushCaptures(max(p.count, 1), from, to)
	}
}

func stringGmatch(m *machine, a arguments) {
	s, pattern, start := a.text(1), a.text(2), 0
	m.allocate(2 * functionSize)
	m.push((&function{state: []value{text(s), text(pattern)}, builtin: func(m *machine, _ arguments) {
		p := matcher{m: m, subject: s, pattern: pattern}
		if from, to := p.next(start, false); to >= 0 {
			start = max(to, from+1)
			p.pushCaptures(max(p.count, 1), from, to)
		}
	}}).value())
}

// buffer builds a string, and pays for it as it grows.
type buffer struct {
	m *machine
	strings.Builder
}

func (b *buffer) add(s string) {
	if b.Len()+len(s) > b.Cap() {
		b.m.allocate(2*b.Len() + len(s))
		b.Grow(b.Len() + len(s))
	}
	b.WriteString(s)
}

func stringGsub(m *machine, a arguments) {
	s, replacement := a.text(1), a.at(3)
	pattern, anchored := strings.CutPrefix(a.text(2), "^")
	most := a.integerOr(4, len(s)+1)
	if replacement.kind() < numberKind {
		a.wrong(3, "string/function/table expected")
	}
	p, out := matcher{m: m, subject: s, pattern: pattern}, buffer{m: m}
	copied, count := 0, 0
	for start := 0; count < most && (count == 0 || !anchored); count++ {
		from, to := p.next(start, anchored)
		if to < 0 {
			break
		}
		out.add(s[copied:from])
		p.replace(&out, replacement, from, to)
		copied, start = to, max(to, from+1)
	}
	out.add(s[copied:])
	m.stack = append(m.stack, text(out.String()), integer(count))
}

func (p *matcher) replace(out *buffer, replacement value, from, to int) {
	m, whole := p.m, p.subject[from:to]
	if template, ok := replacement.toText(); ok {
		for {
			m.spend(1)
			before, after, found := strings.Cut(template, "%")
			switch out.add(before); {
			case !found:
				return
			case after == "": // Lua reads the byte that ends a C string
				out.add("\x00")
				return
			case after[0] == '0':
				out.add(whole)
			case isDigit(after[0]):
				out.add(plainText(p.capture(int(after[0]-'1'), from, to)))
			default:
				out.add(after[:1])
			}
			template = after[1:]
		}
	}
	var result value
	if base := len(m.stack); replacement.is(tableKind) {
		result = m.index(replacement, p.capture(0, from, to), nil)
	} else {
		p.pushCaptures(max(p.count, 1), from, to)
		result = m.callBack(replacement, m.stack[base:]...)
		m.pop(base)
	}
	switch s, ok := result.toText(); {
	case !result.isTrue():
		out.add(whole)
	case ok:
		out.add(s)
	default:
		m.fail("invalid replacement value (a %s)", result.kind())
	}
}
