package script

import (
	"errors"
	"strconv"

	"github.com/framerail/framerail/stage/entity"
)

// handlerName is that of the one handler through which all actions reach scripts.
const handlerName = "script callback"

func (e *Env) connect(a *arguments) (any, error) {
	target, action, callback := a.entity(2), a.text(), a.callback()
	if err := a.done(); err != nil {
		return nil, err
	}
	h := e.host
	arg := strconv.FormatUint(h.connects, 36)
	connection, err := h.world.Connect(target, entity.Handler{Action: action, Name: e.run.version.file, Registered: handlerName, Arg: arg})
	if err != nil {
		return nil, err
	}
	s := e.subscribe(callback)
	s.connection, s.subject, s.arg = connection, target, arg
	h.handlers[arg] = s
	h.connects++
	return s.handle, nil
}

func (h *Host) handle(c *entity.Call) error {
	s := h.handlers[c.Arg()]
	if s == nil || s.run.paused {
		return nil
	}
	e, callback, err := h.revive(s)
	if err != nil {
		return err
	}
	outer := e.action
	e.action = handling{call: c}
	result, err := e.enter(s.recipe, callback, toList(c.Action.Params))
	refused := e.action.refused
	e.action = outer
	switch {
	case refused:
		return c.Refuse()
	case err == nil && result != nil:
		c.Return(format(result))
	}
	return err
}

func toList(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

var errNoAction = errors.New("no action is being handled (call it in a callback given to connect)")

func (e *Env) caller(a *arguments) (any, error) {
	if e.action.call == nil {
		return nil, errNoAction
	}
	c := e.action.call
	return Object{
		{"action", c.Action.Name}, {"entity", e.host.world.Name(c.Entity)}, {"params", toList(c.Action.Params)},
		{"peer", string(c.From)}, {"remote", !c.From.IsLocal()}, {"trusted", e.host.world.Trusts(c.From)},
	}, a.done()
}

func (e *Env) refuse(a *arguments) (any, error) {
	if e.action.call == nil {
		return nil, errNoAction
	}
	e.action.refused = true
	return nil, a.done()
}

// exec keeps the originator of the action that is being handled.
func (e *Env) exec(a *arguments) (any, error) {
	target, action := a.entity(required), a.action()
	if err := a.done(); err != nil {
		return nil, err
	}
	from := entity.Here
	if e.action.call != nil {
		from = e.action.call.From
	}
	result, err := e.host.world.ExecFrom(from, target, action)
	return e.outcome(result, err)
}

// execOn acts in this process's own name.
func (e *Env) execOn(a *arguments) (any, error) {
	places, target, action := a.text(), a.entity(required), a.action()
	if err := a.done(); err != nil {
		return nil, err
	}
	where, err := entity.ParseWhere(places)
	if err != nil {
		return nil, err
	}
	result, err := e.host.world.Exec(where, target, action)
	return e.outcome(result, err)
}

// outcome raises what is the script's own mistake. Handlers' failures it returns, and reports in case the script does not look.
func (e *Env) outcome(result entity.Result, err error) (any, error) {
	if err != nil {
		if _, failed := errors.AsType[*entity.HandlerError](err); !failed {
			return nil, err
		}
		e.host.report(e.run, err)
	}
	var failures []string
	for _, reply := range result.Replies {
		if reply.Error != "" {
			failures = append(failures, reply.Handler+": "+reply.Error)
		}
	}
	return Object{{"errors", toList(failures)}, {"handled", int64(result.Handled)}, {"value", result.Value()}}, nil
}
