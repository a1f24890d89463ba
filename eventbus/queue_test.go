package eventbus

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/framerail/framerail/internal/alloctest"
	"github.com/framerail/framerail/internal/proptest"
)

// queue lets one test drive both kinds.
type queue[T any] struct {
	push      func(T) bool
	pushBatch func([]T) int
	consumer[T]
}

type consumer[T any] interface {
	Pop() (T, bool)
	PopBatch([]T) int
	Len() int
	Cap() int
}

func newQueue[T any](kind string, capacity int) queue[T] {
	if kind == "SPSC" {
		q := NewSPSC[T](capacity)
		return queue[T]{q.Push, q.PushBatch, q}
	}
	q := NewMPSC[T](capacity)
	return queue[T]{
		func(item T) bool { return q.Push(item) == nil },
		func(items []T) int { n, _ := q.PushBatch(items); return n },
		q,
	}
}

func forEachKind(t *testing.T, test func(t *testing.T, kind string)) {
	t.Helper()
	for _, kind := range []string{"SPSC", "MPSC"} {
		t.Run(kind, func(t *testing.T) { test(t, kind) })
	}
}

func countFrom(first, n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = first + i
	}
	return items
}

// popSome pops up to n items, through Pop if n is 1.
func popSome(q consumer[int], n int) []int {
	if n != 1 {
		into := make([]int, n)
		return into[:q.PopBatch(into)]
	}
	if item, ok := q.Pop(); ok {
		return []int{item}
	}
	return nil
}

// pushSome pushes items, through Push if there is one.
func pushSome(q queue[int], items []int) int {
	if len(items) != 1 {
		return q.pushBatch(items)
	}
	if q.push(items[0]) {
		return 1
	}
	return 0
}

func TestQueueMatchesSlice(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		proptest.Check(t, func(t *rapid.T) {
			capacity := rapid.IntRange(1, 9).Draw(t, "capacity")
			q := newQueue[int](kind, capacity)
			var model []int
			for step, n := range rapid.SliceOfN(rapid.IntRange(-11, 11), 50, 100).Draw(t, "steps") {
				if n >= 0 {
					items := countFrom(step*100, n)
					want := min(n, capacity-len(model))
					if got := pushSome(q, items); got != want {
						t.Fatalf("pushed %d, want %d", got, want)
					}
					model = append(model, items[:want]...)
				} else {
					want := model[:min(-n, len(model))]
					if got := popSome(q, -n); !slices.Equal(got, want) {
						t.Fatalf("popped %v, want %v", got, want)
					}
					model = model[len(want):]
				}
				if q.Len() != len(model) || q.Cap() != capacity {
					t.Fatalf("Len %d and Cap %d, want %d and %d", q.Len(), q.Cap(), len(model), capacity)
				}
			}
		})
	})
}

func TestQueueKeepsEachProducersOrder(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		const each = 20_000
		producers := map[string]int{"SPSC": 1, "MPSC": 4}[kind]
		q := newQueue[int](kind, 100)
		var group errgroup.Group
		for p := range producers {
			group.Go(func() error {
				for left := countFrom(p*each, each); len(left) > 0; {
					n := pushSome(q, left[:min(len(left), 1+len(left)%3)])
					if left = left[n:]; n == 0 {
						runtime.Gosched()
					}
				}
				return nil
			})
		}
		seen := make([]int, producers)
		for total := 0; total < producers*each; {
			items := popSome(q, 1+total%7)
			for _, item := range items {
				if item%each != seen[item/each] {
					t.Fatalf("got item %d of producer %d, want %d", item%each, item/each, seen[item/each])
				}
				seen[item/each]++
			}
			if total += len(items); len(items) == 0 {
				runtime.Gosched()
			}
		}
		_ = group.Wait()
	})
}

// Producers stall between claim and mark at random. Every finished push must be
// poppable at once, and nothing may be lost or repeated.
func TestMPSCPopsAroundStalledProducers(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		q := NewMPSC[int](rapid.IntRange(1, 12).Draw(t, "capacity"))
		var stalled [][]int
		var published []int // an item is its position
		inFlight := 0
		size := rapid.IntRange(1, 4)
		for range 200 {
			switch rapid.IntRange(0, 2).Draw(t, "action") {
			case 0:
				if at, n, _ := q.claim(uint64(size.Draw(t, "claim"))); n > 0 {
					stalled = append(stalled, countFrom(int(at), int(n)))
					inFlight += int(n)
				} else if len(stalled) == 0 && q.Len() == 0 {
					t.Fatal("an empty queue is full")
				}
			case 1:
				if len(stalled) == 0 {
					continue
				}
				i := rapid.IntRange(0, len(stalled)-1).Draw(t, "producer")
				run, at := stalled[i], uint64(stalled[i][0])
				q.ring.put(at, run)
				q.marks[at&q.ring.mask].Store(at + uint64(len(run)))
				stalled, inFlight = slices.Delete(stalled, i, i+1), inFlight-len(run)
				published = append(published, run...)
				slices.Sort(published)
			case 2:
				n := size.Draw(t, "pop")
				want := published[:min(n, len(published))]
				if got := popSome(q, n); !slices.Equal(got, want) {
					t.Fatalf("popped %v, want %v", got, want)
				}
				published = published[len(want):]
			}
			if q.Len() != len(published)+inFlight {
				t.Fatalf("Len is %d, want %d", q.Len(), len(published)+inFlight)
			}
		}
	})
}

// A push that claimed its place before Close succeeds, so a consumer that closes
// the queue and pops until it finds nothing must get its items.
func TestMPSCPopsAPushThatCloseOvertook(t *testing.T) {
	for size, want := range map[int][][]int{1: {{2}, {0}, {1}, {}}, 2: {{2, 0}, {1}, {}}, 8: {{2, 0, 1}, {}}} {
		q := NewMPSC[int](4)
		at, n, _ := q.claim(2)
		if err := q.Push(2); err != nil {
			t.Fatal(err)
		}
		q.Close()
		go func() {
			for q.taken.Load() == 0 { // until the consumer has found this push unfinished
				runtime.Gosched()
			}
			time.Sleep(time.Millisecond)
			q.ring.put(at, []int{0, 1})
			q.marks[at].Store(at + n)
		}()
		for _, batch := range want {
			if got := popSome(q, size); !slices.Equal(got, batch) {
				t.Fatalf("popping %d at a time gave %v, want %v", size, got, batch)
			}
		}
	}
}

func TestMPSCErrors(t *testing.T) {
	q := NewMPSC[int](3)
	if n, err := q.PushBatch([]int{1, 2, 3, 4}); n != 3 || !errors.Is(err, ErrFull) {
		t.Errorf("PushBatch beyond the capacity: %d, %v", n, err)
	}
	if err := q.Push(5); !errors.Is(err, ErrFull) {
		t.Errorf("Push to a full queue: %v", err)
	}
	q.Close()
	q.Close()
	if got := popSome(q, 5); !slices.Equal(got, []int{1, 2, 3}) || q.Len() != 0 {
		t.Errorf("popped %v after Close, leaving %d", got, q.Len())
	}
	if n, err := q.PushBatch([]int{6}); n != 0 || !errors.Is(err, ErrClosed) || !errors.Is(q.Push(6), ErrClosed) {
		t.Errorf("pushes after Close: %d, %v", n, err)
	}
}

func TestQueueForgetsPoppedPointers(t *testing.T) {
	type event struct{ nested [1]struct{ data *[64]byte } }
	forEachKind(t, func(t *testing.T, kind string) {
		q := newQueue[event](kind, 4)
		var watched []weak.Pointer[[64]byte]
		push := func(n int) {
			for range n {
				var e event
				e.nested[0].data = new([64]byte)
				watched = append(watched, weak.Make(e.nested[0].data))
				q.push(e)
			}
		}
		push(4)
		q.Pop()
		q.Pop()
		push(1)
		q.PopBatch(make([]event, 4))
		runtime.GC()
		for i, pointer := range watched {
			if pointer.Value() != nil {
				t.Errorf("item %d is still alive", i)
			}
		}
		runtime.KeepAlive(q)
	})
}

func TestQueueDoesNotAllocate(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		q, batch := newQueue[string](kind, 8), make([]string, 4)
		if n := alloctest.PerRun(100, func() {
			q.push("a")
			q.pushBatch(batch)
			q.PopBatch(batch)
			q.Pop()
			q.Pop()
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
}

func TestQueueRefusesBadCapacity(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind string) {
		for _, capacity := range []int{-1, 0, maxCapacity + 1} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("capacity %d was accepted", capacity)
					}
				}()
				newQueue[int](kind, capacity)
			}()
		}
	})
}
