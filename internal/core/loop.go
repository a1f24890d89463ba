package core

import (
	"fmt"
	"math"
	"sync"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/pool"
)

// Chunk is stage.Chunk.
type Chunk struct{ Index, Lo, Hi int }

// loop is a stage's For in progress.
type loop struct {
	// What a helper reads comes first, on one cache line.
	stage    *Stage
	trace    *Trace
	body     func(Chunk)
	n, grain int
	// Of several chunks that panic the first in chunk order is reported, so those
	// before it still run.
	firstCrash   atomic.Int64
	open, spread bool

	chunks  int
	number  int // counts the stage's loops, to tell their spans apart
	inOrder int // chunks that ran before it spread
	history pool.History
	mu      sync.Mutex
	crash   *crash
	_       [24]byte // to 128, which the allocator aligns
}

// Serial runs a loop in chunk order on the calling goroutine.
func Serial(n, grain int, body func(Chunk)) {
	for i := range countChunks(n, grain) {
		body(chunkOf(i, n, grain))
	}
}

func countChunks(n, grain int) int {
	if grain < 1 {
		panic(fmt.Sprintf("stage: For was given a grain of %d, but a chunk must hold at least 1 item", grain))
	}
	if n <= 0 {
		return 0
	}
	return (n-1)/grain + 1
}

func chunkOf(i, n, grain int) Chunk {
	lo := i * grain
	return Chunk{i, lo, lo + min(grain, n-lo)}
}

// For runs a loop for the stage that f belongs to.
func For(f *Frame, n, grain int, body func(Chunk)) {
	if f == nil || f.stage == nil {
		Serial(n, grain, body)
		return
	}
	s := f.stage
	if s.loop == nil {
		s.loop = &loop{stage: s, trace: s.world.Trace}
	}
	l := s.loop
	if l.open {
		panic("stage: For was called inside For, and it does not nest; use one loop over all the items")
	}
	l.chunks = countChunks(n, grain)
	l.open = true
	defer l.close()
	if s.thread == nil || l.chunks == 1 {
		Serial(n, grain, body)
		return
	}
	l.body, l.n, l.grain, l.inOrder = body, n, grain, 0
	l.number++
	l.firstCrash.Store(math.MaxInt64)
	s.thread.For(l.chunks, &l.history, l)
	if l.crash != nil {
		panic(l.crash)
	}
}

func (l *loop) close() {
	failed, spread := l.crash != nil, l.spread
	l.open, l.spread, l.body, l.crash = false, false, nil, nil
	if !spread {
		return
	}
	for _, w := range l.stage.writers {
		w.join(l.inOrder, l.chunks, !failed)
	}
	for _, w := range l.stage.writers {
		if err := w.misuse(); err != nil && !failed {
			panic(err)
		}
	}
}

// Spread implements pool.Body.
func (l *loop) Spread() unsafe.Pointer {
	l.spread = true
	for _, w := range l.stage.writers {
		w.split(l.chunks)
	}
	return unsafe.Pointer(l)
}

// RunChunks implements pool.Body.
func (l *loop) RunChunks(lo, hi int, t *pool.Thread) {
	trace := l.trace
	if trace == nil {
		l.run(lo, hi)
		return
	}
	helping := t != l.stage.thread
	if helping {
		trace.label(l.stage)
		defer trace.unlabel()
	}
	trace.runChunks(l, lo, hi, t.ID)
}

func (l *loop) run(lo, hi int) {
	if int64(lo) > l.firstCrash.Load() {
		return
	}
	i := lo
	defer func() {
		if i < hi {
			l.crashed(i, newCrash(recover()))
		}
	}()
	for body, n, grain := l.body, l.n, l.grain; i < hi; i++ {
		body(chunkOf(i, n, grain))
	}
	if !l.spread {
		l.inOrder = hi
	}
}

func (l *loop) crashed(chunk int, c *crash) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if int64(chunk) < l.firstCrash.Load() {
		l.firstCrash.Store(int64(chunk))
		l.crash = c
	}
}
