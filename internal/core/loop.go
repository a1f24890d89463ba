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
type Chunk = struct{ Index, Lo, Hi int }

// Loop is stage.Loop.
type Loop = struct {
	N, Grain int
	Body     func(Chunk)
}

// loop is a stage's For or Chain in progress.
type loop struct {
	// What a helper reads comes first, on one cache line.
	stage    *Stage
	trace    *Trace
	body     func(Chunk)
	n, grain int
	// Of several chunks that panic the first in chunk order is reported, so those
	// before it still run.
	firstCrash atomic.Int64
	open       bool
	spread     bool // chunks emit to writers of their own
	shared     bool // other threads have a part in the chain

	chunks  int
	number  int // counts the stage's loops, to tell their spans apart
	inOrder int // chunks that ran before it spread
	history pool.History
	mu      sync.Mutex
	crash   *crash
	rest    []Loop // of a chain; it makes 128 bytes, which the allocator aligns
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
	if f == nil || f.Stage == nil {
		Serial(n, grain, body)
		return
	}
	s := f.Stage
	l := s.openLoop()
	defer l.close()
	if s.thread == nil || countChunks(n, grain) == 1 {
		Serial(n, grain, body)
		return
	}
	l.begin(Loop{n, grain, body})
	s.thread.For(l.chunks, &l.history, l)
	l.finish()
}

// Chain runs loops in turn for the stage that f belongs to.
func Chain(f *Frame, loops []Loop) {
	if f == nil || f.Stage == nil || f.Stage.thread == nil || len(loops) < 2 {
		for i := range loops {
			For(f, loops[i].N, loops[i].Grain, loops[i].Body)
		}
		return
	}
	l := f.Stage.openLoop()
	defer l.close()
	l.begin(loops[0])
	l.rest = loops[1:]
	f.Stage.thread.ForChain(l.chunks, &l.history, l)
	l.finish()
}

func (s *Stage) openLoop() *loop {
	if s.loop == nil {
		s.loop = &loop{stage: s, trace: s.world.Trace}
		s.loop.firstCrash.Store(math.MaxInt64)
	}
	if s.loop.open {
		panic("stage: For was called inside For, and it does not nest; use one loop over all the items")
	}
	s.loop.open = true
	return s.loop
}

func (l *loop) begin(next Loop) {
	l.chunks = countChunks(next.N, next.Grain)
	l.body, l.n, l.grain, l.inOrder = next.Body, next.N, next.Grain, 0
	l.number++
}

// Advance implements pool.Chain. A failure ends the chain with a loop of no chunks.
func (l *loop) Advance() (chunks int, last bool) {
	defer func() {
		if cause := recover(); cause != nil {
			l.crashed(0, newCrash(cause))
			chunks, last = 0, true
		}
	}()
	if l.crash != nil {
		return 0, true
	}
	l.joinOutput(true)
	l.begin(l.rest[0])
	if l.chunks > pool.MaxChunks {
		panic(fmt.Sprintf("stage: a loop of a Chain has %d chunks, but the limit is %d; use a larger grain", l.chunks, pool.MaxChunks))
	}
	if l.rest = l.rest[1:]; l.shared {
		l.Spread()
	}
	return l.chunks, len(l.rest) == 0
}

// finish follows the last chunk.
func (l *loop) finish() {
	if l.crash != nil {
		panic(l.crash)
	}
	l.joinOutput(true)
}

func (l *loop) close() {
	l.joinOutput(false)
	if l.crash != nil {
		l.crash = nil
		l.firstCrash.Store(math.MaxInt64)
	}
	l.open, l.shared, l.body, l.rest = false, false, nil, nil
}

// joinOutput appends what the chunks of a spread loop emitted, or discards it.
func (l *loop) joinOutput(keep bool) {
	if !l.spread {
		return
	}
	l.spread = false
	for _, w := range l.stage.writers {
		w.join(l.inOrder, l.chunks, keep)
	}
	for _, w := range l.stage.writers {
		if err := w.misuse(); err != nil && keep {
			panic(err)
		}
	}
}

// Spread implements pool.Body.
func (l *loop) Spread() unsafe.Pointer {
	// A lone chunk runs on one thread wherever it is, and may emit as it would in a For.
	if l.shared = true; l.chunks > 1 {
		l.spread = true
		for _, w := range l.stage.writers {
			w.split(l.chunks)
		}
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
