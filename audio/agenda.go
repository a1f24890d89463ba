package audio

import "container/heap"

// An agenda holds the orders whose time has not come, so that they do not hold up those given after them.
// It never grows: the mixing side allocates nothing.
type agenda struct {
	orders []order // a heap, by time and then by arrival
	added  uint64
}

func (a *agenda) full() bool { return len(a.orders) == cap(a.orders) }

func (a *agenda) add(o *order) {
	a.added++
	o.arrival = a.added
	a.orders = append(a.orders, *o)
	heap.Fix(a, len(a.orders)-1)
}

// first returns the earliest order, or nil.
func (a *agenda) first() *order {
	if len(a.orders) == 0 {
		return nil
	}
	return &a.orders[0]
}

func (a *agenda) dropFirst() { heap.Pop(a) }

// These implement heap.Interface. No order passes through an any, which would allocate.

func (a *agenda) Len() int      { return len(a.orders) }
func (a *agenda) Swap(i, j int) { a.orders[i], a.orders[j] = a.orders[j], a.orders[i] }
func (a *agenda) Push(any)      { panic("audio: an agenda is added to with add") }

func (a *agenda) Less(i, j int) bool {
	x, y := &a.orders[i], &a.orders[j]
	return x.due < y.due || x.due == y.due && x.arrival < y.arrival
}

func (a *agenda) Pop() any {
	last := len(a.orders) - 1
	a.orders[last], a.orders = order{}, a.orders[:last]
	return nil
}
