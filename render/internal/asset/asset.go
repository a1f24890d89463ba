// Package asset names textures and fonts by their content. A journal stores the
// name in place of the thing, and a replay finds the one that it has loaded itself.
package asset

import (
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/cespare/xxhash/v2"
)

// An Entry is an asset's place in an Index. Since it is not plain data, a
// journal writes a type that holds one through that type's marshal methods.
type Entry[T any] struct {
	Name  uint64
	asset weak.Pointer[T]
}

// An Index finds assets by name, and keeps none alive. The zero value is ready,
// and any goroutine may use it.
type Index[T any] struct {
	mu    sync.Mutex
	named map[uint64][]weak.Pointer[T]
}

// Add lists an asset until it is collected. It sets entry, which is a part of
// the asset, before any other goroutine can find that.
func (x *Index[T]) Add(asset *T, entry *Entry[T], content ...[]byte) {
	sum := xxhash.New()
	for _, part := range content {
		_, _ = sum.Write(part) // It never fails.
	}
	*entry = Entry[T]{sum.Sum64(), weak.Make(asset)}
	runtime.AddCleanup(asset, x.remove, *entry)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.named == nil {
		x.named = map[uint64][]weak.Pointer[T]{}
	}
	x.named[entry.Name] = append(x.named[entry.Name], entry.asset)
}

func (x *Index[T]) remove(e Entry[T]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.named[e.Name] = slices.DeleteFunc(x.named[e.Name], func(p weak.Pointer[T]) bool { return p == e.asset })
	if len(x.named[e.Name]) == 0 {
		delete(x.named, e.Name)
	}
}

// Find returns an asset with the given name, or nil.
func (x *Index[T]) Find(name uint64) *T {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, p := range x.named[name] {
		if asset := p.Value(); asset != nil {
			return asset
		}
	}
	return nil
}
