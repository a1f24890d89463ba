package entity

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxDepth is how many actions may be under way inside one another.
const MaxDepth = 64

// chain is the state of the Execs that are under way.
type chain struct {
	depth   int
	batches int // calls of Batch that are under way
	calls   [MaxDepth]Call
	runaway *LoopError // once set, every Exec fails until the outermost has returned
	doomed  []ID       // to remove after the outermost
	replies []Reply    // a stack: each Exec's lie above its caller's
	spare   []Reply    // results' replies are cut from this, so that few of them allocate
}

// Exec runs an action on an entity: here, on the server, on the peers, or any
// combination. It never runs twice in one process. The Result covers this
// process; those of others come later, as [Response] events.
//
// An action that nothing handles is no error. The error joins a [HandlerError]
// for each handler that failed, or is a [LoopError], or wraps [ErrNoEntity].
func (w *World) Exec(where Where, e ID, a Action) (Result, error) {
	if where == Local {
		handled, replies, err := w.dispatch(Here, e, a.Name, a.Params)
		return Result{Handled: handled, Replies: replies}, err
	}
	return w.route(Request{Entity: e, Action: a, Where: where})
}

// ExecFrom runs an action in this process only, for the given originator. It needs no grant.
func (w *World) ExecFrom(from Origin, e ID, a Action) (Result, error) {
	handled, replies, err := w.dispatch(from, e, a.Name, a.Params)
	return Result{Handled: handled, Replies: replies}, err
}

// dispatch takes and returns fields, which stay in registers where an Action or a Result would be copied through memory.
func (w *World) dispatch(from Origin, e ID, name string, params []string) (handled int, replies []Reply, err error) {
	id := w.actions.lookup(name)
	first := w.handlers.find(id, e)
	if first == nil && !w.Alive(e) {
		return 0, nil, gone(e)
	}
	if w.depth == MaxDepth && w.runaway == nil {
		w.runaway = w.loopError(e, Action{name, params})
	}
	if w.runaway != nil {
		return 0, nil, w.runaway
	}
	if first == nil {
		return 0, nil, nil
	}

	call, base := &w.calls[w.depth], len(w.replies)
	call.Entity, call.From, call.world, call.returned = e, from, w, false
	call.Action.Name, call.Action.Params = name, params
	w.depth++
	defer w.leave(base) // deferred, so that the world outlives a handler's panic

	newest := w.lastSerial // those connected from now on wait for the next action
	for t := &first.target; ; t = &t.next.target {
		if t.handle != nil {
			handled++
			ran := t.binding // read first, since another handler may take this one's place
			call.binding = ran
			if failure := t.handle(call); failure != nil || call.returned {
				err = w.reply(call, ran.handler, failure, err)
			}
		}
		if t.next == nil || t.next.serial > newest {
			break
		}
	}

	if handled > 0 {
		w.note(uint64(e) + w.actions.digests[id-1])
	}
	if len(w.replies) > base {
		replies = w.keep(w.replies[base:])
	}
	if w.runaway != nil {
		err = w.runaway
	}
	return handled, replies, err
}

// reply notes a handler's answer, and returns the errors so far with its failure added.
func (w *World) reply(call *Call, handler string, failure, earlier error) error {
	reply := Reply{Handler: handler}
	if call.returned {
		reply.Value, call.returned = call.value, false
	}
	if failure != nil {
		reply.Error, reply.Refused = cmp.Or(failure.Error(), "failed"), errors.Is(failure, ErrRefused)
		earlier = errors.Join(earlier, &HandlerError{w.Name(call.Entity), call.Action, handler, failure})
	}
	w.replies = append(w.replies, reply)
	return earlier
}

func (w *World) keep(replies []Reply) []Reply {
	const block = 128
	n := len(replies)
	if len(w.spare) < n {
		w.spare = make([]Reply, max(n, block))
	}
	kept := w.spare[:n:n]
	w.spare = w.spare[n:]
	copy(kept, replies)
	return kept
}

func (w *World) leave(replyBase int) {
	w.replies = w.replies[:replyBase]
	w.depth--
	if w.depth == 0 && (w.runaway != nil || len(w.doomed) > 0) {
		w.settle()
	}
}

// settle does what had to wait for the outermost Exec.
func (w *World) settle() {
	w.runaway = nil
	if w.batches > 0 {
		return
	}
	doomed := w.doomed
	w.doomed = nil // a store's OnDelete may start another chain
	for _, e := range doomed {
		w.Remove(e)
	}
}

// LoopError says that actions triggered each other until [MaxDepth]. No further
// action starts until the outermost Exec has returned, which gets this error
// even if every handler dropped it.
type LoopError struct {
	Chain []string // each "entity.Action(params)", from the first action to the first that repeats
}

func (e *LoopError) Error() string {
	return fmt.Sprintf("entity: actions trigger each other without end, and were stopped %d deep: %s -> ... (give one a condition, or send it as a Request)",
		MaxDepth, strings.Join(e.Chain, " -> "))
}

func (w *World) loopError(e ID, a Action) *LoopError {
	calls := append(w.calls[:], Call{Entity: e, Action: a})
	var steps []string
	for i, c := range calls {
		steps = append(steps, fmt.Sprintf("%s.%.80v", w.Name(c.Entity), c.Action))
		if slices.ContainsFunc(calls[:i], func(o Call) bool { return o.Entity == c.Entity && o.Action.Is(c.Action.Name) }) {
			break
		}
	}
	return &LoopError{steps}
}
