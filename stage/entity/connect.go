package entity

import (
	"cmp"
	"fmt"
	"slices"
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
	Func  func(*Call) error
}

// Connection is the handle of a connected handler. The zero Connection is none.
type Connection struct {
	entity ID
	serial uint64
}

// link is an entity's note of a connected handler. Serials rise along its links.
type link struct {
	serial    uint64
	signature *signature // nil once it has ended
	node      *node
}

type signatureKey struct{ action, handler string }

// signature is what all the links of one Handler share.
type signature struct {
	Action
	id      actionID
	handler string
}

// Connect adds a handler after those that the entity has. One connected from
// inside a handler does not get the action that is under way.
func (w *World) Connect(e ID, h Handler) (Connection, error) {
	switch {
	case !w.Alive(e):
		return Connection{}, gone(e)
	case h.Owner != 0 && !w.Alive(h.Owner):
		return Connection{}, gone(h.Owner)
	case h.Func == nil:
		return Connection{}, fmt.Errorf("entity: the handler of %q has no Func", h.Action)
	}
	sig, err := w.signatureOf(h)
	if err != nil {
		return Connection{}, err
	}
	w.lastSerial++
	c, s := Connection{e, w.lastSerial}, &w.slots[e.index()]
	s.links = append(s.links, link{c.serial, sig, w.handlers.add(c, target{handle: h.Func, signature: sig})})
	if h.Owner != 0 && h.Owner != e {
		w.listen(h.Owner, c)
	}
	w.note(uint64(e) ^ uint64(sig.id)<<40)
	return c, nil
}

func (w *World) signatureOf(h Handler) (*signature, error) {
	key := signatureKey{h.Action, h.Name}
	if sig := w.signatures[key]; sig != nil {
		return sig, nil
	}
	action, err := Parse(h.Action)
	if err != nil {
		return nil, err
	}
	sig := &signature{action, w.actions.intern(action.Name), cmp.Or(h.Name, "handler")}
	w.signatures[key] = sig
	return sig, nil
}

// listen notes c against its owner. Ended connections are dropped when the list
// is full, so a manager of short-lived entities neither leaks nor searches.
func (w *World) listen(owner ID, c Connection) {
	list := w.listens[owner]
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, func(c Connection) bool { return w.linkOf(c) < 0 })
		list = slices.Grow(list, len(list))
	}
	w.listens[owner] = append(list, c)
}

// linkOf returns where c is among its entity's links, or -1 if it has ended.
func (w *World) linkOf(c Connection) int {
	if !w.Alive(c.entity) {
		return -1
	}
	links := w.slots[c.entity.index()].links
	i, found := slices.BinarySearchFunc(links, c.serial, func(l link, serial uint64) int { return cmp.Compare(l.serial, serial) })
	if !found || links[i].signature == nil {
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
	w.handlers.remove(l.signature.id, s.id, l.node)
	w.note(^l.serial)
	l.signature, l.node = nil, nil
	s.ended++
}

func (s *slot) dropEnded() {
	if 2*s.ended > len(s.links) {
		s.links, s.ended = slices.DeleteFunc(s.links, func(l link) bool { return l.signature == nil }), 0
	}
}

// DisconnectNamed disconnects each of the entity's handlers that has the given Name.
func (w *World) DisconnectNamed(e ID, name string) {
	if !w.Alive(e) {
		return
	}
	s := &w.slots[e.index()]
	for i := len(s.links) - 1; i >= 0; i-- {
		if l := &s.links[i]; l.signature != nil && l.signature.handler == name {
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
		if l.signature == nil {
			continue
		}
		if _, seen := place[l.signature.id]; !seen {
			place[l.signature.id] = len(infos)
			infos = append(infos, ActionInfo{Name: l.signature.Name})
		}
		info := &infos[place[l.signature.id]]
		info.Handlers = append(info.Handlers, l.signature.handler)
		if len(l.signature.Params) > len(info.Params) {
			info.Params = slices.Clone(l.signature.Params)
		}
	}
	return infos
}
