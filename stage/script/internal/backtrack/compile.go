// Package backtrack finds out what a regular expression costs JavaScript's engine.
//
// The engine matches by backtracking, which can take exponential time, and can be neither counted
// nor interrupted. A [Search] goes the same way through the same syntax tree, and pays as it goes.
package backtrack

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/dlclark/regexp2/v2/syntax"
)

// Pattern is a compiled regular expression.
type Pattern struct {
	unicode   bool
	program   []instruction
	entry     int
	registers int
}

type op uint8

const (
	accept  op = iota
	test       // a node that has no children, and matches in one way at most
	run        // a repeated character
	fork       // next, or else other
	mark       // notes the position in a register
	capture    // ends the group that began at the mark
	forget     // a capture, for another round of a loop
	begin      // a loop
	repeat     // goes round the loop by other, or leaves it by next
	round      // counts one
	look       // matches other, and never goes back into it
)

type instruction struct {
	op          op
	node        *syntax.RegexNode
	next, other int
	register    int
}

// Compile takes a pattern and its flags as JavaScript has them.
func Compile(source, flags string) (*Pattern, error) {
	has := func(flag rune) bool { return strings.ContainsRune(flags, flag) }
	options := syntax.ECMAScript
	for flag, option := range map[rune]syntax.RegexOptions{'i': syntax.IgnoreCase, 'm': syntax.Multiline, 's': syntax.Singleline, 'u': syntax.Unicode} {
		if has(flag) {
			options |= option
		}
	}
	if !has('u') {
		source = splitSurrogates(source)
	}
	tree, err := syntax.Parse(source, syntax.ParseOptions{RegexOptions: options})
	if err != nil {
		return nil, err
	}
	// The first registers are the start and end of each group.
	p := &Pattern{unicode: has('u'), program: []instruction{{op: accept}}, registers: 2 * tree.Captop}
	p.entry = p.compile(tree.Root, 0)
	return p, nil
}

func splitSurrogates(source string) string {
	var split strings.Builder
	for _, c := range source {
		if high, low := utf16.EncodeRune(c); utf16.IsSurrogate(high) {
			fmt.Fprintf(&split, `\u%x\u%x`, high, low)
		} else {
			split.WriteRune(c)
		}
	}
	return split.String()
}

func (p *Pattern) add(i instruction) int {
	p.program = append(p.program, i)
	return len(p.program) - 1
}

func (p *Pattern) reserve(registers int) int {
	p.registers += registers
	return p.registers - registers
}

// compile returns the first instruction of a node, whose last goes on to next.
func (p *Pattern) compile(n *syntax.RegexNode, next int) int {
	switch n.T {
	case syntax.NtConcatenate, syntax.NtGroup:
		for _, child := range slices.Backward(n.Children) {
			next = p.compile(child, next)
		}
		return next
	case syntax.NtAlternate:
		last := len(n.Children) - 1
		rest := p.compile(n.Children[last], next)
		for _, child := range slices.Backward(n.Children[:last]) {
			rest = p.add(instruction{op: fork, next: p.compile(child, next), other: rest})
		}
		return rest
	case syntax.NtCapture:
		start := p.reserve(1)
		end := p.add(instruction{op: capture, node: n, next: next, register: start})
		return p.add(instruction{op: mark, next: p.compile(n.Children[0], end), register: start})
	case syntax.NtResetCapture:
		return p.add(instruction{op: forget, node: n, next: next})
	case syntax.NtLoop, syntax.NtLazyloop:
		rounds := p.reserve(2) // and where the last began
		head := p.add(instruction{op: repeat, node: n, next: next, register: rounds})
		body := p.add(instruction{op: round, next: p.compile(n.Children[0], head), register: rounds})
		p.program[head].other = body
		return p.add(instruction{op: begin, next: head, register: rounds})
	case syntax.NtPosLook, syntax.NtNegLook, syntax.NtAtomic:
		return p.add(instruction{op: look, node: n, next: next, other: p.compile(n.Children[0], 0)})
	default:
		if n.IsOneloopFamily() || n.IsNotoneloopFamily() || n.IsSetloopFamily() {
			return p.add(instruction{op: run, node: n, next: next})
		}
		return p.add(instruction{op: test, node: n, next: next})
	}
}
