package script

import (
	"fmt"
	"strings"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage/component"
)

// Function is one global function of the API.
type Function struct {
	Name   string
	params string
	run    func(*Env, *arguments) (any, error)
}

// Functions returns the whole API, in a fixed order.
func Functions() []Function {
	return []Function{
		{"connect", "[entity,] action, callback", (*Env).connect},
		{"exec", "entity, action, params...", (*Env).exec},
		{"exec_on", "where, entity, action, params...", (*Env).execOn},
		{"caller", "", (*Env).caller},
		{"refuse", "", (*Env).refuse},
		{"on", "name, callback", (*Env).on},
		{"emit", "name [, payload]", (*Env).emit},
		{"watch", "[entity,] event, callback", (*Env).watch},
		{"after", "seconds, callback", (*Env).after},
		{"every", "seconds, callback", (*Env).every},
		{"cancel", "handle", (*Env).cancel},
		{"get", "[entity,] key", (*Env).get},
		{"put", "[entity,] key, value", (*Env).put},
		{"exists", "entity", (*Env).exists},
		{"has_tag", "[entity,] tag", (*Env).hasTag},
		{"position", "[entity]", (*Env).position},
		{"velocity", "[entity]", (*Env).velocity},
		{"raycast", "x1, y1, x2, y2", (*Env).raycast},
		{"play", "sound [, volume]", (*Env).play},
		{"log", "values...", (*Env).log},
		{"print", "values...", (*Env).log},
		{"time", "", func(e *Env, a *arguments) (any, error) { return e.host.time().Seconds(), a.done() }},
		{"random", "", func(e *Env, a *arguments) (any, error) { return e.host.scene.Rand().Float64(), a.done() }},
	}
}

// Subscribes reports whether the function keeps a callback.
func (f Function) Subscribes() bool { return strings.HasSuffix(f.params, "callback") }

// Call runs the function for a script. The adapter raises its error there.
func (f Function) Call(e *Env, args []any) (any, error) {
	const steps = 50 // about what a call costs
	if !e.Spend(steps) {
		return nil, e.Halted()
	}
	if e.call.replaying {
		return e.answerAgain(f, args)
	}
	if f.Subscribes() {
		e.call.pass(args)
	}
	result, err := f.run(e, &arguments{env: e, list: args})
	if r := e.run; r.stopped || r.flooded() {
		e.host.stop(r) // also ends what this call has begun
	}
	if e.run.flooded() {
		err = errTooMany
	}
	if err != nil {
		result, err = nil, fmt.Errorf("%s(%s): %w", f.Name, f.params, err)
	}
	e.note(answer{value: result, err: err})
	return result, err
}

// maxEmitted bounds a storm of events that each cause several more.
const maxEmitted = 1 << 16

func (e *Env) emit(a *arguments) (any, error) {
	h, name, payload := e.host, a.text(), a.data()
	if err := a.done(); err != nil {
		return nil, err
	}
	if len(h.emitted) >= maxEmitted {
		return nil, fmt.Errorf("scripts have emitted %d events in this frame, which is the limit", maxEmitted)
	}
	event, err := eventbus.NewNamed(name, payload)
	if err != nil {
		return nil, err
	}
	size := len(name) + sizeOf(event.Payload)
	if h.emittedBytes+size > h.config.Memory {
		return nil, fmt.Errorf("the events of this frame would take more than %d MB, which is the limit", h.config.Memory>>20)
	}
	h.emitted, h.emittedBytes = append(h.emitted, event), h.emittedBytes+size
	return nil, nil
}

func (e *Env) on(a *arguments) (any, error) {
	name, callback := a.text(), a.callback()
	if err := a.done(); err != nil {
		return nil, err
	}
	return e.listen(topic{name: name, named: true}, callback), nil
}

func (e *Env) watch(a *arguments) (any, error) {
	target, event, callback := a.entity(2), a.text(), a.callback()
	if err := a.done(); err != nil {
		return nil, err
	}
	t, err := e.host.engineTopic(target, event)
	if err != nil {
		return nil, err
	}
	return e.listen(t, callback), nil
}

func (e *Env) after(a *arguments) (any, error) {
	delay, callback := a.seconds(0), a.callback()
	if err := a.done(); err != nil {
		return nil, err
	}
	s := e.subscribe(callback)
	// The wheel counts from the host's last Tick, and the scene may be a frame ahead of that.
	s.timer, s.once = e.host.timers.After(delay+e.host.time()-e.host.now, s).ID(), true
	return s.handle, nil
}

func (e *Env) every(a *arguments) (any, error) {
	period, callback := a.seconds(0.001), a.callback()
	if err := a.done(); err != nil {
		return nil, err
	}
	s := e.subscribe(callback)
	s.timer = e.host.timers.Every(period, s).ID()
	return s.handle, nil
}

func (e *Env) cancel(a *arguments) (any, error) {
	s := e.run.find(a.number())
	if err := a.done(); err != nil || s == nil {
		return false, err
	}
	e.host.end(s)
	return true, nil
}

func (e *Env) get(a *arguments) (any, error) {
	value := e.host.Get(a.entity(1), a.text())
	if !e.Spend(sizeOf(value) / itemSize) {
		return nil, e.Halted()
	}
	return value.Any(), a.done()
}

func (e *Env) put(a *arguments) (any, error) {
	target, key, value := a.entity(2), a.text(), a.data()
	if err := a.done(); err != nil {
		return nil, err
	}
	return nil, e.host.set(target, key, value, true)
}

func (e *Env) exists(a *arguments) (any, error) {
	_, err := e.host.world.Find(a.text())
	return err == nil, a.done()
}

func (e *Env) hasTag(a *arguments) (any, error) {
	if a.left() == 2 && a.list[0] == "" { // the "other" of a body that is no entity's
		return false, nil
	}
	return e.host.scene.HasTag(a.entity(1), a.text()), a.done()
}

func (e *Env) position(a *arguments) (any, error) {
	at, _ := e.host.scene.Transform(a.entity(0))
	return vector(at.Pos, Field{"angle", shortest(at.Rot.Radians())}), a.done()
}

func (e *Env) velocity(a *arguments) (any, error) {
	return vector(e.host.scene.Velocity(a.entity(0))), a.done()
}

func (e *Env) raycast(a *arguments) (any, error) {
	scene, from, to := e.host.scene, a.point(), a.point()
	if err := a.done(); err != nil || scene.Physics() == nil {
		return nil, err
	}
	hit, err := scene.Physics().CastRay(from, to, physics.Query{Skip: scene.BodyOf(e.run.self), Ignore: component.GhostCategory})
	if !hit.Found {
		return nil, err
	}
	return vector(hit.Point, Field{"entity", e.host.nameOf(hit.Body)}, Field{"fraction", shortest(hit.Fraction)}, Field{"normal", vector(hit.Normal)}), nil
}

func (e *Env) play(a *arguments) (any, error) {
	sound, volume := a.text(), 1.0
	if a.left() > 0 {
		volume = a.number()
	}
	if err := a.done(); err != nil {
		return nil, err
	}
	return nil, e.host.scene.PlaySound(e.run.self, sound, float32(volume))
}

func (e *Env) log(a *arguments) (any, error) {
	const steps = 2000 // a line of log is slow, and an endless loop should not write many
	e.Spend(steps)
	message := strings.Join(a.rest(), " ")
	e.Spend(len(message) / 8)
	if h := e.host; h.config.OnLog != nil {
		h.config.OnLog(e.run.name, message)
	} else {
		h.logger().Info(message, "entity", e.run.name, "script", e.run.version.file)
	}
	return nil, nil
}
