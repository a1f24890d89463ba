// What a world remembers, apart from its stores, and how that is copied.
//
// Invariant: whatever changes a slot, the directory or the free list gives it a
// stamp that nothing has had before, in any world. So a copy skips all that has the
// same stamp on both sides, and costs nothing in a frame without a spawn.

package entity

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

type slot struct {
	id    ID     // 0 while the slot is free
	links []link // in the order connected
	ended int    // of the links, which are dropped once they are the greater part
	stamp uint64
}

// directory holds what few entities have.
type directory struct {
	names   map[ID]string
	byName  map[string]ID       // by folded name
	listens map[ID][]Connection // by owner; some may have ended
	grants  map[ID][]Origin
	stamp   uint64
}

// A roster is a world's entities and handlers. The zero roster can only hold a copy.
type roster struct {
	slots  []slot // by index; slot 0 stays free
	free   []ID   // the IDs that the free slots will get
	living int
	directory
	outbox
	lastSerial, digest uint64
	stamp              uint64

	origin *roster // the running one, of which this is a copy
	early  uint64  // the last serial of the handlers connected while its pipeline was set up

	running
}

// running is what a roster needs to run actions. It is no part of a copy.
type running struct {
	actions    actionNames
	handlers   table
	signatures map[signatureKey]*signature
	registry   map[signatureKey]func(*Call) error
	clock      uint64 // the last stamp

	servedBy string // the name of its Stage
	// The same code connects the same handlers while it sets up, so their serials name them.
	built map[uint64]*binding
}

func (r *roster) init() {
	r.slots, r.directory, r.origin = make([]slot, 1), newDirectory(), r
	r.running = running{
		actions: actionNames{byKey: map[string]actionID{}}, signatures: map[signatureKey]*signature{},
		registry: map[signatureKey]func(*Call) error{}, clock: rand.Uint64(),
	}
}

func newDirectory() directory {
	return directory{names: map[ID]string{}, byName: map[string]ID{}, listens: map[ID][]Connection{}, grants: map[ID][]Origin{}}
}

func (r *roster) runs() bool { return r.origin == r }

// touch notes a change, and returns its stamp.
func (r *roster) touch() uint64 {
	r.clock++
	r.stamp = r.clock
	return r.clock
}

// change returns an entity's slot, to be changed.
func (r *roster) change(e ID) *slot {
	s := &r.slots[e.index()]
	s.stamp = r.touch()
	return s
}

// unlist forgets an entity, and reports whether it was there.
func (d *directory) unlist(e ID) bool {
	before := len(d.names) + len(d.listens) + len(d.grants)
	if name, named := d.names[e]; named {
		delete(d.byName, string(appendFolded(nil, name)))
		delete(d.names, e)
	}
	delete(d.listens, e)
	delete(d.grants, e)
	return len(d.names)+len(d.listens)+len(d.grants) < before
}

// seal ends the setting up of a world that is in a pipeline.
func (r *roster) seal() {
	if r.built != nil || r.servedBy == "" {
		return
	}
	r.built, r.early = map[uint64]*binding{}, r.lastSerial
	for _, s := range r.slots {
		for _, l := range s.links {
			if l.binding != nil && !l.binding.registered {
				r.built[l.serial] = l.binding
			}
		}
	}
}

// lastEarly is early, also for a roster that is still being set up.
func (r *roster) lastEarly() uint64 {
	if r.built == nil && r.servedBy != "" {
		return math.MaxUint64
	}
	return r.early
}

// Hash is that of [World.Hash].
func (r *roster) Hash() uint64 { return r.digest }

// CopyFrom makes r the same as src. No Exec may be under way in either.
func (r *roster) CopyFrom(src *roster) {
	if r.runs() {
		r.seal()
	} else {
		r.origin, r.early = src.origin, min(src.lastEarly(), src.lastSerial)
	}
	r.living, r.lastSerial, r.digest, r.lastTag = src.living, src.lastSerial, src.digest, src.lastTag
	r.forwards = append(r.forwards[:0], src.forwards...) // their parameters never change
	if r.stamp == src.stamp && len(r.slots) == len(src.slots) {
		return
	}
	r.stamp, r.free = src.stamp, append(r.free[:0], src.free...)
	for i := len(src.slots); i < len(r.slots); i++ {
		r.copySlot(&r.slots[i], &slot{})
	}
	r.slots = slices.Grow(r.slots, max(len(src.slots)-len(r.slots), 0))[:len(src.slots)]
	for i := range r.slots {
		if r.slots[i].stamp != src.slots[i].stamp {
			r.copySlot(&r.slots[i], &src.slots[i])
		}
	}
	r.copyDirectory(&src.directory)
}

func (r *roster) copySlot(s, src *slot) {
	for _, l := range s.links {
		if l.binding != nil && r.runs() {
			r.handlers.drop(l.binding.id, s.id)
		}
	}
	clear(s.links)
	*s = slot{id: src.id, links: s.links[:0], stamp: src.stamp}
	for _, l := range src.links {
		if l.node = nil; l.binding == nil {
			continue
		}
		if r.runs() {
			l.binding = r.adopt(l)
			l.node = r.handlers.add(Connection{s.id, l.serial}, l.binding)
		}
		s.links = append(s.links, l)
	}
}

// own returns this world's function for a handler that another world connected, or nil.
func (r *roster) own(l link) func(*Call) error {
	if l.binding.registered {
		return r.registered(l.binding.key)
	}
	if built := r.built[l.serial]; built != nil && built.key == l.binding.key {
		return built.handle
	}
	return nil
}

// adopt returns a binding that can run here. Without a function of its own, the world runs the other's.
func (r *roster) adopt(l link) *binding {
	b := l.binding
	if b.home == r {
		return b
	}
	h := Handler{Action: b.key.action, Name: b.key.handler, Registered: b.key.registered, Func: r.own(l), Arg: b.arg}
	if h.Func == nil {
		h.Func = b.handle
	}
	adopted, _ := r.bind(h)                  // It has a Func, and its Action has been parsed before.
	if b.registered && !adopted.registered { // so that it is still known by name when it is copied back
		adopted = &binding{adopted.signature, h.Func, h.Arg, true}
	}
	return adopted
}

func (d *directory) copyDirectory(src *directory) {
	if d.names == nil {
		*d = newDirectory()
	}
	if d.stamp == src.stamp {
		return
	}
	d.stamp = src.stamp
	clear(d.names)
	clear(d.byName)
	maps.Copy(d.names, src.names)
	maps.Copy(d.byName, src.byName)
	copyLists(d.listens, src.listens)
	copyLists(d.grants, src.grants)
}

func copyLists[T any](dst, src map[ID][]T) {
	maps.DeleteFunc(dst, func(e ID, _ []T) bool { _, kept := src[e]; return !kept })
	for e, list := range src {
		dst[e] = append(dst[e][:0], list...)
	}
}
