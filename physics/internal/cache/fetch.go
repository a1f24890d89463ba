//go:build amd64 || arm64

package cache

import "unsafe"

//go:noescape
func fetch(a, b unsafe.Pointer)
