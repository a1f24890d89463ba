package script

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/framerail/framerail/eventbus/timer"
	"github.com/framerail/framerail/stage/entity"
)

// subscription is a callback and what calls it: an action, a timer or a topic.
type subscription struct {
	run     *run
	handle  int64
	ended   bool
	subject entity.ID // the entity that it listens to, if any

	recipe   recipe
	callback Callback `framerail:"-"` // only in a script that cannot be saved, and so has no recipes

	connection entity.Connection
	arg        string
	timer      timer.ID
	once       bool
	topic      topic
}

func (e *Env) subscribe(callback Callback) *subscription {
	r := e.run
	e.host.dropOrphans(r)
	r.lastHandle++
	s := &subscription{run: r, handle: r.lastHandle}
	if e.saveable {
		s.recipe = e.recipeOf(callback)
	} else {
		s.callback = callback
	}
	r.subscriptions = append(r.subscriptions, s)
	return s
}

// find returns a subscription that has not ended, or nil.
func (r *run) find(handle float64) *subscription {
	i, found := slices.BinarySearchFunc(r.subscriptions, handle, func(s *subscription, handle float64) int { return cmp.Compare(float64(s.handle), handle) })
	if !found || r.subscriptions[i].ended {
		return nil
	}
	return r.subscriptions[i]
}

func (h *Host) end(s *subscription) {
	if s.ended {
		return
	}
	s.ended, s.callback, s.recipe = true, nil, recipe{}
	h.timers.Timer(s.timer).Stop()
	if s.arg != "" {
		h.world.Disconnect(s.connection)
		delete(h.handlers, s.arg)
	}
	if s.topic != (topic{}) {
		h.listeners.stale[s.topic] = true
	}
	r := s.run
	if r.ended++; 2*r.ended > len(r.subscriptions) {
		r.subscriptions, r.ended = slices.DeleteFunc(r.subscriptions, func(s *subscription) bool { return s.ended }), 0
	}
}

// call runs the callback for a timer or an event, which have no caller to fail.
func (h *Host) call(s *subscription, args []any) {
	if s.ended {
		return
	}
	e, callback, err := h.revive(s)
	if err == nil {
		_, err = e.enter(s.recipe, callback, args)
	}
	if err != nil {
		h.report(s.run, err)
	}
}

// dropOrphans now and then ends the subscriptions to entities that are gone, so
// that a manager of short-lived entities does not leak.
func (h *Host) dropOrphans(r *run) {
	if len(r.subscriptions)-r.ended <= r.sweepAbove {
		return
	}
	for _, s := range slices.Clone(r.subscriptions) {
		if s.subject != 0 && !h.world.Alive(s.subject) {
			h.end(s)
		}
	}
	r.sweepAbove = 2 * (len(r.subscriptions) - r.ended)
}

// maxSubscriptions stops callbacks that each set up several more, which would double in every frame.
const maxSubscriptions = 250_000

var errTooMany = fmt.Errorf("it has more than %d callbacks waiting, and was stopped (cancel those that are done)", maxSubscriptions)

// flooded goes by the last sweep, since only that tells how many subscriptions are live.
func (r *run) flooded() bool { return r.sweepAbove > 2*maxSubscriptions }

// stop ends every subscription, and lets go of the engine. A script that is in a call runs on to the end of that.
func (h *Host) stop(r *run) {
	if r == nil {
		return
	}
	if !r.stopped && r.version.unsaveable != nil {
		h.unsaveable--
	}
	subscriptions := r.subscriptions
	r.stopped, r.env, r.subscriptions = true, nil, nil
	for _, s := range subscriptions {
		h.end(s)
	}
	r.top = nil
}
