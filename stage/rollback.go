package stage

import (
	"unsafe"

	"github.com/framerail/framerail/internal/untyped"
)

// ReadWithdrawn tells a [Presentation] stage of events that it has received but that a rollback has
// since undone. The stage must also read or handle the topic. Only a netplay guest has such events.
//
// When a rollback runs a frame again, its events are matched with those of the earlier run. One
// that matches is not delivered twice, a new one arrives late, and one that is gone arrives here.
// Events match by value, or by the result of their method MatchKey() uint64 if they have one.
func ReadWithdrawn[T any](s *Setup, topic ...Topic) *Reader[T] {
	declared, name := declare(s, topic)
	return (*Reader[T])(unsafe.Pointer(declared.ReadWithdrawn(untyped.ElemOf[T](), name)))
}

// ReadConfirmed is [Read] for a [Presentation] stage that must not act on a prediction, such as one
// that announces the winner. On a netplay guest, each frame's events arrive once the host has
// confirmed that frame.
func ReadConfirmed[T any](s *Setup, topic ...Topic) *Reader[T] {
	r := ReadKept[T](s, topic...)
	r.core.Confirmed = true
	return r
}

// Corrected tells a [Presentation] stage whether a rollback has corrected a wrong prediction since
// the last Tick that called Corrected. If so, objects may have jumped.
func (f *Frame) Corrected() bool { return f.stage.Corrected() }
