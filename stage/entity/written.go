// The written form of a roster.

package entity

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/framerail/framerail/internal/state"
)

// These types are stored in checkpoints, where fields match by name.
type (
	writtenRoster struct {
		Slots                       []writtenSlot
		Free                        []ID
		Handlers                    []writtenHandler
		Forwards                    []Forward
		LastSerial, LastTag, Digest uint64
	}
	writtenSlot struct {
		ID      ID
		Name    string
		Links   []writtenLink
		Listens []Connection
		Grants  []Origin
	}
	writtenLink struct {
		Serial  uint64
		Handler int
	}
	writtenHandler struct {
		Action, Name, Registered, Arg string
		ByName                        bool
		Func                          func(*Call) error // only if stage.Register has named it
	}
)

// MarshalBinary names the first handler that a loader could not find.
func (r *roster) MarshalBinary() ([]byte, error) {
	out := writtenRoster{
		Slots: make([]writtenSlot, len(r.slots)), Free: r.free, Forwards: r.forwards,
		LastSerial: r.lastSerial, LastTag: r.lastTag, Digest: r.digest,
	}
	type likeness struct {
		key        signatureKey
		arg        string
		registered bool
		late       *binding
	}
	numbers := map[likeness]int{}
	for i, s := range r.slots {
		written := writtenSlot{ID: s.id, Name: r.names[s.id], Listens: r.listens[s.id], Grants: r.grants[s.id]}
		for _, l := range s.links {
			b := l.binding
			if b == nil {
				continue
			}
			h, like := writtenHandler{b.key.action, b.key.handler, b.key.registered, b.arg, b.registered, nil}, likeness{b.key, b.arg, b.registered, nil}
			if !b.registered && l.serial > r.lastEarly() {
				h.Func, like.late = b.handle, b
			}
			if _, seen := numbers[like]; !seen {
				if h.Func != nil && !writable(h.Func) {
					return nil, fmt.Errorf("entity: the handler %q of %q on %s is not registered (give it to World.Register while setting up, and put what it captures in its Arg)",
						b.handler, h.Action, cmp.Or(written.Name, s.id.String()))
				}
				numbers[like], out.Handlers = len(out.Handlers), append(out.Handlers, h)
			}
			written.Links = append(written.Links, writtenLink{l.serial, numbers[like]})
		}
		out.Slots[i] = written
	}
	return state.Marshal(&out)
}

func writable(f func(*Call) error) bool {
	_, err := state.Marshal(&f)
	return err == nil
}

var errDamaged = errors.New("entity: the saved entities are damaged")

// UnmarshalBinary changes nothing unless the data is sound, and the running world has every handler.
func (r *roster) UnmarshalBinary(data []byte) error {
	loaded, err := r.load(data)
	if err == nil {
		r.CopyFrom(loaded)
	}
	return err
}

func (r *roster) load(data []byte) (*roster, error) {
	var in writtenRoster
	if err := state.Unmarshal(data, &in); err != nil {
		return nil, fmt.Errorf("entity: %w", err)
	}
	loaded := &roster{
		slots: make([]slot, len(in.Slots)), free: in.Free, directory: newDirectory(), outbox: outbox{in.LastTag, in.Forwards},
		lastSerial: in.LastSerial, digest: in.Digest, stamp: rand.Uint64(), origin: r.origin,
	}
	loaded.directory.stamp = loaded.stamp
	if len(in.Slots) == 0 || in.Slots[0].ID != 0 {
		return nil, errDamaged
	}
	bindings := make([]*binding, len(in.Handlers))
	for i, h := range in.Handlers {
		if _, err := Parse(h.Action); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		sig := &signature{key: signatureKey{h.Action, h.Name, h.Registered}, handler: cmp.Or(h.Name, "handler")}
		bindings[i] = &binding{sig, h.Func, h.Arg, h.ByName}
		if h.Func == nil {
			bindings[i].handle = missing
		}
	}
	if r.origin != nil {
		r.origin.seal()
		loaded.early = r.origin.early
	}
	for i, s := range in.Slots {
		if err := loaded.loadSlot(i, s, bindings); err != nil {
			return nil, err
		}
	}
	free := make([]bool, len(in.Slots))
	for _, e := range in.Free {
		i := int(e.index())
		if i <= 0 || i >= len(free) || free[i] || loaded.slots[i].id != 0 {
			return nil, errDamaged
		}
		free[i] = true
	}
	return loaded, nil
}

func (r *roster) loadSlot(i int, in writtenSlot, bindings []*binding) error {
	s := &r.slots[i]
	if s.id, s.stamp = in.ID, r.stamp; s.id == 0 {
		return nil
	}
	key := string(appendFolded(nil, in.Name))
	if int(s.id.index()) != i || r.byName[key] != 0 {
		return errDamaged
	}
	if r.living++; in.Name != "" {
		r.names[s.id], r.byName[key] = in.Name, s.id
	}
	if len(in.Listens) > 0 {
		r.listens[s.id] = in.Listens
	}
	if len(in.Grants) > 0 {
		r.grants[s.id] = in.Grants
	}
	s.links = slices.Grow(s.links, len(in.Links))
	var last uint64
	for _, written := range in.Links {
		if written.Handler < 0 || written.Handler >= len(bindings) || written.Serial <= last || written.Serial > r.lastSerial {
			return errDamaged
		}
		l := link{serial: written.Serial, binding: bindings[written.Handler]}
		if r.origin != nil && sameFunc(l.binding.handle, missing) && r.origin.own(l) == nil {
			return fmt.Errorf("entity: the saved handler %.80q of %.80q on %.80s is not in this program (give it to World.Register while setting up)",
				l.binding.handler, l.binding.key.action, cmp.Or(in.Name, s.id.String()))
		}
		s.links, last = append(s.links, l), l.serial
	}
	return nil
}

// missing stands for a saved handler's function until a running world supplies its own.
func missing(*Call) error {
	return errors.New("it was loaded, but is not in this program (give it to World.Register while setting up)")
}
