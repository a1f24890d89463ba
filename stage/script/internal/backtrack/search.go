package backtrack

import (
	"slices"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2/syntax"
)

const (
	triesPerStep = 8
	unset        = -1
	mostChoices  = 100_000 // the engine's stack has this many words, and fails the match when it is full
)

// Search matches patterns against one text. It keeps its memory from one call to the next.
type Search struct {
	Text  []uint16
	Spend func(steps int) // panics to end the search

	pattern   *Pattern
	registers []int
	choices   []choice
	changes   []change
	tries     int // not yet paid for
	skipTo    int // no match begins before this, if the present try fails
}

// choice is a way that has not been tried yet.
type choice struct {
	pc, at  int
	changes int
	left    int // for a run: how many characters it may still give back or, if lazy, take
}

type change struct{ register, was int }

// Find returns the bounds of the first match at or after start, or only at start if anchored.
func (s *Search) Find(p *Pattern, start int, anchored bool) (from, to int, found bool) {
	s.pattern, s.registers, s.changes, s.choices = p, s.registers[:0], s.changes[:0], s.choices[:0]
	for range p.registers {
		s.registers = append(s.registers, unset)
	}
	s.tries = 0
	s.Spend(1 + p.registers/(4*triesPerStep))
	if start > 0 && start < len(s.Text) && s.After(p, start-1) > start {
		start-- // it was inside a surrogate pair
	}
	for from = start; from <= len(s.Text); from = s.After(p, s.skipTo) {
		s.skipTo = from
		if to, found = s.match(p.entry, from); found || anchored {
			break
		}
	}
	return from, to, found
}

// After returns the position one character on.
func (s *Search) After(p *Pattern, at int) int {
	if p.unicode && at+1 < len(s.Text) && utf16.DecodeRune(rune(s.Text[at]), rune(s.Text[at+1])) > 0xffff {
		return at + 2
	}
	return at + 1
}

func (s *Search) try(count int) {
	const batch = 8 * triesPerStep
	if s.tries += count; s.tries >= batch {
		s.Spend(s.tries / triesPerStep)
		s.tries %= triesPerStep
	}
}

func (s *Search) set(register, value int) {
	s.try(2)
	s.changes = append(s.changes, change{register, s.registers[register]})
	s.registers[register] = value
}

func (s *Search) undo(changes int) {
	for _, c := range slices.Backward(s.changes[changes:]) {
		s.registers[c.register] = c.was
	}
	s.changes = s.changes[:changes]
}

func (s *Search) offer(pc, at, left int) {
	s.choices = append(s.choices, choice{pc, at, len(s.changes), left})
}

// match leaves no choices of its own behind, and if it fails, no changes.
func (s *Search) match(pc, at int) (end int, ok bool) {
	choices, changes := len(s.choices), len(s.changes)
	for pc != 0 && len(s.choices) < mostChoices {
		s.try(1)
		for pc, at, ok = s.execute(pc, at); !ok; pc, at, ok = s.resume() {
			if len(s.choices) == choices {
				s.undo(changes)
				return 0, false
			}
		}
	}
	s.choices = s.choices[:choices]
	return at, true
}

func (s *Search) execute(pc, at int) (next, end int, ok bool) {
	i := &s.pattern.program[pc]
	switch n := i.node; i.op {
	case test:
		at, ok = s.test(n, at)
		return i.next, at, ok
	case run:
		at, ok = s.run(pc, n, at)
		return i.next, at, ok
	case fork:
		s.offer(i.other, at, 0)
	case mark:
		s.set(i.register, at)
	case capture:
		s.set(2*n.M, min(s.registers[i.register], at)) // a lookbehind goes backwards
		s.set(2*n.M+1, max(s.registers[i.register], at))
	case forget:
		s.set(2*n.M, unset)
	case begin:
		s.set(i.register, 0)
	case round:
		s.set(i.register, s.registers[i.register]+1)
		s.set(i.register+1, at)
	case repeat:
		next, ok = s.repeat(i, at)
		return next, at, ok
	case look:
		if end, ok = s.match(i.other, at); n.T == syntax.NtAtomic {
			at = end
		}
		return i.next, at, ok != (n.T == syntax.NtNegLook)
	case accept:
	}
	return i.next, at, true
}

func (s *Search) repeat(i *instruction, at int) (next int, ok bool) {
	switch rounds := s.registers[i.register]; {
	case rounds < i.node.M:
		return i.other, true
	case rounds > i.node.M && at == s.registers[i.register+1]: // a round that matched nothing
		return 0, false
	case rounds >= i.node.N:
		return i.next, true
	case i.node.T == syntax.NtLazyloop:
		s.offer(i.other, at, 0)
		return i.next, true
	default:
		s.offer(i.next, at, 0)
		return i.other, true
	}
}

func isLazy(n *syntax.RegexNode) bool {
	return n.T == syntax.NtOnelazy || n.T == syntax.NtNotonelazy || n.T == syntax.NtSetlazy
}

func isBackward(n *syntax.RegexNode) bool { return n.Options&syntax.RightToLeft != 0 }

func (s *Search) run(pc int, n *syntax.RegexNode, at int) (end int, ok bool) {
	most, taken := n.N, 0
	if isLazy(n) {
		most = n.M
	}
	for ; taken < most; taken++ {
		if end, ok = s.take(n, at); !ok {
			break
		}
		at = end
	}
	s.try(taken / 2)
	left := taken - n.M
	if isLazy(n) {
		left = n.N - n.M
	}
	if taken >= n.M && left > 0 && !n.IsAtomicloopFamily() {
		s.offer(pc, at, left)
	}
	return at, taken >= n.M
}

// resume takes the latest choice.
func (s *Search) resume() (pc, at int, ok bool) {
	c := s.choices[len(s.choices)-1]
	s.choices = s.choices[:len(s.choices)-1]
	if s.undo(c.changes); c.left == 0 {
		return c.pc, c.at, true
	}
	s.try(1)
	i := &s.pattern.program[c.pc]
	if isLazy(i.node) {
		at, ok = s.take(i.node, c.at)
	} else {
		_, at = s.read(c.at, !isBackward(i.node))
		ok = true
	}
	if ok && c.left > 1 {
		s.offer(c.pc, at, c.left-1)
	}
	return i.next, at, ok
}
