package entity

import (
	"cmp"
	"slices"
)

// table finds the handlers of an action on an entity. It is indexed by action,
// so that one action's entries lie together and stay in the cache however many
// others the entities have, and then by pages, so that a rare action takes little room.
//
// Entries and nodes never move, and a node that is unlinked keeps its next. So
// an Exec can walk on whatever its handlers connect and disconnect.
type table [][]*[pageSize]entry

const pageSize = 128

// entry holds the first handler itself, since there is seldom a second.
type entry struct {
	entity ID // 0 if not in use
	target
}

type target struct {
	handle  func(*Call) error // nil once disconnected
	binding *binding
	next    *node
}

// node is a later handler. Serials rise along a chain.
type node struct {
	target
	serial uint64
	before *node // of the first node, the last
}

func (t table) find(action actionID, e ID) *entry {
	if int(action) < len(t) {
		if pages, i := t[action], int(e.index()/pageSize); i < len(pages) && pages[i] != nil {
			if found := &pages[i][e.index()%pageSize]; found.entity == e && e != 0 {
				return found
			}
		}
	}
	return nil
}

// add returns the handler's node, or nil if it is the entry's own.
func (t *table) add(c Connection, b *binding) *node {
	action, handler := b.id, target{handle: b.handle, binding: b}
	for len(*t) <= int(action) {
		*t = append(*t, nil)
	}
	pages, i := &(*t)[action], int(c.entity.index()/pageSize)
	for len(*pages) <= i {
		*pages = append(*pages, nil)
	}
	if (*pages)[i] == nil {
		(*pages)[i] = new([pageSize]entry)
	}
	first := &(*pages)[i][c.entity.index()%pageSize]
	if first.entity == 0 {
		*first = entry{c.entity, handler}
		return nil
	}
	n := &node{target: handler, serial: c.serial}
	if head := first.next; head == nil {
		first.next, n.before = n, n
	} else {
		n.before, head.before.next, head.before = head.before, n, n
	}
	return n
}

// remove takes out a handler that is connected, given what add returned.
func (t table) remove(action actionID, e ID, n *node) {
	first := t.find(action, e)
	if n == nil {
		first.handle = nil
	} else {
		cmp.Or(n.next, first.next).before = n.before
		if n == first.next {
			first.next = n.next
		} else {
			n.before.next = n.next
		}
		n.handle = nil
	}
	if first.handle == nil && first.next == nil {
		*first = entry{}
	}
}

func (t table) dropEmptyPages() {
	for _, pages := range t {
		for i, page := range pages {
			if page != nil && !slices.ContainsFunc(page[:], func(e entry) bool { return e.entity != 0 }) {
				pages[i] = nil
			}
		}
	}
}

// drop takes out all of an entity's handlers of an action. No Exec may be under way.
func (t table) drop(action actionID, e ID) {
	if first := t.find(action, e); first != nil {
		*first = entry{}
	}
}
