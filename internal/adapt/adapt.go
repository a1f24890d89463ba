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
	code := core.Code{
		Value: s,
		Init:  func(setup *core.Setup) error { return s.Init((*stage.Setup)(setup)) },
		Tick:  func(f *core.Frame) error { return s.Tick((*stage.Frame)(unsafe.Pointer(f))) },
	}
	if closer, ok := s.(io.Closer); ok {
		code.Close = closer.Close
	}
	return code
}
