package entity

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/framerail/framerail/internal/suggest"
)

// ErrNoEntity is the cause when an ID or a name leads to no living entity.
var ErrNoEntity = errors.New("no such entity")

// MaxName is the longest name of an entity, in bytes.
const MaxName = 256

// ID is the handle of an entity. The zero ID is no entity. The ID of a removed
// entity never comes to mean another.
type ID uint64

func (e ID) index() uint32 { return uint32(e) }

// String returns "#7", or "#7.2" for the third entity to use that slot. [World.Find] reads it.
func (e ID) String() string {
	text := "#" + strconv.FormatUint(uint64(e.index()), 10)
	if generation := uint64(e >> 32); generation > 0 {
		text += "." + strconv.FormatUint(generation, 10)
	}
	return text
}

// World holds entities, their handlers and their stores. One goroutine at a time may use it.
type World struct {
	roster
	stores []anyStore // in the order made
	saved  storeSet

	role  Role
	trust func(Origin) bool
	crowding
	chain
}

// NewWorld returns a world with no entities.
func NewWorld() *World {
	w := &World{}
	w.saved = storeSet{byName: map[string]anyStore{}, world: w}
	w.init()
	return w
}

// Spawn returns a new entity, with no name, components or handlers.
func (w *World) Spawn() ID {
	e := ID(len(w.slots))
	if last := len(w.free) - 1; last >= 0 {
		e, w.free = w.free[last], w.free[:last]
	} else {
		w.slots = append(w.slots, slot{})
	}
	w.change(e).id = e
	w.living++
	w.most = max(w.most, w.living)
	w.note(uint64(e))
	return e
}

// SpawnNamed is Spawn for an entity that consoles, scripts and other processes
// find by name. No two living entities have the same name, in any case.
func (w *World) SpawnNamed(name string) (ID, error) {
	switch {
	case len(name) > MaxName:
		return 0, fmt.Errorf("entity: the name %.20q... is %d bytes long, and the limit is %d", name, len(name), MaxName)
	case name == "" || name[0] == '#' || name != trim(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return 0, fmt.Errorf("entity: %q cannot be a name (use printable text that does not start with # and has no space at either end)", name)
	}
	key := string(appendFolded(nil, name))
	if other, taken := w.byName[key]; taken {
		return 0, fmt.Errorf("entity: the name %q belongs to %v (choose another, or remove that entity first)", name, other)
	}
	e := w.Spawn()
	w.names[e], w.byName[key], w.directory.stamp = name, e, w.touch()
	return e, nil
}

// Remove removes an entity, its components, the handlers on it, and those that
// it owns on other entities. It does nothing if the entity is gone.
//
// Inside a handler it takes effect when the outermost Exec returns, so the
// handlers still to come get their action, and find the entity whole.
func (w *World) Remove(e ID) {
	if !w.Alive(e) {
		return
	}
	if w.depth > 0 || w.batches > 0 {
		w.doomed = append(w.doomed, e)
		return
	}
	for _, l := range w.slots[e.index()].links {
		if l.binding != nil {
			w.handlers.drop(l.binding.id, e)
		}
	}
	clear(w.slots[e.index()].links)
	w.slots[e.index()] = slot{links: w.slots[e.index()].links[:0], stamp: w.touch()}
	w.living--
	w.note(^uint64(e))
	for _, c := range w.listens[e] {
		w.Disconnect(c)
	}
	if w.unlist(e) {
		w.directory.stamp = w.touch()
	}
	for _, store := range slices.Backward(w.stores) {
		store.Delete(e)
	}
	if next := e + 1<<32; next > e { // a slot whose generations are used up is retired
		w.free = append(w.free, next)
		w.touch()
	}
}

// Batch calls f, and holds back removals until it returns, as if it were a handler.
func (w *World) Batch(f func()) {
	w.batches++
	defer func() {
		if w.batches--; w.depth == 0 {
			w.settle()
		}
	}()
	f()
}

// Alive reports whether the entity exists.
func (w *World) Alive(e ID) bool {
	return e != 0 && int(e.index()) < len(w.slots) && w.slots[e.index()].id == e
}

// Len returns the number of entities.
func (w *World) Len() int { return w.living }

// All yields every entity, in a fixed order.
func (w *World) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for i := range len(w.slots) {
			if e := w.slots[i].id; e != 0 && !yield(e) {
				return
			}
		}
	}
}

// Name returns the entity's name or, if it has none, its ID as text.
func (w *World) Name(e ID) string {
	if name, named := w.names[e]; named {
		return name
	}
	return e.String()
}

// Find returns the entity for which Name returns name, in any case. It also reads any entity's ID.
func (w *World) Find(name string) (ID, error) {
	if len(name) > MaxName {
		return 0, fmt.Errorf("entity: %.20q...: %w", name, ErrNoEntity)
	}
	if number, isID := strings.CutPrefix(name, "#"); isID {
		if e := parseID(number); w.Alive(e) {
			return e, nil
		}
		return 0, fmt.Errorf("entity: %q: %w", name, ErrNoEntity)
	}
	var key [64]byte
	if e, found := w.byName[string(appendFolded(key[:0], name))]; found {
		return e, nil
	}
	return 0, fmt.Errorf("entity: %q: %w%s", name, ErrNoEntity, suggest.Hint(name, slices.Values(w.someNames())))
}

// someNames returns the names worth comparing with a misspelt one. It looks at
// a bounded number of entities, so that a miss is cheap in any world.
func (w *World) someNames() []string {
	const searched = 256
	var names []string
	for _, s := range w.slots[:min(len(w.slots), searched)] {
		if name, named := w.names[s.id]; named {
			names = append(names, name)
		}
	}
	return names
}

func parseID(text string) ID {
	indexText, generationText, reused := strings.Cut(text, ".")
	if !reused {
		generationText = "0"
	}
	index, badIndex := strconv.ParseUint(indexText, 10, 32)
	generation, badGeneration := strconv.ParseUint(generationText, 10, 32)
	if badIndex != nil || badGeneration != nil {
		return 0
	}
	return ID(generation<<32 | index)
}

func gone(e ID) error {
	return fmt.Errorf("entity: %v: %w (it was removed, or never spawned)", e, ErrNoEntity)
}

// Hash digests every spawn, removal, connection, grant and handled action so far, in
// order. It leaves out parameters and components: offer a [Store] to Setup.Hash for those.
func (w *World) Hash() uint64 { return w.roster.Hash() }

const golden = 0x9e3779b97f4a7c15

func (w *World) note(x uint64) { w.digest = (w.digest ^ w.digest>>32 ^ x) * golden }
