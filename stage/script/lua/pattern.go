package lua

import "strings"

const (
	mostCaptures = 32
	deepestMatch = 5000

	triesPerStep = 16

	unfinished = -1 // as a capture's end
	positional = -2
)

// matcher matches one of Lua's patterns by backtracking, and pays for each try.
type matcher struct {
	m                *machine
	subject, pattern string
	captures         [mostCaptures]struct{ from, to int32 }
	count            int // of captures begun
	tries, depth     int
}

// next finds the first match from start on. Without one, to is negative.
func (p *matcher) next(start int, anchored bool) (from, to int) {
	for from = start; from <= len(p.subject); from++ {
		p.count = 0
		if to = p.match(from, 0); to >= 0 || anchored {
			return from, to
		}
	}
	return 0, -1
}

func (p *matcher) pay(tries int) {
	if p.tries += tries; p.tries >= triesPerStep {
		p.m.spend(p.tries / triesPerStep)
		p.tries %= triesPerStep
	}
}

// match returns where the pattern from at on ends, if it matches the subject from s on, or else -1.
func (p *matcher) match(s, at int) int {
	if p.depth++; p.depth > deepestMatch {
		p.m.fail("pattern too complex")
	}
	end := p.matchItems(s, at)
	p.depth--
	return end
}

func (p *matcher) matchItems(s, at int) int {
	for s >= 0 && at < len(p.pattern) {
		p.pay(2)
		switch rest := p.pattern[at:]; {
		case strings.HasPrefix(rest, "()"):
			return p.open(s, at+2, positional)
		case rest[0] == '(':
			return p.open(s, at+1, unfinished)
		case rest[0] == ')':
			return p.close(s, at+1)
		case rest == "$":
			if s < len(p.subject) {
				return -1
			}
			return s
		case strings.HasPrefix(rest, "%b"):
			s, at = p.balanced(s, rest[2:]), at+4
		case strings.HasPrefix(rest, "%f"):
			s, at = p.frontier(s, at+2)
		case rest[0] == '%' && len(rest) > 1 && isDigit(rest[1]):
			s, at = p.again(s, int(rest[1])-'1'), at+2
		default:
			class := p.classAt(at)
			if at += len(class); at < len(p.pattern) && strings.IndexByte("?*+-", p.pattern[at]) >= 0 {
				return p.repeat(s, class, at)
			}
			if !p.has(s, class) {
				return -1
			}
			s++
		}
	}
	return s
}

// repeat matches a class as often as the quantifier at the given place allows, and then the rest.
func (p *matcher) repeat(s int, class string, at int) int {
	least, most := s, s
	switch p.pattern[at] {
	case '-':
		for ; ; s++ {
			if end := p.match(s, at+1); end >= 0 || !p.has(s, class) {
				return end
			}
		}
	case '?':
		if p.has(s, class) {
			most++
		}
	case '+':
		least++
		fallthrough
	default:
		for p.has(most, class) {
			most++
		}
	}
	for ; most >= least; most-- {
		if end := p.match(most, at+1); end >= 0 {
			return end
		}
	}
	return -1
}

func (p *matcher) open(s, at int, mark int32) int {
	if p.count == mostCaptures {
		p.m.fail("too many captures")
	}
	p.captures[p.count].from, p.captures[p.count].to = int32(s), mark
	p.count++
	end := p.match(s, at)
	if end < 0 {
		p.count--
	}
	return end
}

func (p *matcher) close(s, at int) int {
	i := p.count - 1
	for i >= 0 && p.captures[i].to != unfinished {
		i--
	}
	if i < 0 {
		p.m.fail("invalid pattern capture")
	}
	p.captures[i].to = int32(s)
	end := p.match(s, at)
	if end < 0 {
		p.captures[i].to = unfinished
	}
	return end
}

func (p *matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		p.m.fail("unbalanced pattern")
	}
	if !strings.HasPrefix(p.subject[s:], pair[:1]) {
		return -1
	}
	for open := 1; s+1 < len(p.subject); {
		p.pay(1)
		switch s++; p.subject[s] {
		case pair[1]:
			if open--; open == 0 {
				return s + 1
			}
		case pair[0]:
			open++
		}
	}
	return -1
}

func (p *matcher) frontier(s, at int) (end, next int) {
	if !strings.HasPrefix(p.pattern[at:], "[") {
		p.m.fail("missing '[' after '%%f' in pattern")
	}
	var before, here byte
	if s > 0 {
		before = p.subject[s-1]
	}
	if s < len(p.subject) {
		here = p.subject[s]
	}
	set := p.classAt(at)
	if inSet(before, set) || !inSet(here, set) {
		s = -1
	}
	return s, at + len(set)
}

// again matches the text of an earlier capture.
func (p *matcher) again(s, i int) int {
	if i < 0 || i >= p.count || p.captures[i].to == unfinished {
		p.m.fail("invalid capture index")
	}
	c := p.captures[i]
	if c.to == positional {
		return -1
	}
	if p.pay(int(c.to-c.from) / 32); !strings.HasPrefix(p.subject[s:], p.subject[c.from:c.to]) {
		return -1
	}
	return s + int(c.to-c.from)
}

// classAt returns the part of the pattern that stands for one byte.
func (p *matcher) classAt(at int) string {
	rest := p.pattern[at:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			p.m.fail("malformed pattern (ends with '%%')")
		}
		return rest[:2]
	case '[':
		first := 1
		if strings.HasPrefix(rest, "[^") {
			first++
		}
		for i := first; i < len(rest); i++ {
			if rest[i] == ']' && i > first {
				p.pay(i / 8)
				return rest[:i+1]
			} else if rest[i] == '%' {
				i++
			}
		}
		p.m.fail("malformed pattern (missing ']')")
	}
	return rest[:1]
}

func (p *matcher) has(s int, class string) bool {
	if p.pay(1 + len(class)/8); s >= len(p.subject) {
		return false
	}
	switch c := p.subject[s]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(c, class[1])
	case '[':
		return inSet(c, class)
	default:
		return c == class[0]
	}
}

func inSet(c byte, set string) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for i := 0; i < len(set); i++ {
		found := set[i] == c
		if set[i] == '%' && i+1 < len(set) {
			i++
			found = inClass(c, set[i])
		} else if i+2 < len(set) && set[i+1] == '-' {
			found = set[i] <= c && c <= set[i+2]
			i += 2
		}
		if found {
			return !negated
		}
	}
	return negated
}

// inClass goes by the C locale.
func inClass(c, class byte) bool {
	if !isLetter(class) {
		return c == class
	}
	var found bool
	switch class | 0x20 {
	case 'a':
		found = isLetter(c)
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = isDigit(c)
	case 'l':
		found = 'a' <= c && c <= 'z'
	case 'p':
		found = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		found = isSpace(c)
	case 'u':
		found = 'A' <= c && c <= 'Z'
	case 'w':
		found = isLetter(c) || isDigit(c)
	case 'x':
		found = isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f'
	case 'z':
		found = c == 0
	default:
		return c == class
	}
	return found == (class >= 'a')
}

// capture returns one of the last match's captures. With none, the first is the whole match.
func (p *matcher) capture(i, from, to int) value {
	switch c := p.captures[i]; {
	case i >= p.count && i > 0:
		p.m.fail("invalid capture index")
	case i >= p.count:
	case c.to == unfinished:
		p.m.fail("unfinished capture")
	case c.to == positional:
		return integer(int(c.from) + 1)
	default:
		from, to = int(c.from), int(c.to)
	}
	return p.m.part(p.subject, p.subject[from:to])
}

func (p *matcher) pushCaptures(count, from, to int) {
	for i := range count {
		p.m.push(p.capture(i, from, to))
	}
}
