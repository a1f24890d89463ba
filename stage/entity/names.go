package entity

import (
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// actionID numbers the names that handlers have connected to, from 1.
type actionID uint32

// actionNames turns a name in any case into its number. Only Connect adds
// names, so requests for unknown actions cannot make it grow.
type actionNames struct {
	byKey map[string]actionID
	// By number, less 1. Hashes use these, since a number may be owed to a future that has been undone.
	digests []uint64
	key     []byte // scratch

	// recent is indexed by the address of a name's bytes, so an Action that is
	// used again costs one comparison. The address only picks the slot.
	recent [256]struct {
		name string
		id   actionID
	}
}

// lookup returns 0 for a name that no handler has ever had.
func (n *actionNames) lookup(name string) actionID {
	address := uint64(uintptr(unsafe.Pointer(unsafe.StringData(name))))
	slot := &n.recent[address*golden>>56]
	if slot.name == name {
		return slot.id
	}
	n.key = appendFolded(n.key[:0], name)
	id := n.byKey[string(n.key)]
	if id != 0 {
		slot.name, slot.id = name, id
	}
	return id
}

func (n *actionNames) intern(name string) actionID {
	id := n.lookup(name)
	if id == 0 {
		id = actionID(len(n.byKey) + 1)
		key := appendFolded(nil, name)
		n.byKey[string(key)], n.digests = id, append(n.digests, xxhash.Sum64(key))
	}
	return id
}
