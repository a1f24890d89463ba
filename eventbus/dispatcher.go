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
	routes [1 << routeBits]atomic.Pointer[routeLink]
	byName atomic.Pointer[map[string]*handlerList[Named]]
}

type routeLink struct {
	route any // a *route[T]
	next  *routeLink
}

// route is where the events of one type go.
type route[T any] struct {
	handlers handlerList[T]
	byName   func(T) bool // set if T is Named
}

type handler[T any] struct {
	call    func(T)
	removed atomic.Bool
}

type handlerList[T any] struct {
	current atomic.Pointer[[]*handler[T]]
}

// Handle adds a handler for events that are dispatched as type T, and returns a
// function that removes it. Handlers run in the order added. A dispatch that is
// under way leaves out handlers added since it began, and those removed before
// their turn; remove does not wait for a call on another goroutine.
func Handle[T any](d *Dispatcher, handle func(T)) (remove func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := &ensureRoute[T](d).handlers
	added := newHandler(handle)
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
	added := newHandler(handle)
	d.mu.Lock()
	defer d.mu.Unlock()
	ensureRoute[Named](d)
	list := d.names()[name]
	if list == nil {
		list = new(handlerList[Named])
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
	r := findRoute[T](d)
	if r == nil {
		return false
	}
	handled = r.handlers.call(event)
	return r.byName != nil && r.byName(event) || handled
}

// routeSlot hashes the address of the type in witness. Only speed depends on the
// layout of an interface: findRoute checks each candidate's type.
func routeSlot(witness any) uint64 {
	address := *(*uintptr)(unsafe.Pointer(&witness))
	return uint64(address) * 0x9E3779B97F4A7C15 >> (64 - routeBits)
}

func findRoute[T any](d *Dispatcher) *route[T] {
	for link := d.routes[routeSlot((*T)(nil))].Load(); link != nil; link = link.next {
		if r, ok := link.route.(*route[T]); ok {
			return r
		}
	}
	return nil
}

// ensureRoute needs the mutex.
func ensureRoute[T any](d *Dispatcher) *route[T] {
	r := findRoute[T](d)
	if r == nil {
		r = new(route[T])
		r.byName, _ = any(d.dispatchByName).(func(T) bool)
		first := &d.routes[routeSlot((*T)(nil))]
		first.Store(&routeLink{r, first.Load()})
	}
	return r
}

func (d *Dispatcher) dispatchByName(event Named) bool {
	list := d.names()[event.Name]
	return list != nil && list.call(event)
}

func (d *Dispatcher) names() map[string]*handlerList[Named] {
	if names := d.byName.Load(); names != nil {
		return *names
	}
	return nil
}

// setName needs the mutex. A nil list forgets the name.
func (d *Dispatcher) setName(name string, list *handlerList[Named]) {
	names := map[string]*handlerList[Named]{name: list}
	maps.Copy(names, d.names())
	if list == nil {
		delete(names, name)
	}
	d.byName.Store(&names)
}

func newHandler[T any](handle func(T)) *handler[T] {
	if handle == nil {
		panic("eventbus: a dispatcher's handler is nil; pass a function")
	}
	return &handler[T]{call: handle}
}

func (l *handlerList[T]) load() []*handler[T] {
	if handlers := l.current.Load(); handlers != nil {
		return *handlers
	}
	return nil
}

func (l *handlerList[T]) call(event T) (handled bool) {
	for _, h := range l.load() {
		if !h.removed.Load() {
			h.call(event)
			handled = true
		}
	}
	return handled
}

// add needs the mutex. It may share the old array, whose readers stop short of
// the new element.
func (l *handlerList[T]) add(h *handler[T]) {
	l.current.Store(new(append(l.load(), h)))
}

// remove needs the mutex, and reports whether h was in the list.
func (l *handlerList[T]) remove(h *handler[T]) bool {
	if h.removed.Swap(true) {
		return false
	}
	handlers := l.load()
	i := slices.Index(handlers, h)
	l.current.Store(new(slices.Concat(handlers[:i], handlers[i+1:])))
	return true
}
