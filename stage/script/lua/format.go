package lua

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// directive is what follows a % in string.format, with the meaning that it has in C.
type directive struct {
	flags            string
	width, precision int // the precision is -1 if there is none
	verb             byte
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func stringFormat(m *machine, a arguments) {
	out := buffer{m: m}
	for template, i := a.text(1), 1; ; {
		before, after, found := strings.Cut(template, "%")
		if out.add(before); !found {
			m.push(text(out.String()))
			return
		}
		m.spend(4)
		if strings.HasPrefix(after, "%") {
			out.add("%")
			template = after[1:]
			continue
		}
		if i++; i > len(a.values) {
			a.wrong(i, "no value")
		}
		var d directive
		d, template = m.parseDirective(after)
		out.add(d.format(a, i))
	}
}

func (m *machine) parseDirective(s string) (d directive, rest string) {
	const flags = "-+ #0"
	end := span(s, 0, func(c byte) bool { return strings.IndexByte(flags, c) >= 0 })
	if end > len(flags) {
		m.fail("invalid format (repeated flags)")
	}
	d.flags, rest, d.precision = s[:end], s[end:], -1
	digits := func() int {
		end := span(rest, 0, isDigit)
		if end > 2 {
			m.fail("invalid format (width or precision too long)")
		}
		n, _ := strconv.Atoi(rest[:end])
		rest = rest[end:]
		return n
	}
	if d.width = digits(); strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = digits()
	}
	if rest == "" || strings.IndexByte("cdiouxXeEfgGqs", rest[0]) < 0 {
		m.fail("invalid option '%%%s' to 'format'", rest[:min(len(rest), 1)])
	}
	d.verb = rest[0]
	return d, rest[1:]
}

var quoting = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)

func (d directive) format(a arguments, i int) string {
	switch d.verb {
	case 'c':
		return d.pad("", string([]byte{byte(a.integer(i))}), false)
	case 'q':
		a.m.spend(len(a.text(i)) / 32)
		return `"` + quoting.Replace(a.text(i)) + `"`
	case 's':
		s, ok := a.m.toString(a.at(i)).toText()
		if !ok {
			a.expected(i, stringKind)
		}
		if d.precision >= 0 {
			s = s[:min(len(s), d.precision)]
		}
		return d.pad("", s, false)
	case 'd', 'i':
		n := truncate(a.number(i))
		return d.whole(d.sign(n < 0), strings.TrimPrefix(strconv.FormatInt(n, 10), "-"))
	case 'o', 'u', 'x', 'X':
		return d.unsigned(a.number(i))
	}
	return d.float(a.number(i))
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (d directive) pad(prefix, body string, mayBeZeros bool) string {
	switch missing := max(d.width-len(prefix)-len(body), 0); {
	case d.has('-'):
		return prefix + body + strings.Repeat(" ", missing)
	case d.has('0') && mayBeZeros:
		return prefix + strings.Repeat("0", missing) + body
	default:
		return strings.Repeat(" ", missing) + prefix + body
	}
}

func (d directive) cased(s string) string {
	if d.verb < 'a' {
		return strings.ToUpper(s)
	}
	return s
}

func (d directive) whole(prefix, digits string) string {
	if digits == "0" && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if d.verb == 'o' && d.has('#') && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return d.cased(d.pad(prefix, digits, d.precision < 0))
}

func (d directive) unsigned(x float64) string {
	n, base, prefix := uint64(truncate(x)), 16, ""
	if x >= 1<<63 {
		n = uint64(truncate(x-1<<63)) ^ 1<<63
	}
	switch {
	case d.verb == 'o':
		base = 8
	case d.verb == 'u':
		base = 10
	case d.has('#') && n != 0:
		prefix = "0x"
	}
	return d.whole(prefix, strconv.FormatUint(n, base))
}

func (d directive) float(x float64) string {
	sign, size := d.sign(x == x && math.Signbit(x)), math.Abs(x)
	if x != x || math.IsInf(x, 0) {
		return d.cased(d.pad(sign, formatNumber(size), false))
	}
	precision, verb := d.precision, d.verb|0x20
	if precision < 0 {
		precision = 6
	}
	if verb == 'g' && d.has('#') { // it keeps its zeros, and so is one of the other two forms
		precision = max(precision, 1) - 1
		_, power, _ := strings.Cut(strconv.FormatFloat(size, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(power); exponent < -4 || exponent > precision {
			verb = 'e'
		} else {
			verb, precision = 'f', precision-exponent
		}
	}
	body := strconv.FormatFloat(size, verb, precision, 64)
	if d.has('#') && !strings.Contains(body, ".") {
		end := span(body, 0, isDigit)
		body = fmt.Sprint(body[:end], ".", body[end:])
	}
	return d.cased(d.pad(sign, body, true))
}
