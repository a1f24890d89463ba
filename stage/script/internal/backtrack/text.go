package backtrack

import (
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2/syntax"
)

const noCharacter = -1

// read returns the character after a position or before it, and the position on its other side.
func (s *Search) read(at int, backward bool) (c rune, end int) {
	first, end := at, at+1
	if backward {
		if first, end = at-1, at-1; at >= 2 && s.After(s.pattern, at-2) == at {
			first, end = at-2, at-2
		}
	}
	switch {
	case first < 0 || first >= len(s.Text):
		return noCharacter, at
	case s.After(s.pattern, first) == first+1:
		return rune(s.Text[first]), end
	case !backward:
		end++
	}
	return utf16.DecodeRune(rune(s.Text[first]), rune(s.Text[first+1])), end
}

// take matches one character.
func (s *Search) take(n *syntax.RegexNode, at int) (end int, ok bool) {
	switch c, end := s.read(at, isBackward(n)); {
	case c == noCharacter:
		return at, false
	case n.IsSetFamily():
		return end, n.Set.Contains(c)
	default:
		return end, (c == n.Ch) == n.IsOneFamily()
	}
}

func (s *Search) test(n *syntax.RegexNode, at int) (end int, ok bool) {
	switch n.T {
	case syntax.NtOne, syntax.NtNotone, syntax.NtSet:
		return s.take(n, at)
	case syntax.NtMulti:
		return s.literal(n, at)
	case syntax.NtRef:
		return s.reference(n, at)
	case syntax.NtUpdateBumpalong:
		s.skipTo = max(s.skipTo, at)
		return at, true
	}
	before, _ := s.read(at, true)
	after, _ := s.read(at, false)
	switch n.T {
	case syntax.NtBeginning:
		return at, before == noCharacter
	case syntax.NtEnd, syntax.NtEndZ:
		return at, after == noCharacter
	case syntax.NtBol:
		return at, before == noCharacter || syntax.IsECMALineTerminator(before)
	case syntax.NtEol:
		return at, after == noCharacter || syntax.IsECMALineTerminator(after)
	case syntax.NtECMABoundary, syntax.NtNonECMABoundary:
		isBoundary := syntax.IsECMAWordCharWithOptions(n.Options, before) != syntax.IsECMAWordCharWithOptions(n.Options, after)
		return at, isBoundary == (n.T == syntax.NtECMABoundary)
	default:
		return at, n.T != syntax.NtNothing
	}
}

func same(n *syntax.RegexNode, a, b rune) bool {
	return a == b || n.Options&syntax.IgnoreCase != 0 && a != noCharacter && syntax.IsCaseEquivalent(a, b, n.Options)
}

func (s *Search) literal(n *syntax.RegexNode, at int) (end int, ok bool) {
	for i, want := range n.Str {
		if isBackward(n) {
			want = n.Str[len(n.Str)-1-i]
		}
		var c rune
		if c, at = s.read(at, isBackward(n)); !same(n, c, want) {
			return at, false
		}
		s.try(i & 1)
	}
	return at, true
}

// reference matches what a group has captured, or nothing if it has not.
func (s *Search) reference(n *syntax.RegexNode, at int) (end int, ok bool) {
	from, to := s.registers[2*n.M], s.registers[2*n.M+1]
	if from == unset {
		return at, true
	}
	if isBackward(n) {
		from, to = to, from
	}
	for from != to {
		var c, want rune
		want, from = s.read(from, isBackward(n))
		if c, at = s.read(at, isBackward(n)); want == noCharacter || !same(n, c, want) {
			return at, false
		}
		s.try(1)
	}
	return at, true
}
