package stage

import (
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// ReadWithdrawn gives a [Presentation] stage those events of a topic, which it also reads or
// handles, that it was given and that did not happen after all. Only a netplay guest has any.
//
// When a rollback runs a frame again, its events are matched with those of the last time. The
// same one is not delivered twice, a new one arrives late, and one that has vanished arrives here.
// Events match by value, or, if they have a method MatchKey() uint64, by what that returns.
func ReadWithdrawn[T any](s *Setup, topic ...Topic) *Reader[T] {
	declared, name := declare(s, topic)
	return (*Reader[T])(unsafe.Pointer(declared.ReadWithdrawn(untyped.ElemOf[T](), name)))
}

// ReadConfirmed is [Read] for a [Presentation] stage that must not act on a guess, such as one that
// names the winner. On a netplay guest, it gets each frame's events once the host has confirmed them.
func ReadConfirmed[T any](s *Setup, topic ...Topic) *Reader[T] {
	r := ReadKept[T](s, topic...)
	r.core.Confirmed = true
	return r
}

// Corrected tells a [Presentation] stage that a rollback has put a wrong guess right since the last
// Tick that asked, so that things may not be where it last saw them going.
func (f *Frame) Corrected() bool { return f.stage.Corrected() }
