package entity

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Grant gives an entity to a peer, or to [Anyone], who may then send it actions.
// The [Stage] refuses a peer's action on any other entity, unless it [World.Trusts] that peer.
// Further actions that the entity's handlers run are the game's own doing, and need no grant.
func (w *World) Grant(e ID, to Origin) error {
	if !w.Alive(e) {
		return gone(e)
	}
	if !slices.Contains(w.grants[e], to) {
		w.grants[e], w.directory.stamp = append(w.grants[e], to), w.touch()
		w.note(uint64(e) ^ xxhash.Sum64String(string(to)))
	}
	return nil
}

// Revoke undoes the Grant with the same arguments, and reports whether there was one.
func (w *World) Revoke(e ID, from Origin) bool {
	i := slices.Index(w.grants[e], from)
	if i < 0 {
		return false
	}
	w.grants[e], w.directory.stamp = slices.Delete(w.grants[e], i, i+1), w.touch()
	w.note(^uint64(e) ^ xxhash.Sum64String(string(from)))
	return true
}

// SetTrust says which peers need no grant, and may do all that this process may.
func (w *World) SetTrust(trust func(Origin) bool) { w.trust = trust }

// Trusts reports whether the origin is this process, a client's server, or a peer that SetTrust accepts.
func (w *World) Trusts(from Origin) bool {
	return from.IsLocal() || w.role == AsClient && from == TheServer || w.trust != nil && w.trust(from)
}

func (w *World) granted(e ID, to Origin) bool {
	return slices.Contains(w.grants[e], to) || slices.Contains(w.grants[e], Anyone)
}

// reach returns a request's entity, if the origin may use it. A peer is not told whether any other exists.
func (w *World) reach(from Origin, r Request) (ID, error) {
	e, err := w.target(r)
	if w.Trusts(from) || w.granted(e, from) {
		return e, err
	}
	return 0, fmt.Errorf("entity: %w: %.*s has not been given to %v (World.Grant gives it)", ErrRefused, MaxName, cmp.Or(r.Name, r.Entity.String()), from)
}
