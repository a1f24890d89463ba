package script

import (
	"fmt"
	"maps"
	"slices"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/stage/entity"
)

// Env is one running copy of a script.
type Env struct {
	host *Host
	self entity.ID
	name string
	file string

	subscriptions map[int64]*subscription
	lastHandle    int64
	sweepAbove    int
	action        handling // zero outside an action's handler

	spent    int // steps, in the host's outermost call
	entered  bool
	paused   bool // while its next version starts
	stopped  bool
	reported map[string]bool // errors, by text
}

type handling struct {
	call    *entity.Call
	refused bool
}

// subscription is a callback and what calls it: an action, a timer or a topic.
type subscription struct {
	env      *Env
	handle   int64
	callback Callback
	ended    bool
	subject  entity.ID // the entity that it listens to, if any

	connection entity.Connection
	timer      timer.Timer
	once       bool
	topic      topic
}

func (e *Env) subscribe(callback Callback) *subscription {
	e.dropOrphans()
	e.lastHandle++
	s := &subscription{env: e, handle: e.lastHandle, callback: callback}
	e.subscriptions[s.handle] = s
	return s
}

func (s *subscription) end() {
	h := s.env.host
	s.ended = true
	delete(s.env.subscriptions, s.handle)
	h.world.Disconnect(s.connection)
	s.timer.Stop()
	if s.topic != (topic{}) {
		h.listeners.stale[s.topic] = true
	}
}

// call runs the callback for a timer or an event, which have no caller to fail.
func (s *subscription) call(args ...any) {
	if s.ended {
		return
	}
	if _, err := s.env.enter(s.callback, args...); err != nil {
		s.env.report(err)
	}
}

// dropOrphans now and then ends the subscriptions to entities that are gone, so
// that a manager of short-lived entities does not leak. The order does not matter, since nothing can call them.
func (e *Env) dropOrphans() {
	if len(e.subscriptions) <= e.sweepAbove {
		return
	}
	for _, s := range e.subscriptions {
		if s.subject != 0 && !e.host.world.Alive(s.subject) {
			s.end()
		}
	}
	e.sweepAbove = 2 * len(e.subscriptions)
}

// maxSubscriptions stops callbacks that each set up several more, which would double in every frame.
const maxSubscriptions = 250_000

var errTooMany = fmt.Errorf("it has more than %d callbacks waiting, and was stopped (cancel those that are done)", maxSubscriptions)

// flooded goes by the last sweep, since only that tells how many subscriptions are live.
func (e *Env) flooded() bool { return e.sweepAbove > 2*maxSubscriptions }

// stop ends every subscription. A script that is in a call runs on to the end of that.
func (e *Env) stop() {
	if e == nil {
		return
	}
	e.stopped = true
	for _, handle := range slices.Sorted(maps.Keys(e.subscriptions)) {
		e.subscriptions[handle].end()
	}
}

// enter is the one way into a script. Calls inside calls share the outermost's
// steps, so scripts cannot multiply them by calling each other. Removals wait
// for the outermost too, so a script that removes its entity runs on to its end.
func (e *Env) enter(callback Callback, args ...any) (result any, err error) {
	h := e.host
	if h.depth == 0 {
		h.stepsLeft = h.config.Steps
	}
	h.world.Batch(func() { result, err = e.invoke(callback, args) })
	return result, err
}

func (e *Env) invoke(callback Callback, args []any) (result any, err error) {
	h := e.host
	if !e.entered {
		e.entered, e.spent, h.running = true, 0, append(h.running, e)
	}
	h.depth++
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{File: e.file, Message: fmt.Sprint("panic: ", cause)}
		}
		if h.depth--; h.depth == 0 {
			h.settle()
		}
	}()
	return callback(args...)
}

// settle ends an outermost call. If the steps ran out, the script that took most
// is stopped until its file changes, or it would cost as much in every frame.
func (h *Host) settle() {
	heaviest := h.running[0]
	for _, e := range h.running {
		if e.entered = false; e.spent > heaviest.spent {
			heaviest = e
		}
	}
	clear(h.running)
	h.running = h.running[:0]
	if h.stepsLeft < 0 {
		heaviest.stop()
	}
}

// report drops an error that it has seen lately, since a callback may run in every frame.
func (e *Env) report(err error) {
	const remembered = 64
	text := err.Error()
	if e.reported[text] {
		return
	}
	if len(e.reported)%remembered == 0 {
		e.reported = map[string]bool{}
	}
	e.reported[text] = true
	e.host.fail(fmt.Errorf("%w (in the script of %s)", err, e.name))
}

func (h *Host) fail(err error) {
	if h.config.OnError != nil {
		h.config.OnError(err)
	} else {
		h.logger().Error("script failed", "error", err)
	}
}
