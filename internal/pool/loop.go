package pool

// Invariants:
//   - A thread has at most one loop open. Its chunks are split into one share
//     for each thread, always the same way, so that a chunk's data stays in one
//     cache from loop to loop. A thread that has finished its share takes from others.
//   - A share's word holds the loop's generation and how many chunks are taken.
//     A word from another generation means none, so opening a loop writes only the header.
//   - A helper reads the body only after it has taken chunks, and the loop stays
//     open until it has reported them.

import (
	"math"
	"time"
	"unsafe"

	"go.uber.org/atomic"

	"github.com/framerail/framerail/internal/clock"
	"github.com/framerail/framerail/internal/park"
)

const (
	maxShares   = 64
	generations = 1 << 26

	// A thread takes this part of what is left of a share: few claims for many
	// small chunks, and single chunks near the end, where balance is decided.
	takeOneIn = 6

	// This many loops in a row too short to share make a stage's loops serial.
	cheapLoops = 3
)

// Body is the work of a loop.
type Body interface {
	// Spread is called on the loop's own thread, before chunks stop running in order.
	// It returns the address of what RunChunks reads first.
	Spread() unsafe.Pointer
	// RunChunks runs chunks lo to hi-1 on t. It must not panic.
	RunChunks(lo, hi int, t *Thread)
}

// History is what the pool has learned of one stage's loops.
type History struct{ cheap int }

// loopHeader packs a loop's generation (26 bits), shares (7) and chunks (31).
type loopHeader uint64

func (h loopHeader) generation() uint64 { return uint64(h >> 38) }
func (h loopHeader) shares() int        { return int(h >> 31 & 127) }
func (h loopHeader) chunks() int        { return int(h & math.MaxInt32) }

type share struct {
	taken atomic.Uint64
	_     [120]byte
}

type loop struct {
	shares []share
	_      park.Pad
	header atomic.Uint64
	lines  atomic.UnsafePointer // what the body reads first, for helpers to fetch while they claim
	body   Body
	first  int
	mirror bool // run the chunks back to front, in a shuffled schedule
	_      park.Pad
	helped atomic.Uint64 // chunks that other threads have finished, in all loops
	_      park.Pad
	owed   uint64 // what helped reads once they have finished the rest of this loop
	over   func() bool
}

// For runs chunks 0 to chunks-1 of body, and shares them if that pays. Only a
// task that runs on t, or thread 0 between frames, may call it.
func (t *Thread) For(chunks int, history *History, body Body) {
	p := t.pool
	switch {
	case chunks <= 1 || chunks > math.MaxInt32 || p.width == 1 && !p.shuffled:
		body.RunChunks(0, chunks, t)
	case history.cheap >= cheapLoops:
		if first := t.probe(chunks, body); first < chunks {
			t.spread(first, chunks, history, body)
		}
	case p.sampling:
		t.spread(0, chunks, history, body)
	default:
		t.spread(0, chunks, nil, body)
	}
}

// learn notes how long a thread took over its own chunks of a loop. The loop's whole
// time would count the hand-off as work, and so as a reason to hand off again.
func (h *History) learn(took time.Duration, own, chunks int, handOff time.Duration) {
	if h.cheap++; own == 0 || float64(took)*float64(chunks)/float64(own) > float64(2*handOff) {
		h.cheap = 0
	}
}

// probe runs a loop that is thought to be cheap, and returns the chunk at which
// it proved not to be.
func (t *Thread) probe(chunks int, body Body) int {
	start := clock.Now()
	for done, next := 0, 1; ; done, next = next, min(8*next, chunks) {
		body.RunChunks(done, next, t)
		if next == chunks {
			return chunks
		}
		// The clock's own cost must not be multiplied by the chunks to come.
		each := float64(clock.Now()-start-sampleCost()) / float64(next)
		if each*float64(chunks-next) > float64(2*t.pool.loopHandOff) {
			return next
		}
	}
}

// spread shares chunks first to end-1, and times them for history unless that is nil.
func (t *Thread) spread(first, end int, history *History, body Body) {
	p, l := t.pool, &t.loop
	if lines := body.Spread(); lines != l.lines.Load() {
		l.lines.Store(lines)
	}
	generation := loopHeader(l.header.Load()).generation() + 1
	if generation == generations {
		generation = 1
		l.header.Store(0)
		for i := range l.shares {
			l.shares[i].taken.Store(0)
		}
	}
	chunks := end - first
	shares := min(p.width, chunks, maxShares)
	header := loopHeader(generation<<38 | uint64(shares)<<31 | uint64(chunks))
	park.PrefetchForWrite(unsafe.Pointer(&l.shares[t.ID%shares]))
	l.body, l.first, l.mirror = body, first, p.shuffled && generation%3 != 0
	l.owed += uint64(chunks)
	l.header.Store(uint64(header))
	if t.ID == 0 {
		p.engage()
	}
	for _, other := range p.threads[:min(p.width, chunks)] {
		other.Sleeper.Unpark()
	}
	defer t.finishLoop(header) // also if a chunk calls runtime.Goexit
	if history == nil {
		t.takeChunks(t, header, t.ID%shares)
		return
	}
	start := clock.Now()
	t.takeChunks(t, header, t.ID%shares)
	history.learn(clock.Now()-start-sampleCost(), int(t.helped), chunks, p.loopHandOff)
}

// finishLoop takes what no helper has started, and waits for the rest.
func (t *Thread) finishLoop(header loopHeader) {
	t.reportChunks()
	if !soon(t.loop.allHelped) {
		taken := false
		defer func() {
			if !taken { // one of these chunks called runtime.Goexit
				t.finishLoop(header)
			}
		}()
		t.takeAll(t, header)
		taken = true
	}
	for t.turns = 0; !t.loop.allHelped(); {
		if !t.spin() {
			t.Sleeper.Park(clock.Never, t.loop.over)
		}
	}
}

func (l *loop) allHelped() bool { return l.helped.Load() == l.owed }

// helpLoops works on other threads' open loops.
func (t *Thread) helpLoops() (helped bool) {
	for id, owner := range t.pool.threads {
		if header := loopHeader(owner.loop.header.Load()); header != t.loopsSeen[id] && owner != t {
			t.loopsSeen[id] = header
			park.Prefetch(owner.loop.lines.Load())
			helped = t.help(owner, header) || helped
		}
	}
	return helped
}

// help does t's share of a loop, and then whatever is left of it.
func (t *Thread) help(owner *Thread, header loopHeader) bool {
	if header.shares() == 0 {
		return false
	}
	t.takeChunks(owner, header, t.ID%header.shares())
	took := t.helped > 0
	t.reportChunks()
	over := func() bool { return loopHeader(owner.loop.header.Load()) != header }
	return !soon(over) && t.takeAll(owner, header) || took
}

// soon reports whether a loop ends within a moment. A look at another's share
// slows its next claim, so it is worth waiting that long first.
func soon(over func() bool) bool {
	for range stealEvery {
		if over() {
			return true
		}
		park.Relax()
	}
	return false
}

func (t *Thread) loopOpen() bool {
	for id, owner := range t.pool.threads {
		if loopHeader(owner.loop.header.Load()) != t.loopsSeen[id] && owner != t {
			return true
		}
	}
	return false
}

// takeAll empties every share, t's own first.
func (t *Thread) takeAll(owner *Thread, header loopHeader) (took bool) {
	for i := range header.shares() {
		t.takeChunks(owner, header, (t.ID+i)%header.shares())
		took = took || t.helped > 0
		t.reportChunks()
	}
	return took
}

// takeChunks runs chunks of one share until none is left.
func (t *Thread) takeChunks(owner *Thread, header loopHeader, index int) {
	l, chunks := &owner.loop, int64(header.chunks())
	lo := int(chunks * int64(index) / int64(header.shares()))
	hi := int(chunks * int64(index+1) / int64(header.shares()))
	word := &l.shares[index].taken
	for {
		seen, from := word.Load(), lo
		if seen>>32 == header.generation() {
			from += int(uint32(seen))
		} else if loopHeader(l.header.Load()) != header {
			return // the word may be a later loop's
		}
		if from == hi {
			return
		}
		to := from + max(1, (hi-from)/takeOneIn)
		if !word.CompareAndSwap(seen, header.generation()<<32|uint64(to-lo)) {
			continue
		}
		t.helping, t.helped = owner, t.helped+uint64(to-from)
		if l.mirror {
			from, to = int(chunks)-to, int(chunks)-from
		}
		l.body.RunChunks(l.first+from, l.first+to, t)
	}
}

func (t *Thread) reportChunks() {
	switch {
	case t.helped == 0:
		return
	case t.helping == t:
		t.loop.owed -= t.helped
	default:
		t.helping.loop.helped.Add(t.helped)
		t.helping.Sleeper.Unpark()
	}
	t.helped = 0
}
