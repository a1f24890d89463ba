package entity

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
	handle    func(*Call) error // nil once disconnected
	signature *signature
	next      *node
}

// node is a later handler. Serials rise along a chain.
type node struct {
	target
	serial uint64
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

func (t *table) add(c Connection, handler target) {
	action := handler.signature.id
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
		return
	}
	last := &first.target
	for last.next != nil {
		last = &last.next.target
	}
	last.next = &node{handler, c.serial}
}

// remove takes out a handler that is connected.
func (t table) remove(action actionID, c Connection) {
	first := t.find(action, c.entity)
	before := &first.target
	for before.next != nil && before.next.serial != c.serial {
		before = &before.next.target
	}
	if n := before.next; n != nil {
		n.handle, before.next = nil, n.next
	} else {
		first.handle = nil
	}
	if first.handle == nil && first.next == nil {
		*first = entry{}
	}
}

// drop takes out all of an entity's handlers of an action. No Exec may be under way.
func (t table) drop(action actionID, e ID) {
	if first := t.find(action, e); first != nil {
		*first = entry{}
	}
}
