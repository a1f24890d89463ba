package command

import (
	"unsafe"

	"github.com/framerail/framerail/internal/reuse"
)

// Memory adds up the bytes of slices that are filled together, and so are given back together.
type Memory struct{ used, held int }

// Count adds a slice to m.
func Count[T any](m *Memory, items []T) {
	size := int(unsafe.Sizeof(items[0]))
	m.used, m.held = m.used+size*len(items), m.held+size*cap(items)
}

// Spare notes one use, and reports whether most of the memory has long gone unneeded.
func (m Memory) Spare(u *reuse.Usage) bool { return u.Note(m.used) && u.Review(m.held, 1) < m.held }
