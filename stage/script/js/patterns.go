package js

// The engine matches regular expressions by backtracking, which cannot be counted or
// interrupted. A pattern that has a choice inside a loop may take exponential time. So such
// a one first gets a trial run here, which goes the same way and pays for each try.
// Only the cost is taken from it. Go cannot parse lookarounds and backreferences, which get no trial.

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/dop251/goja"
)

// trialFor returns nil for a pattern that needs no trial, or cannot have one.
func trialFor(pattern, flags string) *syntax.Prog {
	mode := syntax.Perl
	for flag, meaning := range map[string]syntax.Flags{"i": syntax.FoldCase, "s": syntax.DotNL} {
		if strings.Contains(flags, flag) {
			mode |= meaning
		}
	}
	if strings.Contains(flags, "m") {
		mode &^= syntax.OneLine
	}
	parsed, err := syntax.Parse(pattern, mode)
	if err != nil || !choosesInALoop(parsed, false) {
		return nil
	}
	program, _ := syntax.Compile(parsed.Simplify()) // it never fails
	return program
}

func choosesInALoop(r *syntax.Regexp, inLoop bool) bool {
	loops := r.Op == syntax.OpStar || r.Op == syntax.OpPlus || r.Op == syntax.OpRepeat && r.Min != r.Max
	if inLoop && (loops || r.Op == syntax.OpQuest || r.Op == syntax.OpAlternate) {
		return true
	}
	return slices.ContainsFunc(r.Sub, func(sub *syntax.Regexp) bool { return choosesInALoop(sub, inLoop || loops) })
}

func (e *engine) trial(pattern, flags string) *syntax.Prog {
	const remembered = 64
	name := [2]string{pattern, flags}
	if _, known := e.trials[name]; !known {
		if len(e.trials)%remembered == 0 {
			e.trials = map[[2]string]*syntax.Prog{}
		}
		e.trials[name] = trialFor(pattern, flags)
	}
	return e.trials[name]
}

func (e *engine) beforeMatching(call *goja.FunctionCall) {
	pattern, isObject := call.This.(*goja.Object)
	text, isText := call.Argument(0).(goja.String)
	if !isObject || !isText || pattern.ClassName() != "RegExp" {
		return
	}
	flags, start := pattern.Get("flags").String(), 0
	if strings.ContainsAny(flags, "gy") { // it goes through the text a match at a time
		start = count(pattern.Get("lastIndex"))
	}
	if start == 0 {
		e.spend(text.Length() / 4)
	}
	if program := e.trial(pattern.Get("source").String(), flags); program != nil {
		t := trialRun{engine: e, program: program, text: text, entered: slices.Repeat([]int{-1}, len(program.Inst))}
		for start <= text.Length() && !t.matches(start) && !strings.Contains(flags, "y") {
			start++
		}
	}
}

type trialRun struct {
	engine  *engine
	program *syntax.Prog
	text    goja.String
	entered []int // where the present path last took each first branch, so that a loop cannot spin in one place
	choices []choice
	tries   int
}

type choice struct {
	pc, at, before int
	exhausted      bool
}

func (t *trialRun) char(at int) rune {
	if at < 0 || at >= t.text.Length() {
		return -1
	}
	return rune(t.text.CharAt(at))
}

// matches also says yes when it is so deep that the engine would give up.
func (t *trialRun) matches(at int) bool {
	const triesPerStep, deepest = 8, 1 << 18
	for pc := t.program.Start; len(t.choices) < deepest; {
		if t.tries++; t.tries%triesPerStep == 0 {
			t.engine.spend(1)
		}
		inst, ok := &t.program.Inst[pc], true
		switch inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstCapture, syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			if ok = t.entered[pc] != at; ok {
				t.choices, t.entered[pc] = append(t.choices, choice{pc: pc, at: at, before: t.entered[pc]}), at
			}
		case syntax.InstEmptyWidth:
			ok = inst.MatchEmptyWidth(t.char(at-1), t.char(at))
		default:
			ok = at < t.text.Length() && inst.MatchRune(t.char(at))
			at++
		}
		if pc = int(inst.Out); !ok {
			if pc, at, ok = t.backtrack(); !ok {
				return false
			}
		}
	}
	return true
}

func (t *trialRun) backtrack() (pc, at int, ok bool) {
	for ; len(t.choices) > 0; t.choices = t.choices[:len(t.choices)-1] {
		c := &t.choices[len(t.choices)-1]
		if !c.exhausted {
			c.exhausted, t.entered[c.pc] = true, c.before
			return int(t.program.Inst[c.pc].Arg), c.at, true
		}
	}
	return 0, 0, false
}
