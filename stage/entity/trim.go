package entity

import (
	"maps"

	"github.com/framerail/framerail/internal/reuse"
)

// entityBytes is roughly what an entity with a few handlers takes.
const entityBytes = 256

// crowding follows how many entities a world holds memory for, and how many it needs to.
type crowding struct {
	most  int // alive at once, since memory was last given back
	usage reuse.Usage
}

// Tidy gives back the memory of a crowd of entities, once it has been gone for
// some hundreds of calls. The [Stage] calls it in each frame. Only the slots of
// their IDs stay, at 56 bytes each.
func (w *World) Tidy() {
	if !w.usage.Note(w.living) || w.usage.Review(w.most, entityBytes) == w.most {
		return
	}
	w.most = w.living
	for _, e := range w.free {
		w.slots[e.index()].links = nil
	}
	w.handlers.dropEmptyPages()
	for _, store := range w.stores {
		store.trim()
	}
	w.names, w.byName, w.listens, w.grants = refit(w.names), refit(w.byName), refit(w.listens), refit(w.grants)
}

// refit copies a map, since a map never shrinks, and nor does its clone.
func refit[K comparable, V any](m map[K]V) map[K]V {
	fitted := make(map[K]V, len(m))
	maps.Copy(fitted, m)
	return fitted
}
