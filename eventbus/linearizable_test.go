package eventbus

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/anishathalye/porcupine"
	"go.uber.org/atomic"
)

type (
	pushed struct {
		items    []int
		accepted int
		closed   bool
	}
	popped struct {
		asked int
		items []int
	}
	closed struct{}
)

type queueState struct {
	items  []int
	closed bool
}

// mayMove allows a short batch, since the other side may make room or add items
// while a batch is being copied. A batch is empty only if it has to be.
func mayMove(moved, possible int) bool { return moved <= possible && (moved > 0 || possible == 0) }

func queueModel(capacity int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return queueState{} },
		Step: func(state, operation, _ any) (bool, any) {
			s := state.(queueState)
			switch op := operation.(type) {
			case pushed:
				if s.closed {
					return op.closed && op.accepted == 0, s
				}
				fit := min(len(op.items), capacity-len(s.items))
				return !op.closed && mayMove(op.accepted, fit), queueState{items: slices.Concat(s.items, op.items[:op.accepted])}
			case popped:
				n := len(op.items)
				if !mayMove(n, min(op.asked, len(s.items))) {
					return false, s
				}
				return slices.Equal(op.items, s.items[:n]), queueState{s.items[n:], s.closed}
			default:
				return true, queueState{s.items, true}
			}
		},
		Equal: func(a, b any) bool {
			x, y := a.(queueState), b.(queueState)
			return x.closed == y.closed && slices.Equal(x.items, y.items)
		},
	}
}

// checkHistory runs the clients at once, each for some steps, and checks that one
// order of their operations explains every result.
func checkHistory(t *testing.T, capacity, steps int, clients ...func(step int) any) {
	t.Helper()
	var now atomic.Int64
	var group sync.WaitGroup
	histories := make([][]porcupine.Operation, len(clients))
	for id, client := range clients {
		group.Go(func() {
			for step := range steps {
				call := now.Inc()
				operation := client(step)
				histories[id] = append(histories[id], porcupine.Operation{ClientId: id, Call: call, Input: operation, Return: now.Inc()})
				if rand.N(8) == 0 {
					runtime.Gosched()
				}
			}
		})
	}
	group.Wait()
	if history := slices.Concat(histories...); !porcupine.CheckOperations(queueModel(capacity), history) {
		t.Fatalf("not linearizable: %+v", history)
	}
}

func TestSPSCIsLinearizable(t *testing.T) {
	for round := range 200 {
		capacity := 1 + round%5
		q := newQueue[int]("SPSC", capacity)
		checkHistory(t, capacity, 100,
			func(step int) any {
				items := countFrom(step*3, 1+step%3)
				return pushed{items: items, accepted: pushSome(q, items)}
			},
			func(step int) any { return popped{1 + step%2, popSome(q, 1+step%2)} })
	}
}

// Room is left for every push: a push under way takes up room before it can be
// popped, which no sequential queue models. TestMPSCPopsAroundStalledProducers
// covers a full queue.
func TestMPSCIsLinearizable(t *testing.T) {
	const steps, producers = 6, 3
	for round := range 1000 {
		q := NewMPSC[int](steps * producers)
		clients := []func(int) any{func(int) any { return popped{1, popSome(q, 1)} }}
		for p := range producers {
			clients = append(clients, func(step int) any {
				if p == 0 && step == round%(2*steps) {
					q.Close()
					return closed{}
				}
				item := p*steps + step
				err := q.Push(item)
				if err != nil {
					return pushed{items: []int{item}, closed: errors.Is(err, ErrClosed)}
				}
				return pushed{items: []int{item}, accepted: 1}
			})
		}
		checkHistory(t, q.Cap(), steps, clients...)
	}
}
