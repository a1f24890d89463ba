//go:build !linecount

package pool

import (
	"sync/atomic"

	"github.com/framerail/framerail/internal/release"
)

// word is what the threads of a frame share. With the linecount tag, a test counts its traffic.
type word = atomic.Uint64

// publish is a store with release ordering.
func publish(w *word, value uint64) { release.StoreWord(w, value) }
