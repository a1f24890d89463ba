package lua

func tableLibrary() library {
	return library{
		"concat": tableConcat,
		"getn":   func(m *machine, a arguments) { m.push(integer(a.table(1).length())) },
		"insert": tableInsert,
		"maxn":   tableMaxn,
		"remove": tableRemove,
		"sort": func(m *machine, a arguments) {
			s := sorter{m: m, t: a.table(1)}
			if !a.at(2).isNil() {
				s.order = a.ofKind(2, functionKind)
			}
			s.sort(1, s.t.length())
		},
	}
}

func tableConcat(m *machine, a arguments) {
	separator := ""
	if !a.at(2).isNil() {
		separator = a.text(2)
	}
	t, base := a.table(1), len(m.stack)
	for i, last := a.integerOr(3, 1), a.integerOr(4, t.length()); i <= last; i++ {
		item := t.item(i)
		if !isTextual(item) {
			m.fail("invalid value (%s) at index %d in table for 'concat'", item.kind(), i)
		}
		m.push(item)
	}
	m.spend((len(m.stack) - base) / 8)
	m.stack = append(m.stack[:base], m.join(m.stack[base:], separator))
}

// shift moves the items from first to last by one place, up or down.
func (m *machine) shift(t *table, first, last, by int) {
	if first > last {
		return
	}
	if min(first, first+by) >= 1 && max(last, last+by) <= len(t.array) {
		m.scan((last - first) * valueSize / 4)
		copy(t.array[first-1+by:], t.array[first-1:last])
		return
	}
	m.spend(last - first)
	for n := range last - first + 1 {
		i := first + n
		if by > 0 {
			i = last - n
		}
		m.rawSet(t, integer(i+by), t.item(i))
	}
}

func tableInsert(m *machine, a arguments) {
	t := a.table(1)
	length := t.length()
	switch len(a.values) {
	case 2:
		m.rawSet(t, integer(length+1), a.at(2))
	case 3:
		at := a.integer(2)
		m.shift(t, at, length, 1)
		m.rawSet(t, integer(at), a.at(3))
	default:
		m.fail("wrong number of arguments to 'insert'")
	}
}

func tableRemove(m *machine, a arguments) {
	t := a.table(1)
	length := t.length()
	if at := a.integerOr(2, length); at >= 1 && at <= length {
		m.push(t.item(at))
		m.shift(t, at+1, length, -1)
		m.rawSet(t, integer(length), value{})
	}
}

func tableMaxn(m *machine, a arguments) {
	t, most := a.table(1), 0.0
	m.spend((len(t.array) + len(t.entries)) / 4)
	for k, _, next := m.from(t, 0); next != 0; k, _, next = m.from(t, next) {
		if k.isNumber() {
			most = max(most, k.number())
		}
	}
	m.push(number(most))
}

// sorter is Sedgewick's quicksort with a median of three, as Lua's is, so that ties end up in the same order.
type sorter struct {
	m     *machine
	t     *table
	order value
}

func (s sorter) less(a, b value) bool {
	if s.order.isNil() {
		s.m.enter()
		s.m.spend(1)
		less := s.m.less(a, b, false)
		s.m.leave()
		return less
	}
	return s.m.callBack(s.order, a, b).isTrue()
}

func (s sorter) swap(i, j int) {
	a, b := s.t.item(i), s.t.item(j)
	s.m.rawSet(s.t, integer(i), b)
	s.m.rawSet(s.t, integer(j), a)
}

// arrange swaps two items if they are out of order, and reports whether they were.
func (s sorter) arrange(i, j int) bool {
	wrong := s.less(s.t.item(j), s.t.item(i))
	if wrong {
		s.swap(i, j)
	}
	return wrong
}

func (s sorter) sort(low, high int) {
	for low < high {
		if s.arrange(low, high); high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low == 2 {
			return
		}
		s.swap(middle, high-1)
		if at := s.partition(low, high); at-low < high-at {
			s.sort(low, at-1)
			low = at + 1
		} else {
			s.sort(at+1, high)
			high = at - 1
		}
	}
}

// partition returns where it has put the pivot, which it finds just before high.
func (s sorter) partition(low, high int) int {
	pivot, i, j := s.t.item(high-1), low, high-1
	for {
		for i++; s.less(s.t.item(i), pivot); i++ {
			s.within(i <= high)
		}
		for j--; s.less(pivot, s.t.item(j)); j-- {
			s.within(j >= low)
		}
		if j < i {
			s.swap(high-1, i)
			return i
		}
		s.swap(i, j)
	}
}

func (s sorter) within(ok bool) {
	if !ok {
		s.m.fail("invalid order function for sorting")
	}
}
