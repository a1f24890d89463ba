package glyph

// Invariants: an entry is a pure function of its key and never changes once
// stored, so two goroutines that miss together may both compute it, and it does
// not matter whose is kept.

import (
	"sync"

	"go.uber.org/atomic"
)

// table is a concurrent cache whose small keys, which cover Latin text, are
// read without a lock.
type table[V any] struct {
	dense  []atomic.Pointer[V]
	mu     sync.RWMutex
	sparse map[uint64]*V
}

func newTable[V any](dense int) *table[V] {
	return &table[V]{dense: make([]atomic.Pointer[V], dense), sparse: map[uint64]*V{}}
}

// load returns nil for a key that has not been stored.
func (t *table[V]) load(key uint64) *V {
	if key < uint64(len(t.dense)) {
		return t.dense[key].Load()
	}
	return t.loadSparse(key)
}

func (t *table[V]) loadSparse(key uint64) *V {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.sparse[key]
}

func (t *table[V]) store(key uint64, v *V) *V {
	if key < uint64(len(t.dense)) {
		t.dense[key].Store(v)
		return v
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sparse[key] = v
	return v
}
