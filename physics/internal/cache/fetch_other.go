//go:build !amd64 && !arm64

package cache

import "unsafe"

func fetch(_, _ unsafe.Pointer) {}
