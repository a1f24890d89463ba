package eventbus

// Invariants:
//   - Dispatch only loads. Whatever it can reach is immutable, or an atomic that
//     a writer replaces while holding the dispatcher's mutex.
//   - No handler runs under that mutex, so handlers may do anything.
//   - A type's route is never unlinked: a program has a fixed number of types.

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	"go.uber.org/atomic"
)

const routeBits = 8

// Dispatcher calls handlers at once, on the goroutine that dispatches. It is for
// events that cannot wait for a frame, such as quit; a journal does not see them.
//
// The zero Dispatcher is ready. Any goroutine may dispatch, and add or remove
// handlers, also from inside a handler.
type Dispatcher struct {
	mu     sync.Mutex
	routes [1 << routeBits]atomic.Pointer[route]
	byName atomic.Pointer[map[string]*handlerList]
}

// route is where the events of one type go.
type route struct {
	witness  any // a nil *T
	handlers handlerList
	next     *route
	named    bool // T is Named
}

type handler struct {
	call    any // a func(T)
	removed atomic.Bool
}

type handlerList struct {
	current atomic.Pointer[[]*handler]
	only    atomic.Pointer[handler] // set if there is just one: a dispatch then follows fewer pointers
}

// Handle adds a handler for events that are dispatched as type T, and returns a
// function that removes it. Handlers run in the order added. A dispatch that is
// under way leaves out handlers added since it began, and those removed before
// their turn; remove does not wait for a call on another goroutine.
func Handle[T any](d *Dispatcher, handle func(T)) (remove func()) {
	return d.handle((*T)(nil), newHandler(handle, handle == nil))
}

func (d *Dispatcher) handle(witness any, added *handler) (remove func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := &d.ensureRoute(witness).handlers
	list.add(added)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		list.remove(added)
	}
}

// HandleNamed is [Handle] for the [Named] events with one name. These handlers
// run after those that take every Named event.
func HandleNamed(d *Dispatcher, name string, handle func(Named)) (remove func()) {
	added := newHandler(handle, handle == nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ensureRoute((*Named)(nil))
	list := d.names()[name]
	if list == nil {
		list = new(handlerList)
		d.setName(name, list)
	}
	list.add(added)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if list.remove(added) && len(list.load()) == 0 {
			d.setName(name, nil)
		}
	}
}

// Dispatch calls the handlers of type T with event, and reports whether there
// were any. It takes no lock and allocates nothing. A handler's panic reaches
// the caller.
func Dispatch[T any](d *Dispatcher, event T) (handled bool) {
	for r := d.routes[routeSlot((*T)(nil))].Load(); r != nil; r = r.next {
		if _, ok := r.witness.(*T); !ok {
			continue
		}
		if h := r.handlers.only.Load(); h != nil && !r.named {
			h.call.(func(T))(event)
			return true
		}
		for _, h := range r.handlers.load() {
			if !h.removed.Load() {
				h.call.(func(T))(event)
				handled = true
			}
		}
		return r.named && d.dispatchByName(any(event).(Named)) || handled
	}
	return false
}

// routeSlot hashes the address of the type in witness. Only speed depends on the
// layout of an interface: a lookup checks each candidate's type.
func routeSlot(witness any) uint64 {
	address := *(*uintptr)(unsafe.Pointer(&witness))
	return uint64(address) * 0x9E3779B97F4A7C15 >> (64 - routeBits)
}

// ensureRoute needs the mutex.
func (d *Dispatcher) ensureRoute(witness any) *route {
	first := &d.routes[routeSlot(witness)]
	for r := first.Load(); r != nil; r = r.next {
		if r.witness == witness {
			return r
		}
	}
	_, named := witness.(*Named)
	r := &route{witness: witness, next: first.Load(), named: named}
	first.Store(r)
	return r
}

func (d *Dispatcher) dispatchByName(event Named) (handled bool) {
	if list := d.names()[event.Name]; list != nil {
		for _, h := range list.load() {
			if !h.removed.Load() {
				h.call.(func(Named))(event)
				handled = true
			}
		}
	}
	return handled
}

func (d *Dispatcher) names() map[string]*handlerList {
	if names := d.byName.Load(); names != nil {
		return *names
	}
	return nil
}

// setName needs the mutex. A nil list forgets the name.
func (d *Dispatcher) setName(name string, list *handlerList) {
	names := map[string]*handlerList{name: list}
	maps.Copy(names, d.names())
	if list == nil {
		delete(names, name)
	}
	d.byName.Store(&names)
}

func newHandler(handle any, isNil bool) *handler {
	if isNil {
		panic("eventbus: a dispatcher's handler is nil; pass a function")
	}
	return &handler{call: handle}
}

func (l *handlerList) load() []*handler {
	if handlers := l.current.Load(); handlers != nil {
		return *handlers
	}
	return nil
}

func (l *handlerList) store(handlers []*handler) {
	l.only.Store(nil)
	l.current.Store(&handlers)
	if len(handlers) == 1 {
		l.only.Store(handlers[0])
	}
}

// add needs the mutex. It may share the old array, whose readers stop short of
// the new element.
func (l *handlerList) add(h *handler) {
	l.store(append(l.load(), h))
}

// remove needs the mutex, and reports whether h was in the list.
func (l *handlerList) remove(h *handler) bool {
	if h.removed.Swap(true) {
		return false
	}
	handlers := l.load()
	i := slices.Index(handlers, h)
	l.store(slices.Concat(handlers[:i], handlers[i+1:]))
	return true
}
