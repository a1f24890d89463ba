package script

import (
	"fmt"
	"slices"
	"time"

	"github.com/framerail/framerail/eventbus"
	"github.com/framerail/framerail/internal/suggest"
	"github.com/framerail/framerail/physics"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/entity"
	"github.com/framerail/framerail/stage/input"
)

// topic is a named event, or an engine event on one entity or on none.
type topic struct {
	name   string
	entity entity.ID
	named  bool
}

type listeners struct {
	byTopic map[topic][]*subscription // in the order subscribed
	stale   map[topic]bool            // have ended subscriptions, to drop between frames
	bodies  bool                      // some script has watched a physics event
}

var (
	bodyEvents  = []string{"collision", "separation", "hit", "enter", "exit"}
	worldEvents = []string{"update", "key"}
)

func (h *Host) engineTopic(e entity.ID, name string) (topic, error) {
	known := slices.Concat(bodyEvents, worldEvents)
	for _, r := range h.routed {
		known = append(known, r.name)
	}
	switch {
	case slices.Contains(worldEvents, name):
		return topic{name: name}, nil
	case slices.Contains(known, name):
		h.listeners.bodies = h.listeners.bodies || slices.Contains(bodyEvents, name)
		return topic{name: name, entity: e}, nil
	}
	return topic{}, fmt.Errorf("%.40q is not one of the engine's events, %q%s", name, known, suggest.Hint(name, slices.Values(known)))
}

func (e *Env) listen(t topic, callback Callback) (handle int64) {
	s := e.subscribe(callback)
	s.topic, s.subject = t, t.entity
	e.host.listeners.byTopic[t] = append(e.host.listeners.byTopic[t], s)
	return s.handle
}

// deliver makes the payload only if somebody listens. Adapters copy it, so they can share it.
func (h *Host) deliver(t topic, payload func() any) {
	subscriptions := h.listeners.byTopic[t]
	if len(subscriptions) == 0 {
		return
	}
	args := []any{payload()}
	for _, s := range subscriptions {
		h.call(s, args)
	}
}

func (l *listeners) sweep() {
	for t := range l.stale {
		if l.byTopic[t] = slices.DeleteFunc(l.byTopic[t], func(s *subscription) bool { return s.ended }); len(l.byTopic[t]) == 0 {
			delete(l.byTopic, t)
		}
	}
	clear(l.stale)
}

// frame is all that reaches scripts in one Tick or Update.
type frame struct {
	now, delta time.Duration
	sources    []source
	named      []eventbus.Named
	input      []input.Event
	physics    physics.Events
}

func (h *Host) run(f frame) {
	h.now = max(h.now, f.now)
	h.timers.Advance(h.now, h.fireTimer)
	h.load(f.sources)
	for _, event := range f.named {
		h.deliver(topic{name: event.Name, named: true}, event.Payload.Any)
	}
	for _, event := range f.input {
		if event.Kind == input.Press || event.Kind == input.Release {
			h.deliver(topic{name: "key"}, func() any {
				return Object{{"down", event.Kind == input.Press}, {"key", event.Key.String()}}
			})
		}
	}
	if h.listeners.bodies {
		h.deliverPhysics(f.physics)
	}
	for _, r := range h.routed {
		if r.deliver != nil {
			r.deliver()
		}
	}
	h.deliver(topic{name: "update"}, func() any { return f.delta.Seconds() })
	h.listeners.sweep()
}

func (h *Host) fireTimer(_ time.Duration, s *subscription) {
	h.call(s, nil)
	if s.once {
		h.end(s)
	}
}

func (h *Host) deliverPhysics(events physics.Events) {
	for i := range events.Ends {
		h.deliverContact("separation", &events.Ends[i].Contact)
	}
	for i := range events.Begins {
		h.deliverContact("collision", &events.Begins[i].Contact)
	}
	for i := range events.Hits {
		h.deliverContact("hit", &events.Hits[i].Contact)
	}
	for _, event := range events.Exits {
		h.deliverOverlap("exit", event.Sensor.Body, event.Visitor.Body)
	}
	for _, event := range events.Enters {
		h.deliverOverlap("enter", event.Sensor.Body, event.Visitor.Body)
	}
}

func (h *Host) deliverContact(name string, c *physics.Contact) {
	for _, body := range [...]physics.Body{c.A.Body, c.B.Body} {
		h.deliver(topic{name: name, entity: h.scene.EntityOf(body)}, func() any {
			turned, _ := c.Involving(body.Tag)
			return vector(c.Point, Field{"normal", vector(turned.Normal)}, Field{"other", h.nameOf(turned.B.Body)}, Field{"speed", shortest(c.Speed)})
		})
	}
}

func (h *Host) deliverOverlap(name string, sensor, visitor physics.Body) {
	for _, pair := range [...][2]physics.Body{{sensor, visitor}, {visitor, sensor}} {
		h.deliver(topic{name: name, entity: h.scene.EntityOf(pair[0])}, func() any {
			return Object{{"other", h.nameOf(pair[1])}}
		})
	}
}

// nameOf returns "" for a body that is no living entity's.
func (h *Host) nameOf(body physics.Body) string {
	if e := h.scene.EntityOf(body); e != 0 {
		return h.world.Name(e)
	}
	return ""
}

// route is an event type of the program's own.
type route struct {
	name    string
	declare func(*stage.Setup) (deliver func())
	deliver func()
}

// Route lets scripts watch the pipeline's events of type T, under the given
// name. Each goes to the entity that to returns, as an object with T's fields,
// which must be as eventbus.ValueOf takes them. Call it before the pipeline starts.
func Route[T any](h *Host, name string, to func(T) entity.ID, on ...stage.Topic) {
	h.routed = append(h.routed, route{name: name, declare: func(setup *stage.Setup) func() {
		if slices.Contains(bodyEvents, name) || slices.Contains(worldEvents, name) {
			setup.Fail(fmt.Errorf("script: %q is one of the engine's own events (give Route another name)", name))
		}
		reader := stage.Read[T](setup, on...)
		return func() {
			for _, event := range reader.Events() {
				h.deliver(topic{name: name, entity: to(event)}, func() any {
					value, err := eventbus.ValueOf(event)
					if err != nil {
						h.fail(fmt.Errorf("script: event %q: %w", name, err))
					}
					return value.Any()
				})
			}
		}
	}})
}
