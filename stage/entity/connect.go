package entity

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"
)

// Handler says what to do when an action reaches an entity. One Handler may be
// connected to many entities: [Call] says which is meant.
type Handler struct {
	// Action is the name to handle. It may name parameters, for consoles and
	// the inspector to show: "Walk(start|stop, speed)". They are not checked.
	Action string
	// Name tells this handler from others in replies, errors and listings.
	Name string
	// Owner, if set, is the entity that listens. Removing it disconnects the handler.
	Owner ID
	// Func may be left out if [World.Register] has been given one for this Name and Action.
	Func func(*Call) error
	// Registered is the Name under which the Func was registered, if that is another.
	Registered string
	// Arg comes back as [Call.Arg]. It tells a registered Func what a closure would have held.
	Arg string
}

// Connection is the handle of a connected handler. The zero Connection is none.
type Connection struct {
	entity ID
	serial uint64
}

// link is an entity's note of a connected handler. Serials rise along its links.
type link struct {
	serial  uint64
	binding *binding // nil once it has ended
	node    *node
}

type signatureKey struct{ action, handler, registered string }

// signature is what all the handlers with one Action and Name share, in one world.
type signature struct {
	Action
	key     signatureKey
	id      actionID
	handler string
	home    *roster
	last    *binding // for the next connection to share, if it is alike
}

// A binding is a Handler that is ready to run. It never changes, so copies of a world share it.
type binding struct {
	*signature
	handle     func(*Call) error
	arg        string
	registered bool
}

// Register gives the world a handler's Func under its Name and Action, or for every
// action of that Name if Action is "". Call it while setting up. A world that is
// written and loaded again, in any process, finds such handlers by their names.
func (w *World) Register(h Handler) error {
	key := signatureKey{action: h.Action, handler: h.Name}
	if h.Func == nil || h.Name == "" {
		return fmt.Errorf("entity: to be registered, the handler of %q needs a Name and a Func", h.Action)
	}
	if w.registry[key] != nil {
		return fmt.Errorf("entity: the handler %q of %q is registered already (give this one another Name)", h.Name, h.Action)
	}
	w.registry[key] = h.Func
	return nil
}

// Connect adds a handler after those that the entity has. One connected from
// inside a handler does not get the action that is under way.
func (w *World) Connect(e ID, h Handler) (Connection, error) {
	switch {
	case !w.Alive(e):
		return Connection{}, gone(e)
	case h.Owner != 0 && !w.Alive(h.Owner):
		return Connection{}, gone(h.Owner)
	}
	b, err := w.bind(h)
	if err != nil {
		return Connection{}, err
	}
	w.lastSerial++
	c, s := Connection{e, w.lastSerial}, w.change(e)
	s.links = append(s.links, link{c.serial, b, w.handlers.add(c, b)})
	if h.Owner != 0 && h.Owner != e {
		w.listen(h.Owner, c)
	}
	w.note(uint64(e) ^ w.actions.digests[b.id-1])
	return c, nil
}

func (r *roster) bind(h Handler) (*binding, error) {
	key := signatureKey{h.Action, h.Name, h.Registered}
	sig := r.signatures[key]
	if sig != nil && sig.last.arg == h.Arg && (h.Func == nil && sig.last.registered || sameFunc(h.Func, sig.last.handle)) {
		return sig.last, nil
	}
	known := r.registered(key)
	if h.Func == nil {
		if h.Func = known; known == nil {
			return nil, fmt.Errorf("entity: the handler of %q has no Func, and none is registered as %q", h.Action, cmp.Or(h.Registered, h.Name))
		}
	}
	if sig == nil {
		action, err := Parse(h.Action)
		if err != nil {
			return nil, err
		}
		sig = &signature{
			Action: action, key: key, id: r.actions.intern(action.Name),
			handler: cmp.Or(h.Name, "handler"), home: r,
		}
		r.signatures[key] = sig
	}
	sig.last = &binding{sig, h.Func, h.Arg, sameFunc(h.Func, known)}
	return sig.last, nil
}

func (r *roster) registered(key signatureKey) func(*Call) error {
	name := cmp.Or(key.registered, key.handler)
	if f := r.registry[signatureKey{action: key.action, handler: name}]; f != nil {
		return f
	}
	return r.registry[signatureKey{handler: name}]
}

// sameFunc reports whether two function values are one closure.
func sameFunc(f, g func(*Call) error) bool {
	return *(*unsafe.Pointer)(unsafe.Pointer(&f)) == *(*unsafe.Pointer)(unsafe.Pointer(&g))
}

// listen notes c against its owner. Ended connections are dropped when the list
// is full, so a manager of short-lived entities neither leaks nor searches.
func (w *World) listen(owner ID, c Connection) {
	list := w.listens[owner]
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, func(c Connection) bool { return w.linkOf(c) < 0 })
		list = slices.Grow(list, len(list))
	}
	w.listens[owner], w.directory.stamp = append(list, c), w.touch()
}

// linkOf returns where c is among its entity's links, or -1 if it has ended.
func (w *World) linkOf(c Connection) int {
	if !w.Alive(c.entity) {
		return -1
	}
	links := w.slots[c.entity.index()].links
	i, found := slices.BinarySearchFunc(links, c.serial, func(l link, serial uint64) int { return cmp.Compare(l.serial, serial) })
	if !found || links[i].binding == nil {
		return -1
	}
	return i
}

// Connected reports whether the handler is still connected.
func (w *World) Connected(c Connection) bool { return w.linkOf(c) >= 0 }

// Disconnect removes a handler at once, even from an action that is under way.
// It reports whether the handler was connected.
func (w *World) Disconnect(c Connection) bool {
	i := w.linkOf(c)
	if i < 0 {
		return false
	}
	s := &w.slots[c.entity.index()]
	w.end(s, &s.links[i])
	s.dropEnded()
	return true
}

func (w *World) end(s *slot, l *link) {
	w.handlers.remove(l.binding.id, s.id, l.node)
	w.note(^l.serial)
	s.stamp = w.touch()
	l.binding, l.node = nil, nil
	s.ended++
}

func (s *slot) dropEnded() {
	if 2*s.ended > len(s.links) {
		s.links, s.ended = slices.DeleteFunc(s.links, func(l link) bool { return l.binding == nil }), 0
	}
}

// DisconnectNamed disconnects each of the entity's handlers that has the given Name.
func (w *World) DisconnectNamed(e ID, name string) {
	if !w.Alive(e) {
		return
	}
	s := &w.slots[e.index()]
	for i := len(s.links) - 1; i >= 0; i-- {
		if l := &s.links[i]; l.binding != nil && l.binding.handler == name {
			w.end(s, l)
		}
	}
	s.dropEnded()
}

// ActionInfo describes an action that an entity handles.
type ActionInfo struct {
	Name     string   // as its first handler spells it
	Params   []string // the longest list that a handler gave
	Handlers []string // in the order in which they run
}

// Actions lists what the entity handles, in the order first connected.
func (w *World) Actions(e ID) []ActionInfo {
	if !w.Alive(e) {
		return nil
	}
	var infos []ActionInfo
	place := map[actionID]int{}
	for _, l := range w.slots[e.index()].links {
		if l.binding == nil {
			continue
		}
		if _, seen := place[l.binding.id]; !seen {
			place[l.binding.id] = len(infos)
			infos = append(infos, ActionInfo{Name: l.binding.Name})
		}
		info := &infos[place[l.binding.id]]
		info.Handlers = append(info.Handlers, l.binding.handler)
		if len(l.binding.Params) > len(info.Params) {
			info.Params = slices.Clone(l.binding.Params)
		}
	}
	return infos
}
