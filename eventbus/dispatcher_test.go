package eventbus

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/alloctest"
)

func TestDispatchGoesByType(t *testing.T) {
	type score int
	var d Dispatcher
	var calls []string
	Handle(&d, func(n int) { calls = append(calls, fmt.Sprint("first ", n)) })
	Handle(&d, func(n int) { calls = append(calls, fmt.Sprint("second ", n)) })
	remove := Handle(&d, func(n score) { calls = append(calls, fmt.Sprint("score ", n)) })
	handled := []bool{Dispatch(&d, 1), Dispatch(&d, score(2)), Dispatch(&d, "three")}
	remove()
	remove()
	handled = append(handled, Dispatch(&d, score(4)))
	if !slices.Equal(calls, []string{"first 1", "second 1", "score 2"}) || !slices.Equal(handled, []bool{true, true, false, false}) {
		t.Errorf("calls %q, handled %v", calls, handled)
	}
}

func TestTypesThatShareASlotStayApart(t *testing.T) {
	var d Dispatcher
	got := 0
	Handle(&d, func(n int) { got = n })
	for i := range d.routes {
		d.routes[i].Store(&route{witness: (*string)(nil), next: d.routes[i].Load()})
	}
	if !Dispatch(&d, 7) || got != 7 || Dispatch(&d, 1.5) {
		t.Errorf("got %d", got)
	}
}

func TestHandlersMayChangeTheDispatcher(t *testing.T) {
	var d Dispatcher
	var calls []string
	var removeSelf, removeNext func()
	removeSelf = Handle(&d, func(int) {
		calls = append(calls, "self")
		removeSelf()
		removeNext()
		Handle(&d, func(n int) { calls = append(calls, fmt.Sprint("added ", n)) })
		Dispatch(&d, 2)
	})
	removeNext = Handle(&d, func(int) { calls = append(calls, "removed") })
	Dispatch(&d, 1)
	if !slices.Equal(calls, []string{"self", "added 2"}) {
		t.Errorf("calls %q", calls)
	}
}

func TestDispatchByName(t *testing.T) {
	var d Dispatcher
	var calls []string
	remove := HandleNamed(&d, "quit", func(Named) { calls = append(calls, "quit") })
	if Dispatch(&d, Named{Name: "save"}) || !Dispatch(&d, Named{Name: "quit"}) {
		t.Error("wrong report of handling")
	}
	Handle(&d, func(e Named) { calls = append(calls, "any "+e.Name) })
	Dispatch(&d, Named{Name: "quit"})
	remove()
	if len(d.names()) != 0 {
		t.Error("a name without handlers is remembered")
	}
	HandleNamed(&d, "quit", func(Named) { calls = append(calls, "again") })
	remove()
	Dispatch(&d, Named{Name: "quit"})
	if !slices.Equal(calls, []string{"quit", "any quit", "quit", "any quit", "again"}) {
		t.Errorf("calls %q", calls)
	}
}

func TestDispatcherFromManyGoroutines(t *testing.T) {
	const goroutines, each = 4, 500
	var d Dispatcher
	var lasting, own atomic.Int64
	Handle(&d, func(Named) { lasting.Inc() })
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			event := Named{Name: fmt.Sprint(g)}
			for range each {
				removeNamed := HandleNamed(&d, event.Name, func(Named) { own.Inc() })
				remove := Handle(&d, func(Named) {})
				Dispatch(&d, event)
				removeNamed()
				remove()
				Dispatch(&d, event)
			}
		})
	}
	group.Wait()
	if lasting.Load() != 2*goroutines*each || own.Load() != goroutines*each {
		t.Errorf("%d and %d calls", lasting.Load(), own.Load())
	}
}

func TestDispatchNeitherAllocatesNorLocks(t *testing.T) {
	var d Dispatcher
	Handle(&d, func([8]int) {})
	HandleNamed(&d, "hit", func(e Named) { _, _ = Get[int](e, "damage") })
	hit, _ := NewNamed("hit", map[string]int{"damage": 3})
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := alloctest.PerRun(100, func() {
		Dispatch(&d, [8]int{1})
		Dispatch(&d, hit)
		Dispatch(&d, "unheard")
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
