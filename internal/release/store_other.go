//go:build !amd64 || race || purego

package release

import "go.uber.org/atomic"

func store(cursor *atomic.Uint64, value uint64) { cursor.Store(value) }
