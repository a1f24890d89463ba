// Package adapt turns a user's stage into what package core runs.
package adapt

import (
	"io"
	"unsafe"

	"github.com/framerail/framerail/internal/core"
	"github.com/framerail/framerail/stage"
)

// Code returns the code of a stage, which must not be nil.
func Code(s stage.Stage) core.Code {
	code := core.Code{Init: func(setup *core.Setup) error {
		err := s.Init((*stage.Setup)(setup))
		core.Declaring(setup).SetTick(tickOf(s))
		return err
	}}
	if closer, ok := s.(io.Closer); ok {
		code.Close = closer.Close
	}
	return code
}

// tickOf returns the function that does an initialised stage's work, without the
// wrappers: an indirect call costs as much as all else that is done for a stage.
func tickOf(s stage.Stage) func(*core.Frame) error {
	tick := stage.Func(s.Tick)
	if built, ok := s.(interface{ Built() stage.Func }); ok {
		s = built.Built()
	}
	if fn, ok := s.(stage.Func); ok && fn != nil {
		tick = fn
	}
	// stage.Frame is defined as core.Frame, so the two function types differ in name only.
	return *(*func(*core.Frame) error)(unsafe.Pointer(&tick))
}
