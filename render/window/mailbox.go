package window

// Invariants: each of the three slots belongs to exactly one of the writer, the
// reader and the mailbox. A side gives one up only by swapping it with the
// mailbox's, so neither ever waits for the other.

import "go.uber.org/atomic"

// mailbox passes the newest of a series of values from one goroutine to another.
type mailbox[T any] struct {
	slots          [3]T
	writing, shown uint32
	spare          atomic.Uint32 // a slot's index, plus unread
}

const unread = 4

func newMailbox[T any]() *mailbox[T] {
	m := &mailbox[T]{writing: 1}
	m.spare.Store(2)
	return m
}

// draft returns the slot that the writer is to fill.
func (m *mailbox[T]) draft() *T { return &m.slots[m.writing] }

// send makes the draft the newest value.
func (m *mailbox[T]) send() { m.writing = m.spare.Swap(m.writing|unread) &^ unread }

// receive returns the newest value, which is the reader's until it receives again.
func (m *mailbox[T]) receive() (value *T, fresh bool) {
	if fresh = m.spare.Load()&unread != 0; fresh {
		m.shown = m.spare.Swap(m.shown) &^ unread
	}
	return &m.slots[m.shown], fresh
}
