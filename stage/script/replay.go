package script

// An engine's memory cannot be saved, and need not be if no callback changes it. A function in
// it is then fully described by a recipe: "the third callback that was passed to the host by
// this call, with these arguments and these answers". Running that call again, against
// its transcript in place of the world, makes an equal function in a new engine.

import (
	"errors"
	"fmt"
	"sync"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/codec"
)

// recipe makes a callback. The zero recipe stands for the top level.
type recipe struct {
	origin *origin
	nth    int
}

// origin is a call that passed callbacks to the host. It never changes once the call has ended.
type origin struct {
	from          recipe
	args, answers int    // how many of each the transcript has
	transcript    string // encoded entries

	made *outcome `framerail:"-"`
}

// outcome is what an origin made in one engine. A restore may write other contents into
// the origin, so this is good only while the copies here match.
type outcome struct {
	env        *Env
	parent     *outcome
	nth        int
	transcript string
	callbacks  []Callback
}

// invocation is a call under way.
type invocation struct {
	from        recipe
	args        []any
	firstAnswer int // in Host.answers
	passed      []Callback
	origin      *origin // once a recipe needs it

	replaying bool
	unread    []entry
}

// answer is what a script has learnt from the host.
type answer struct {
	value    any
	number   int64
	isNumber bool
	err      error
}

// entry is an argument or an answer as it is saved.
type entry struct {
	Value eventbus.Value
	Error string
}

var entryCodec = sync.OnceValue(func() codec.Typed[entry] {
	c, err := codec.Of[entry]()
	if err != nil {
		panic(err)
	}
	return c
})

func (e *Env) note(a answer) {
	if e.saveable {
		e.host.answers = append(e.host.answers, a)
	}
}

// observe reads a number that changes from call to call.
func (e *Env) observe(read func() int64) int64 {
	if e.call.replaying {
		return e.nextEntry().Value.Int
	}
	n := read()
	e.note(answer{number: n, isNumber: true})
	return n
}

// pass notes the callback among the arguments of a function that subscribes.
func (c *invocation) pass(args []any) {
	if len(args) > 0 {
		if callback, ok := args[len(args)-1].(Callback); ok {
			c.passed = append(c.passed, callback)
		}
	}
}

// recipeOf describes the callback that was passed last. It prefers a recipe that exists, so that
// functions which set each other's timers do not make ever longer ones.
func (e *Env) recipeOf(callback Callback) recipe {
	c := &e.call
	if c.from.origin != nil {
		if nth, found := e.madeByTopLevel(callback); found {
			return recipe{e.top, nth}
		}
	}
	for r := c.from; r.origin != nil; r = r.origin.from {
		if r.origin.made.callbacks[r.nth].Function() == callback.Function() {
			return r
		}
	}
	if c.origin == nil {
		c.origin = &origin{from: c.from, args: len(c.args), made: &outcome{env: e, nth: c.from.nth}}
		if c.from.origin == nil {
			e.run.top, e.top = c.origin, c.origin
		} else {
			c.origin.made.parent = c.from.origin.made
		}
	}
	c.origin.made.callbacks = c.passed
	return recipe{c.origin, len(c.passed) - 1}
}

func (e *Env) madeByTopLevel(callback Callback) (nth int, found bool) {
	if e.known == nil {
		e.known = map[any]int{}
	}
	for all := e.top.made.callbacks; e.indexed < len(all); e.indexed++ {
		if _, has := e.known[all[e.indexed].Function()]; !has {
			e.known[all[e.indexed].Function()] = e.indexed
		}
	}
	nth, found = e.known[callback.Function()]
	return nth, found
}

// finishCall writes the transcript, if anything needs it.
func (e *Env) finishCall() {
	h, c := e.host, &e.call
	answers := h.answers[c.firstAnswer:]
	if o := c.origin; o != nil && !e.run.stopped {
		entries := make([]entry, 0, len(c.args)+len(answers))
		for _, arg := range c.args {
			entries = append(entries, answer{value: arg}.entry())
		}
		for _, a := range answers {
			entries = append(entries, a.entry())
		}
		data, _ := entryCodec().Append(nil, entries) // the values are plain, and not deep
		o.transcript, o.answers, o.made.callbacks = string(data), len(answers), c.passed
		o.made.transcript = o.transcript
	}
	clear(answers)
	if h.answers = h.answers[:c.firstAnswer]; c.firstAnswer == 0 && cap(h.answers) > 1024 {
		h.answers = nil
	}
}

func (a answer) entry() entry {
	switch {
	case a.err != nil:
		return entry{Error: a.err.Error()}
	case a.isNumber:
		return entry{Value: eventbus.Value{Kind: eventbus.KindInt, Int: a.number}}
	}
	return entry{Value: valueOf(a.value)}
}

// valueOf converts what the host gives to scripts.
func valueOf(data any) eventbus.Value {
	object, isObject := data.(Object)
	if !isObject {
		value, _ := eventbus.ValueOf(data) // only an Object holds Objects, and all else is plain
		return value
	}
	fields := make(map[string]eventbus.Value, len(object))
	for _, f := range object {
		fields[f.Name] = valueOf(f.Value)
	}
	return eventbus.Value{Kind: eventbus.KindMap, Map: fields}
}

// nextEntry halts a call that asks for more than it first did, which is what ended it then.
func (e *Env) nextEntry() (next entry) {
	if len(e.call.unread) == 0 {
		e.host.stepsLeft = -1
		return entry{Error: ErrTooLong.Error()}
	}
	next, e.call.unread = e.call.unread[0], e.call.unread[1:]
	return next
}

func (e *Env) answerAgain(f Function, args []any) (any, error) {
	next := e.nextEntry()
	if f.Subscribes() {
		e.call.pass(args)
	}
	if next.Error != "" {
		return nil, errors.New(next.Error)
	}
	return next.Value.Any(), nil
}

// revive returns a subscription's callback, and makes it again if a restore has left it stale.
// A script for which that fails is stopped.
func (h *Host) revive(s *subscription) (*Env, Callback, error) {
	r := s.run
	if s.recipe.origin == nil && s.callback != nil && r.env != nil && !r.env.saveable {
		return r.env, s.callback, nil
	}
	if e := r.env; e == nil || e.host != h || e.run != r || e.text != r.version.text || e.name != r.name || e.top != r.top || r.top == nil || !r.top.isFresh(e, nil) {
		h.newEnv(r).top = r.top
	}
	e := r.env
	callback, err := e.follow(s.recipe, 0)
	if err != nil {
		file := r.version.file
		h.stop(r)
		return nil, nil, &Error{File: file, Message: "it could not be restored, and was stopped: " + err.Error()}
	}
	return e, callback, nil
}

func (o *origin) isFresh(e *Env, parent *outcome) bool {
	m := o.made
	return m != nil && m.env == e && m.parent == parent && m.nth == o.from.nth && m.transcript == o.transcript
}

var errOtherCourse = errors.New("it took another course than when it was saved")

// follow returns a recipe's callback.
func (e *Env) follow(r recipe, depth int) (Callback, error) {
	const longest = 10_000
	o := r.origin
	if o == nil || depth > longest {
		return nil, errors.New("its record is damaged")
	}
	var (
		caller Callback
		parent *outcome
		err    error
	)
	if o != e.top {
		if caller, err = e.follow(o.from, depth+1); err != nil {
			return nil, err
		}
		parent = o.from.origin.made
	}
	if !o.isFresh(e, parent) {
		if caller == nil {
			caller = topLevel{e, e.run.version}
		}
		callbacks, err := e.replay(o, caller)
		if err != nil {
			return nil, err
		}
		o.made = &outcome{e, parent, o.from.nth, o.transcript, callbacks}
	}
	if uint(r.nth) >= uint(len(o.made.callbacks)) {
		return nil, errOtherCourse
	}
	return o.made.callbacks[r.nth], nil
}

// replay runs a call again, on a budget of its own, and returns the callbacks that it passes.
func (e *Env) replay(o *origin, caller Callback) ([]Callback, error) {
	entries, err := entryCodec().Decode(nil, o.args+o.answers, []byte(o.transcript))
	if err != nil {
		return nil, fmt.Errorf("its record is damaged: %w", err)
	}
	if uint(o.args) > uint(len(entries)) {
		return nil, errOtherCourse
	}
	args := make([]any, o.args)
	for i := range args {
		args[i] = entries[i].Value.Any()
	}
	h := e.host
	defer func(b budget, c invocation, m memory, spent int) {
		m.census = e.census
		h.budget, e.call, e.memory, e.spent = b, c, m, spent
	}(h.budget, e.call, e.memory, e.spent)
	h.budget, e.call = budget{stepsLeft: 2 * h.config.Steps}, invocation{replaying: true, unread: entries[o.args:]}
	e.beginMetering()
	if _, err := e.protect(caller, args); len(e.call.unread) > 0 { // otherwise any error is one that it had the first time too
		return nil, errors.Join(errOtherCourse, err)
	}
	return e.call.passed, nil
}
