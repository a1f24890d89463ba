package timer

import (
	"reflect"
	"unsafe"
)

// values is a column of the timers' values. It is not generic, so that each type
// of event adds little code to a program.
type values struct {
	pages column[byte] // each is really [pageSize]T
	typ   reflect.Type
	size  uintptr
	zero  func(unsafe.Pointer) // nil unless a value can keep other memory alive
}

func (v *values) at(index uint32) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(v.pages[index/pageSize]), uintptr(index%pageSize)*v.size)
}

func (v *values) grow() {
	page := reflect.MakeSlice(reflect.SliceOf(v.typ), pageSize, pageSize)
	v.pages = append(v.pages, (*byte)(page.UnsafePointer()))
}

func (v *values) move(from, to uint32) {
	reflect.NewAt(v.typ, v.at(to)).Elem().Set(reflect.NewAt(v.typ, v.at(from)).Elem())
}
