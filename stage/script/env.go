package script

import (
	"fmt"

	"github.com/framerail/framerail/stage/entity"
)

// Env is the host's side of one engine.
type Env struct {
	host       *Host
	run        *run
	saveable   bool
	text, name string // of the version and the entity that it was made for

	call   invocation // the innermost
	action handling   // zero outside an action's handler
	top    *origin    // that its top level made

	known   map[any]int // the first place of each of the callbacks of top
	indexed int         // how many of them it covers

	entered bool // by the host's outermost call
	spent   int  // steps, in that call
	memory
}

type handling struct {
	call    *entity.Call
	refused bool
}

func (h *Host) newEnv(r *run) *Env {
	r.env = &Env{host: h, run: r, saveable: r.version.unsaveable == nil, text: r.version.text, name: r.name}
	r.env.allowance = h.leastAllowance()
	return r.env
}

// enter is the one way into a script. Calls inside calls share the outermost's
// steps, so scripts cannot multiply them by calling each other. Removals wait
// for the outermost too, so a script that removes its entity runs on to its end.
func (e *Env) enter(from recipe, callback Callback, args []any) (result any, err error) {
	h := e.host
	if h.depth == 0 {
		h.budget = budget{stepsLeft: h.config.Steps}
	}
	h.world.Batch(func() { result, err = e.invoke(from, callback, args) })
	return result, err
}

func (e *Env) invoke(from recipe, callback Callback, args []any) (any, error) {
	h, outer := e.host, e.call
	if !e.entered {
		e.entered, e.spent, h.running = true, 0, append(h.running, e)
		e.beginMetering()
	}
	h.depth++
	e.call = invocation{from: from, args: args, firstAnswer: len(h.answers)}
	defer func() {
		e.finishCall()
		e.call = outer
		if h.depth--; h.depth == 0 {
			h.settle()
		}
	}()
	return e.protect(callback, args)
}

func (e *Env) protect(callback Callback, args []any) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{File: e.run.version.file, Message: fmt.Sprint("panic: ", cause)}
		}
	}()
	return callback.Call(args...)
}

// settle ends an outermost call. If it was halted, the script that is to blame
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
	switch {
	case h.hoarder != nil:
		h.stop(h.hoarder)
	case h.stepsLeft < 0:
		h.stop(heaviest.run)
	}
}
