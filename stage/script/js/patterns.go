package js

// The engine's matching cannot be counted or interrupted. So each match first gets a trial run, which pays.

import (
	"regexp"
	"strings"

	"github.com/dop251/goja"

	"github.com/framerail/framerail/stage/script/internal/backtrack"
)

const bytesPerMatch = 96

// patterns are by source, and by the flags that change what they match. One that does not compile is nil.
type patterns map[[2]string]*backtrack.Pattern

func patternName(source, flags string) [2]string {
	return [2]string{source, strings.Map(func(flag rune) rune {
		if strings.ContainsRune(flags, flag) {
			return flag
		}
		return -1
	}, "imsu")}
}

func (p patterns) add(source, flags string) {
	if name := patternName(source, flags); p[name] == nil {
		p[name], _ = backtrack.Compile(source, flags) // the engine reports the error
	}
}

// matching is an engine's state for trials. Only the literals outlast a call, so that a restored script pays the same.
type matching struct {
	literals patterns // shared with the file's other engines
	made     patterns
	text     goja.String // that the search has
	search   backtrack.Search
}

// wideClass finds what may be a class of most characters. To ignore case, the compiler goes through them all.
var wideClass = regexp.MustCompile(`\\[SWDpP]|-(\\u|[^\x00-\x{fff}])`)

func (e *engine) payForCompiling(source, flags string) {
	const stepsOfAWideClass = 40_000
	e.allocate(patternSize+100*len(source), 1)
	if e.spend(10 * (1 + len(source))); strings.Contains(flags, "i") {
		classes := len(wideClass.FindAllStringIndex(source, -1))
		if strings.Contains(flags, "s") {
			classes += strings.Count(source, ".")
		}
		e.spend(times(classes, stepsOfAWideClass))
	}
}

func (e *engine) beforeCompiling(call *goja.FunctionCall) {
	source, flags, isPattern := patternOf(call.Argument(0))
	if text, isText := call.Argument(0).(goja.String); isText && !isPattern {
		source = text.String()
	}
	if text, isText := call.Argument(1).(goja.String); isText {
		flags = text.String()
	}
	e.payForCompiling(source, flags)
}

func patternOf(v goja.Value) (source, flags string, isPattern bool) {
	object, isObject := v.(*goja.Object)
	if !isObject || object.ClassName() != "RegExp" {
		return "", "", false
	}
	text, isText := object.Get("source").(goja.String)
	if !isText {
		return "", "", false
	}
	return text.String(), object.Get("flags").String(), true
}

// trial prepares a search of text. It returns nil for a pattern that does not compile.
func (e *engine) trial(source, flags string, text goja.String) *backtrack.Pattern {
	const remembered = 64
	m := &e.matching
	if m.text == nil || !m.text.SameAs(text) {
		e.allocate(text.Length(), 8) // ours and the engine's
		e.spend(text.Length() / 32)
		m.text, m.search.Spend, m.search.Text = text, e.spend, m.search.Text[:0]
		flat := text.Substring(0, text.Length())
		for i := range flat.Length() {
			m.search.Text = append(m.search.Text, flat.CharAt(i))
		}
	}
	name := patternName(source, flags)
	if p := m.literals[name]; p != nil {
		return p
	}
	if m.made[name] == nil {
		if len(m.made)%remembered == 0 {
			m.made = patterns{}
		}
		e.payForCompiling(source, flags)
		m.made.add(source, flags)
	}
	return m.made[name]
}

// textOf turns a value into a string in place, so that its toString is called only once.
func textOf(e *engine, v *goja.Value) goja.String {
	if text, isText := (*v).(goja.String); isText {
		return text
	}
	text := e.vm.ToValue((*v).String()).(goja.String)
	if !goja.IsUndefined(*v) && !goja.IsNull(*v) { // which the library may refuse
		*v = text
	}
	return text
}

// tryPattern pays for a pattern's test or exec. It reports whether the pattern is sticky, and cannot match where it stands.
func (e *engine) tryPattern(call *goja.FunctionCall) (stuck bool) {
	source, flags, isPattern := patternOf(call.This)
	if !isPattern || len(call.Arguments) == 0 {
		return false
	}
	text, start := textOf(e, &call.Arguments[0]), 0
	if strings.ContainsAny(flags, "gy") {
		start = count(call.This.(*goja.Object).Get("lastIndex"))
	}
	p := e.trial(source, flags, text)
	if p == nil {
		return false
	}
	anchored := strings.Contains(flags, "y")
	_, _, found := e.matching.search.Find(p, start, anchored)
	if e.spend(stepsPerCheck); !found && !anchored {
		e.spend(text.Length() / 32) // the engine drops its copy of the text
	}
	return anchored && !found
}

// guardMatching wraps a pattern's test or exec. For a sticky pattern the engine would search all
// the rest of the text, and that is what a tokenizer tries at each position.
func (e *engine) guardMatching(name string, miss goja.Value) error {
	owner := e.owner("RegExp.")
	own := owner.Get(name).Export().(native)
	return owner.Set(name, e.guarded(func(call goja.FunctionCall) goja.Value {
		if e.tryPattern(&call) {
			return mustReturn(miss, call.This.(*goja.Object).Set("lastIndex", 0))
		}
		e.check(e.env.Litter(objectSize))
		return e.detached(own(call), length(call.Argument(0)))
	}, &guard{before: all()}))
}

// countMatches pays for finding a pattern in the text that a string's function is called on.
func (e *engine) countMatches(call *goja.FunctionCall, source, flags string) (matches int) {
	p, search := e.trial(source, flags, textOf(e, &call.This)), &e.matching.search
	e.spend(len(search.Text) / 32)
	for start := 0; p != nil && (matches == 0 || strings.Contains(flags, "g")); matches++ {
		from, to, found := search.Find(p, start, false)
		if !found {
			break
		}
		start = max(to, search.After(p, from))
	}
	e.fill(matches, bytesPerMatch+2*slotSize*strings.Count(source, "("))
	return matches
}

// beforeMatch is for the functions that make a pattern of a string.
func (e *engine) beforeMatch(call *goja.FunctionCall) {
	source, flags, isPattern := patternOf(call.Argument(0))
	if text, isText := call.Argument(0).(goja.String); isText && !isPattern {
		source, flags = text.String(), "g"
		e.payForCompiling(source, flags)
	}
	e.countMatches(call, source, flags)
}

func (e *engine) beforeSplit(call *goja.FunctionCall) { e.countPlaces(call, "g", true) }

// countPlaces pays for finding the first argument, which is a pattern or plain text.
func (e *engine) countPlaces(call *goja.FunctionCall, moreFlags string, everywhere bool) int {
	if source, flags, isPattern := patternOf(call.Argument(0)); isPattern {
		return e.countMatches(call, source, flags+moreFlags)
	}
	e.spend(length(call.This) / 16)
	sought, isText := call.Argument(0).(goja.String)
	if !isText || !everywhere {
		return 1
	}
	places := strings.Count(textOf(e, &call.This).String(), sought.String())
	e.fill(places, 2*slotSize)
	return places
}

func beforeReplacing(everywhere bool) cost {
	return func(e *engine, call *goja.FunctionCall) {
		places, whole := e.countPlaces(call, "", everywhere), length(call.This)
		if template, isText := call.Argument(1).(goja.String); isText {
			t := template.String()
			e.allocate(places, len(t)+times(whole, strings.Count(t, "$`")+strings.Count(t, "$'")))
			e.allocate(whole, strings.Count(t, "$"))
		}
	}
}
